"""The quadratic network by a proximal-point method with semismooth Newton steps.

It minimises ‖y − A(S)‖² + 2μ·Tr S over S ⪰ 0, where μ = λd/2. Around a centre C, the proximal problem has the
smooth, strongly convex dual

    φ(u) = ‖u‖²/2 − y·u + ‖S(u)‖²/(2τ),    S(u) = (C + τ·(A*u − μI))₊,

which Newton's method minimises, with conjugate gradients and a line search. The centre then moves to S(u),
τ grows, and μ falls towards its final value. The number of steps hardly depends on λ, so this is the method
for small weight decay, few samples and the interpolation peak.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from phasescope.networks.quadratic.training.certificate import Certificate, norm
from phasescope.networks.quadratic.training.fit import MatrixFit
from phasescope.networks.quadratic.training.measurements import Frame, Measurements, Product
from phasescope.networks.quadratic.training.products import kernel
from phasescope.numerics.eigen import eigensystem, eigenvalues
from phasescope.numerics.loops import dot
from phasescope.settings import Floats

_MAX_STEPS = 200
_PATIENCE = 8  # steps on one proximal problem, before τ is cut
_MAX_PRODUCTS = 500
_SPARE_STEPS = 10  # for the residual to settle, once the gap is met


@dataclass(frozen=True)
class _Point:
    """A dual vector u, its image A*u, and the descending eigensystem of C + τ·(A*u − μI)."""

    dual: Floats
    image: Floats
    spectrum: Floats
    basis: Floats  # the eigenvectors, as rows
    values: Floats  # the positive part of the spectrum
    merit: float


@dataclass(frozen=True)
class _Proximal:
    labels: Floats
    centre: Floats
    step: float
    penalty: float

    def at(self, dual: Floats, image: Floats) -> _Point:
        shifted = self.centre + self.step * image
        shifted.ravel()[:: len(image) + 1] -= self.step * self.penalty
        spectrum, basis = eigensystem(shifted)
        values = spectrum[spectrum > 0]
        merit = float(dual @ (dual / 2 - self.labels) + values @ values / (2 * self.step))
        return _Point(dual, image, spectrum, basis, values, merit)


class _Schedule:
    """Decides when the centre moves, and the next τ and μ."""

    def __init__(self, labels: Floats, certificate: Certificate, curvature: float, d: int) -> None:
        self._certificate, self._curvature = certificate, curvature
        self._level = max(certificate.penalty, certificate.critical / 1000)  # μ, on its way down
        self._boldness = 0.7  # τ, in units that weigh S against the slack μI − A*u
        self._centre_loss, self._centre_trace, self._steps = float(labels @ labels), 0.0, 0
        centre = np.zeros((d, d))
        self.proximal = _Proximal(labels, centre, self._boldness / curvature, self._level)

    def advance(self, point: _Point, matrix: Floats, residual: Floats, products: int) -> _Point:
        """The point to take the next Newton step from. `products` were needed for the last one."""
        old, loss = self.proximal, float(residual @ residual)
        move = math.sqrt(self._curvature) * norm(matrix - old.centre)
        trace = float(matrix.trace())
        rise = loss - self._centre_loss + 2 * old.penalty * (trace - self._centre_trace)
        descends = rise <= 1e-12 * (loss + abs(old.penalty) * trace)
        self._steps += 1
        if descends and norm(residual - point.dual) <= 0.4 * move:
            if products < 30:  # a longer τ needs fewer centres, but more products for each
                self._boldness = min(1.6 * self._boldness, 1e4)
            self._centre_loss, self._centre_trace, self._steps = loss, trace, 0
            # While S still moves by much more than the residual u, a lower μ would only slow the products.
            hold = old.penalty == self._level and norm(point.dual) < 0.15 * move
            wanted = self._level if hold else self._level / 20
            return self._recentre(point, matrix, wanted, min(loss, float(point.dual @ point.dual)))
        if self._steps % _PATIENCE == 0 and old.step * self._curvature > 10:
            self._boldness = max(self._boldness / 3, 0.7)
            self.proximal = replace(old, step=old.step / 10)
            return self.proximal.at(point.dual, point.image)
        return point

    def _recentre(self, point: _Point, centre: Floats, wanted: float, loss: float) -> _Point:
        old = self.proximal
        penalty = self._certificate.aim(wanted, self._centre_trace, loss)
        if penalty > self._certificate.penalty:
            self._level = penalty
        slack = max(norm(point.spectrum[point.values.size :]) / old.step, abs(old.penalty))
        balanced = self._boldness * norm(point.values) / slack if slack else math.inf
        step = min(max(self._boldness / self._curvature, balanced), 10 * old.step)
        self.proximal = _Proximal(old.labels, centre, step, penalty)
        start = self.proximal.at(point.dual, point.image)
        if 0 < penalty < 0.9 * old.penalty:
            # Where the network interpolates, u falls in proportion to μ, and τ can rise to match.
            ratio = penalty / old.penalty
            dual, image = ratio * point.dual, ratio * point.image
            if self.proximal.at(dual, image).merit < start.merit:
                self.proximal = replace(self.proximal, step=max(step, min(balanced, 3 * old.step) / ratio))
                return self.proximal.at(dual, image)
        return start


def train(measurements: Measurements, labels: Floats, weight_decay: float, tolerance: float) -> MatrixFit:
    """Train until the relative duality gap is at most `tolerance`, or give up and report the gap reached."""
    d, image = measurements.d, measurements.adjoint(labels)
    critical = float(eigenvalues(image).max())
    certificate = Certificate(weight_decay, tolerance, d, labels.size, float(labels @ labels), critical)
    best = MatrixFit(np.zeros(0), np.zeros((d, 0)), 0.0, labels)
    if certificate.penalty >= certificate.critical:
        return best
    best = replace(best, gap=math.inf)
    schedule = _Schedule(labels, certificate, measurements.curvature, d)
    scale = math.sqrt(schedule.proximal.penalty / certificate.critical)
    point = schedule.proximal.at(scale * labels, scale * image)
    spare, products = _SPARE_STEPS, 0
    for number in range(_MAX_STEPS):
        frame = measurements.frame(point.basis, point.values)
        residual = labels - frame.outputs
        vectors = point.basis[: point.values.size]
        matrix = (vectors.T * point.values) @ vectors
        state = matrix, point.image, float(residual @ residual), (residual, point.dual)
        top = np.vecdot(vectors, vectors @ point.image).max(initial=0.0)
        promising = number >= _MAX_STEPS // 2 or certificate.gap(*state, top) <= 2 * tolerance
        gap = certificate.gap(*state) if promising else math.inf
        if gap <= max(best.gap, tolerance):
            best = MatrixFit(point.values, vectors.T, gap, point.dual)
        if gap <= tolerance:
            spare -= 1
            final = schedule.proximal.penalty <= certificate.penalty  # or else all of r may still go
            if not spare or certificate.settled(norm(residual - final * point.dual), norm(residual)):
                break

        start = schedule.advance(point, matrix, residual, products)
        if start is not point:
            del frame  # frees its activations first
            frame = measurements.frame(start.basis, start.values)
            residual = labels - frame.outputs
        gradient = start.dual - residual
        direction, products = _direction(frame, start, schedule.proximal.step, gradient)
        del frame
        turn = measurements.adjoint(start.dual + direction) - start.image  # so rounding does not build up
        point = _search(schedule.proximal, start, direction, turn, float(gradient @ direction))
    return best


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
    length = norm(rhs / diagonal) or 1.0  # single precision has a narrow range
    solution, remainder = np.zeros(rhs.size), rhs / length
    search = remainder / diagonal
    size = first = float(remainder @ search)
    count = 0
    while size > 0.06**2 * first and count < _MAX_PRODUCTS:
        size = _conjugate_step(solution, remainder, search, product(search), step, diagonal, size)
        count += 1
    return length * solution, count


@kernel
def _conjugate_step(
    solution: Floats,
    remainder: Floats,
    search: Floats,
    image: Floats,
    step: float,
    diagonal: Floats,
    size: float,
) -> float:
    """One step in place, from `image` = product(search). Returns the remainder's new size, or 0 to stop."""
    bend, new_size = dot(search, search) + step * dot(search, image), 0.0
    if not bend > 0:
        return 0.0
    for i in range(search.size):
        solution[i] += size / bend * search[i]
        remainder[i] -= size / bend * (search[i] + step * image[i])
        new_size += remainder[i] ** 2 / diagonal[i]
    for i in range(search.size):
        search[i] = remainder[i] / diagonal[i] + new_size / size * search[i]
    return new_size


def _search(proximal: _Proximal, point: _Point, direction: Floats, image: Floats, slope: float) -> _Point:
    """Backtrack until φ falls enough, or its change is lost in rounding."""
    rounding = 1e-14 * (abs(point.merit) + point.spectrum @ point.spectrum / proximal.step)
    length = 1.0
    for _ in range(30):
        trial = proximal.at(point.dual + length * direction, point.image + length * image)
        change = trial.merit - point.merit
        if change <= 1e-4 * length * slope + rounding:
            break
        length *= min(max(length * slope / (2 * (length * slope - change)), 0.05), 0.5)
    return trial
