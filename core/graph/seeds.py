"""Hard constraints on a graph's nodes: an array of seeds holds a label or FREE for each."""

FREE = -1  # a node that no stroke fixes
