"""Training over time: real runs, and the curve for endless data."""
