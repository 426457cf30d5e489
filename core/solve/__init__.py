"""The ways from strokes to a mask."""
