"""Strokes as vectors, and the pixels that they mark."""
