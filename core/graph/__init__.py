"""The region graph, its Potts weights and its signed links."""
