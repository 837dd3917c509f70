"""The diagonal network's ridge baseline has the penalty λ‖θ‖²/2."""


def unknowns(d: int) -> int:
    return d
