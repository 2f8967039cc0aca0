"""Typed, validated settings, shared by the command line, job files and the API."""
