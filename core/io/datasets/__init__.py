"""The formats of labelled datasets."""
