"""Which task a study needs next, and how each task is run. Nothing here imports Ray."""
