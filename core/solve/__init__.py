"""The steps put together: which part of the image to solve, for which objects."""
