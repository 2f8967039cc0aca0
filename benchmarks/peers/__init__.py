"""The usual stacks, as a competent user would write them, for benchmarks/speed.py."""
