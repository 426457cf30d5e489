"""Step 6: from a labelling of nodes to exact pixels."""
