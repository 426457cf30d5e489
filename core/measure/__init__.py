"""Measurements of finished masks."""
