"""Specimens as validated arrays, with their features, folds, metrics and diagnostics."""
