"""The quadratic network on data held in memory: a proximal-point method with semismooth Newton steps.

It minimises ‖y − A(S)‖² + 2μ·Tr S over S ⪰ 0, where μ = λd/2. Around a centre C, the proximal problem has the
smooth, strongly convex dual

    φ(u) = ‖u‖²/2 − y·u + ‖S(u)‖²/(2τ),    S(u) = (C + τ·(A*u − μI))₊,

which Newton's method minimises, with conjugate gradients and a line search. The centre then moves to S(u),
τ grows, and μ falls towards its final value. The number of steps hardly depends on λ, so this is the method
for small weight decay, few samples and the interpolation peak.
"""

import math
from dataclasses import dataclass

import numpy as np

from phasescope.settings import Floats
from phasescope.simulation.certificate import Certificate
from phasescope.simulation.fit import MatrixFit
from phasescope.simulation.measurements import Frame, Measurements, Product

_MAX_STEPS = 400
_MAX_PRODUCTS = 500
_SPARE_STEPS = 10  # for the residual to settle, once the gap is met


@dataclass(frozen=True)
class _Point:
    """A dual vector u, its image A*u, and the descending eigensystem of C + τ·(A*u − μI)."""

    dual: Floats
    image: Floats
    spectrum: Floats
    basis: Floats
    merit: float

    @property
    def values(self) -> Floats:
        return self.spectrum[self.spectrum > 0]

    @property
    def vectors(self) -> Floats:
        return self.basis[:, : self.values.size]


@dataclass(frozen=True)
class _Proximal:
    labels: Floats
    centre: Floats
    step: float
    penalty: float

    def at(self, dual: Floats, image: Floats) -> _Point:
        shifted = self.centre + self.step * (image - self.penalty * np.eye(len(image)))
        spectrum, basis = np.linalg.eigh(shifted)
        merit = dual @ (dual / 2 - self.labels) + np.sum(np.maximum(spectrum, 0) ** 2) / (2 * self.step)
        return _Point(dual, image, spectrum[::-1], basis[:, ::-1].copy(), merit)


def train(measurements: Measurements, labels: Floats, certificate: Certificate) -> MatrixFit:
    """Train until the certificate's tolerance is met, or give up and report the gap reached."""
    d, curvature = measurements.d, measurements.curvature
    image, tolerance = certificate.image, certificate.tolerance
    if certificate.penalty >= certificate.critical:
        return MatrixFit(np.zeros(0), np.zeros((d, 0)), 0.0, labels)

    boldness = 0.7
    penalty = max(certificate.penalty, certificate.critical / 10)
    proximal = _Proximal(labels, np.zeros((d, d)), boldness / curvature, penalty)
    scale = math.sqrt(penalty / certificate.critical)
    point = proximal.at(scale * labels, scale * image)
    best = MatrixFit(np.zeros(0), np.zeros((d, 0)), math.inf, labels)
    spare = _SPARE_STEPS
    products = 0
    for _ in range(_MAX_STEPS):
        frame = measurements.frame(point.basis)
        residual = labels - frame.outputs(point.values)
        matrix = (point.vectors * point.values) @ point.vectors.T
        mismatch = float(np.linalg.norm(residual - point.dual))
        gap = certificate.gap(matrix, point.image, residual @ residual, (residual, point.dual))
        if gap <= max(best.gap, tolerance):
            best = MatrixFit(point.values, point.vectors, gap, point.dual)
        if gap <= tolerance:
            spare -= 1
            if not spare or certificate.settled(mismatch, float(np.linalg.norm(residual))):
                break

        move = np.linalg.norm(matrix - proximal.centre)
        if mismatch <= 0.2 * math.sqrt(curvature) * move:
            if products < 30:  # a longer τ needs fewer centres, but more products for each
                boldness = min(1.6 * boldness, 1e4)
            loss = min(residual @ residual, point.dual @ point.dual)
            penalty = certificate.aim(proximal.penalty / 20, matrix.trace(), loss)
            proximal, point = _recentre(proximal, point, matrix, penalty, boldness, curvature)
            frame = measurements.frame(point.basis)
            residual = labels - frame.outputs(point.values)
        gradient = point.dual - residual
        direction, products = _direction(frame, point, proximal.step, gradient)
        turn = measurements.adjoint(point.dual + direction) - point.image  # so rounding does not build up
        point = _search(proximal, point, direction, turn, gradient @ direction)
    return best


def _recentre(
    old: _Proximal, point: _Point, centre: Floats, penalty: float, boldness: float, curvature: float
) -> tuple[_Proximal, _Point]:
    """The next proximal problem and its start. τ weighs S against the slack μI − A*u."""
    slack = max(float(np.linalg.norm(np.minimum(point.spectrum, 0))) / old.step, abs(old.penalty))
    balance = np.linalg.norm(point.values) / slack if slack else math.inf
    step = min(max(boldness / curvature, boldness * balance), 10 * old.step)
    new = _Proximal(old.labels, centre, step, penalty)
    start = new.at(point.dual, point.image)
    if 0 < penalty < 0.9 * old.penalty:
        # Where the network interpolates, the residual falls in proportion to μ.
        ratio = penalty / old.penalty
        if new.at(ratio * point.dual, ratio * point.image).merit < start.merit:
            step = min(max(boldness / curvature, boldness * balance / ratio), 10 * old.step / ratio)
            new = _Proximal(old.labels, centre, step, penalty)
            start = new.at(ratio * point.dual, ratio * point.image)
    return new, start


def _direction(frame: Frame, point: _Point, step: float, gradient: Floats) -> tuple[Floats, int]:
    """Newton's direction, roughly, and the number of products that it took."""
    positive = point.values[:, None]
    if not positive.size:
        return -gradient, 0
    weights = np.ones((positive.size, point.spectrum.size))
    weights[:, positive.size :] = 2 * positive / (positive - point.spectrum[positive.size :])
    product, diagonal = frame.newton(weights)
    return _conjugate_gradients(product, step, 1 + step * diagonal, -gradient)


def _conjugate_gradients(product: Product, step: float, diagonal: Floats, rhs: Floats) -> tuple[Floats, int]:
    """Solve x + step·product(x) = rhs to one digit."""
    solution, remainder = np.zeros_like(rhs), rhs.copy()
    search = remainder / diagonal
    size = first = remainder @ search
    count = 0
    while size > 0.06**2 * first and count < _MAX_PRODUCTS:
        length = np.linalg.norm(search)  # single precision has a narrow range
        image = search + (step * length) * product(search / length)
        bend = search @ image
        if bend <= 0:
            break
        solution += size / bend * search
        remainder -= size / bend * image
        scaled = remainder / diagonal
        size, previous = remainder @ scaled, size
        search = scaled + size / previous * search
        count += 1
    return solution, count


def _search(proximal: _Proximal, point: _Point, direction: Floats, image: Floats, slope: float) -> _Point:
    """Backtrack until φ falls enough, or its change is lost in rounding."""
    rounding = 1e-14 * (abs(point.merit) + np.sum(point.spectrum**2) / proximal.step)
    length = 1.0
    for _ in range(30):
        trial = proximal.at(point.dual + length * direction, point.image + length * image)
        change = trial.merit - point.merit
        if change <= 1e-4 * length * slope + rounding:
            break
        length *= np.clip(length * slope / (2 * (length * slope - change)), 0.05, 0.5)
    return trial
