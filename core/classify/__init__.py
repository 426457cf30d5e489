"""The pixel classifier behind "everywhere"."""
