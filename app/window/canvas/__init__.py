"""The picture on screen: what is drawn there, and what the pointer does to it."""
