"""The quadratic network's ridge baseline has the penalty λ·d·‖S‖²/2, and any symmetric S."""


def unknowns(d: int) -> int:
    return d * (d + 1) // 2
