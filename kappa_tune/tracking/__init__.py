"""The MLflow mirror of a study. The study directory is authoritative, and can rebuild it."""
