"""Links predicted with SAM 2.1, from the optional `assist` extra."""
