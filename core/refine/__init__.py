"""From a labelling of nodes to exact pixels, by min-cuts on a band."""
