"""Draws from a density in a few dimensions, by adaptive importance sampling.

The method is that of Cornuet, Marin, Mira and Robert, "Adaptive multiple importance sampling" (2012).
"""

from collections.abc import Callable, Sequence

import numpy as np
from scipy.special import logsumexp, softmax

from phasescope.settings import Floats

DRAWS = 200
_TAILS = 4  # the degrees of freedom of each proposal, a Student's t
_LEAST_EFFECTIVE, _ENOUGH = 12, 40  # numbers of points that count

Proposal = tuple[Floats, Floats]  # a centre and a covariance


def explore(
    weigh: Callable[[Floats], tuple[Floats, Floats]],
    box: Floats,
    starts: Sequence[Proposal],
    rounds: tuple[int, int],
    size: int,
    rng: np.random.Generator,
    draws: int = DRAWS,
) -> Floats:
    """`draws` rows, each as likely as the others.

    `weigh` takes points, one to a row, and returns the log density of each and a row to record for it. The
    density is zero outside `box`, whose two rows are its corners. The first rounds draw `size` points from
    each of `starts`, and each later one draws them around the heaviest points so far. `rounds` holds the
    usual number, and the most, which is spent only while few points count.
    """
    proposals, batches = _distinct(starts), []
    for turn in range(rounds[1]):
        centre, covariance = proposals[turn]
        steps = rng.standard_normal((size, centre.size)) @ np.linalg.cholesky(covariance).T
        points = centre + steps * np.sqrt(_TAILS / rng.chisquare(_TAILS, (size, 1)))
        points = points[((box[0] <= points) & (points <= box[1])).all(axis=1)]
        batches += [(points, *weigh(points))] if points.size else []
        points, logs, rows = map(np.concatenate, zip(*batches, strict=True))
        offered = logsumexp([_log_density(points, *each) for each in proposals[: turn + 1]], axis=0)
        weights, power = _tempered(logs - offered)
        if turn + 1 >= rounds[0] and weights @ weights < 1 / _ENOUGH and power == 1:
            break
        if turn + 1 == len(proposals):
            spread = np.cov(points.T, aweights=weights, ddof=0) + np.diag(1e-10 * np.ptp(box, axis=0)) ** 2
            proposals.append((weights @ points, spread))
    return rows[np.searchsorted(np.cumsum(weights), (np.arange(draws) + 0.5) / draws)]


def _distinct(starts: Sequence[Proposal]) -> list[Proposal]:
    """Without those that lie within a standard deviation of an earlier one, and would only waste a round."""
    kept: list[Proposal] = []
    for centre, covariance in starts:
        if all((centre - other) @ np.linalg.solve(spread, centre - other) > 1 for other, spread in kept):
            kept.append((centre, covariance))
    return kept


def _log_density(points: Floats, centre: Floats, covariance: Floats) -> Floats:
    """That of a proposal, up to a constant that all share."""
    factor = np.linalg.cholesky(covariance)
    squares = np.sum(np.linalg.solve(factor, (points - centre).T) ** 2, axis=0)
    return -(_TAILS + centre.size) / 2 * np.log1p(squares / _TAILS) - np.log(factor.diagonal()).sum()


def _tempered(logs: Floats) -> tuple[Floats, float]:
    """Weights that add up to 1, and the power that evens them out if too few points would count."""
    for power in 0.7 ** np.arange(200):
        weights = softmax(power * logs)
        if weights @ weights < 1 / _LEAST_EFFECTIVE:
            break
    return weights, power
