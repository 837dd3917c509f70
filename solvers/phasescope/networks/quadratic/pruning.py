"""Pruning the quadratic network cuts off the eigenvalues that noise alone would give."""

EDGE = 2.0  # the semicircle ends at 2δ
