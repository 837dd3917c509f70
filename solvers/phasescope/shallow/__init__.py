"""Diagonal and quadratic networks: state evolution, Bayes risk, spectra and phases."""
