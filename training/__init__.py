"""The code that fits the shipped weights. It is no part of the installed package."""
