"""SGD and Adam, on the same weights and objective as gradient flow."""

from collections.abc import Callable, Iterator
from itertools import count

import numpy as np
from numpy.typing import NDArray

from phasescope.networks.capabilities import Landscape
from phasescope.settings import Floats, Refusal

Rule = Callable[[Floats], Floats]
"""From a batch's velocity, which is minus its gradient, to the direction of the step."""

_GROWTH = 1e4  # weights this many times their natural size have diverged


class Diverged(Refusal):
    """The learning rate was too large, and the weights blew up."""


def sgd() -> Rule:
    return lambda velocity: velocity


def adam() -> Rule:
    """Kingma and Ba's rule, with their constants. Weight decay is part of the gradient."""
    steps = count(1)
    mean = square = np.zeros(())

    def direction(velocity: Floats) -> Floats:
        nonlocal mean, square
        step = next(steps)
        mean, square = 0.9 * mean + 0.1 * velocity, 0.999 * square + 0.001 * velocity**2
        return mean / (1 - 0.9**step) / (np.sqrt(square / (1 - 0.999**step)) + 1e-8)

    return direction


RULES = {"sgd": sgd, "adam": adam}


def batches(samples: int, size: int, rng: np.random.Generator) -> Iterator[NDArray[np.intp]]:
    """Endless epochs, each in a new order. The samples that do not fill a batch sit that epoch out."""
    size = min(size, samples)
    while True:
        yield from rng.permutation(samples)[: samples - samples % size].reshape(-1, size)


def descend(
    landscape: Landscape,
    rule: Rule,
    learning_rate: float,
    rows: Iterator[NDArray[np.intp]],
    steps: Floats,
    natural_size: float,
) -> Iterator[Floats]:
    """The weights after each of the rising numbers of `steps`."""
    weights, done = landscape.start, 0
    for end in steps:
        while done < end:
            weights = weights + learning_rate * rule(landscape.velocity(weights, next(rows)))
            done += 1
            if not np.abs(weights).max() < _GROWTH * natural_size:
                raise Diverged(
                    f"training diverged at step {done:,}; lower learning_rate from {learning_rate:g}"
                )
        yield weights
