"""Benchmarks of accuracy and speed. docs/accuracy.md and docs/speed.md give their results."""
