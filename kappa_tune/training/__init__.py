"""Fitting each model family, and the baselines, on the folds of a study."""
