"""The public functions, which wire the layers below into a study."""
