"""Finding the other objects that are like some examples."""
