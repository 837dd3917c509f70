"""Numerical tools that know no network: compilation, vector lanes, quadrature and root finding."""
