"""Ray Tune as the executor of tasks, and the driver process that runs it."""
