"""Pixels, their colours, and the working copies of an image."""
