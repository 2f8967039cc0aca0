"""The heuristics that find a table in a grid of cells, and infer its `TableSchema`."""
