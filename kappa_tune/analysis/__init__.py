"""Summaries of a finished study, and the sensitivity of its ensemble."""
