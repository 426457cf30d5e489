"""Step 7: datasets, cut-outs and measurements from finished masks."""
