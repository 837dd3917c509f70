"""The solvers of the quadratic network's objective, and their data."""
