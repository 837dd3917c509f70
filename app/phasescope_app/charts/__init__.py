"""Charts: one description of a plot, and the ways to draw it."""
