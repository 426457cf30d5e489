"""Step 2: EGBIS regions."""
