"""The solver of the two state equations. `points.evolve` is its entrance; the other modules are compiled."""
