"""Scoring methods against known masks."""
