"""Step 4: must-links and cannot-links, drawn and predicted."""
