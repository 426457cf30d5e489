"""Fits the two networks that turn a mask into a cut-out's matte."""
