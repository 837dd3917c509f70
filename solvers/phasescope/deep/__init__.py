"""Deep random networks."""
