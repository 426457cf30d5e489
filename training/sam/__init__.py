"""Fitting the adapter that teaches SAM 2.1's decoder to read strokes."""
