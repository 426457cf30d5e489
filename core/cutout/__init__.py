"""Cut-outs and overlays, from finished masks."""
