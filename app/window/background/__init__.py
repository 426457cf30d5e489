"""All that runs off the interface thread."""
