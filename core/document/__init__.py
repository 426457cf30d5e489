"""The user's work on an image: its state, its history and its saved file."""
