"""Semi-supervised clustering of tables."""
