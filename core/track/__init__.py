"""The trackers, and the propagation of objects from key pages to the pages beside them."""
