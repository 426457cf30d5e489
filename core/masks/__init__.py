"""Run-length masks: their components, outlines and clean-up, and the pixels that strokes mark."""
