"""SNCut&MRF, and the paper's other methods."""
