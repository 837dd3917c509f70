"""The quadratic network on many samples: projected gradient steps, in memory that does not grow with n.

With n well above d(d + 1)/2, A*A is close to a multiple of the identity, and a dozen steps of Barzilai and
Borwein's length reach the minimum. The gradient is affine in S, so a step needs only A*A(change). That runs
in single precision, where the rounding shrinks with the change. Every reported gap is from double precision.
"""

import math
from collections import deque

import numpy as np

from phasescope.networks.quadratic.training import passes
from phasescope.networks.quadratic.training.certificate import Certificate
from phasescope.networks.quadratic.training.data import Blocks
from phasescope.networks.quadratic.training.expansion import Expansion, NetworkLoss
from phasescope.networks.quadratic.training.fit import MatrixFit
from phasescope.networks.quadratic.training.products import padded
from phasescope.numerics.eigen import eigensystem, eigenvalues
from phasescope.settings import Floats

_MAX_STEPS = 500
_MAX_CHECKS = 8


def train(network: NetworkLoss, origin: Expansion, weight_decay: float, tolerance: float) -> MatrixFit:
    """From the expansion at S = 0 with its image. It gives up if the gap stalls, and reports that gap."""
    samples, d, loss, image = network.samples, network.d, origin.loss, origin.image
    assert image is not None
    critical = float(eigenvalues(image).max())
    certificate = Certificate(weight_decay / network.unit, tolerance, d, samples.n, loss, critical)
    matrix = np.zeros((d, d))
    length = d / (2 * samples.n)
    recent = deque([loss], maxlen=8)
    travelled, checks = 0.0, 0
    for number in range(1, _MAX_STEPS + 1):
        penalty = certificate.aim(0.0, matrix.trace(), max(loss, 0.0))
        spectrum, basis = eigensystem(matrix + length * (image - penalty * np.eye(d)))
        values, vectors = spectrum[spectrum > 0], basis[spectrum > 0].T
        change = (vectors * values) @ vectors.T - matrix
        size = float(np.linalg.norm(change))
        response = size * _normal_product(samples, change / size) if size else change
        bend, pull = float(np.vdot(change, response)), float(np.vdot(change, image))
        slope = pull - penalty * change.trace()
        objective = loss + 2 * penalty * matrix.trace()
        # The objective may rise for a few steps. Past that, go only to the lowest point on the way.
        share = slope / bend if objective + bend - 2 * slope > max(recent) and 0 < slope < bend else 1.0
        matrix = matrix + share * change
        image = image - share * response
        loss += share * (share * bend - 2 * pull)
        recent.append(loss + 2 * penalty * matrix.trace())
        if bend > 0:
            length = size**2 / bend
        travelled += size

        drifted = size <= 1e-7 * travelled
        shift = math.sqrt(max(bend, 0.0))  # of the residual
        settled = certificate.settled(shift, math.sqrt(max(loss, 0.0)))
        promising = drifted or (settled and certificate.gap(matrix, image, loss) <= 0.7 * tolerance)
        if (promising and share == 1) or number == _MAX_STEPS:
            matrix = (vectors * values) @ vectors.T
            loss, image = _exactly(network, (vectors * np.sqrt(values)).T)
            gap = certificate.gap(matrix, image, loss)
            travelled, checks = 0.0, checks + 1
            if (gap <= tolerance and certificate.settled(shift, math.sqrt(loss))) or checks == _MAX_CHECKS:
                break
    return MatrixFit(network.unit * values, vectors, gap)


def _exactly(network: NetworkLoss, factor: Floats) -> tuple[float, Floats]:
    """‖r‖² and A*r, in double precision."""
    here = network.around(factor, None, exact=True, image=True)
    assert here.image is not None
    return here.loss, here.image


def _normal_product(samples: Blocks, matrix: Floats) -> Floats:
    """A*A(matrix), in single precision. Both of its products need only a triangle."""
    upper = padded(np.triu(matrix) + np.triu(matrix, 1))
    trace, total = upper.trace(dtype=np.float64).astype(np.float32), np.zeros_like(matrix)
    for inputs, _ in samples:
        passes.add_moments(total, inputs, passes.overlaps(inputs, upper, inputs, True) - trace)
    return passes.symmetric(total) / samples.d
