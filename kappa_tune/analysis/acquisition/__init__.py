"""Which specimens to measure next. docs/suggest.md describes the method."""
