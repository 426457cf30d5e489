"""Step 3: the graph whose nodes are the regions."""
