"""Fitted models as plain arrays, and the curves that they predict. NumPy only."""
