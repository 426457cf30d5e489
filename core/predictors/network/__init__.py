"""The built-in predictor: a small graph network over the superpixels."""
