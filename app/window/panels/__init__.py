"""The controls round the picture."""
