"""The lasso's solvers, and their data."""
