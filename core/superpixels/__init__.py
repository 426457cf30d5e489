"""EGBIS superpixels."""
