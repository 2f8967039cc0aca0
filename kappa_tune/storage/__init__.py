"""The study directory and its versioned format, which docs/studies.md describes."""
