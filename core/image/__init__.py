"""Step 1: the working copy of an image, and its features."""
