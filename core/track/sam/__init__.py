"""SAM 2.1's memory of earlier pages, which follows an object through a clip or a stack."""
