"""Step 5: the signed normalised cut."""
