"""Training on a factor F of S = FᵀF with at most `width` rows: the minimum of ‖y − A(S)‖² + 2μ·‖F‖².

Training goes in rounds of L-BFGS steps. Between rounds, dead units are dropped. The eigenvectors of the
gradient in S tell along which directions new ones would grow, and precondition the next round. At full width
the rank thus grows until the duality gap is met. A narrow network may instead end at a stationary point.

The relative gradient is ‖F·(A*r − μI)‖ / (‖F‖·(μ + ‖r‖)). The two terms that cancel at a minimum have about
the size of that denominator, since the eigenvalues that noise gives to A*r reach about 2‖r‖.
"""

import math

import numpy as np

from phasescope.networks.quadratic.training.certificate import Certificate, norm
from phasescope.networks.quadratic.training.expansion import Expansion, Loss
from phasescope.networks.quadratic.training.fit import MatrixFit
from phasescope.networks.quadratic.training.multipliers import Multipliers
from phasescope.networks.quadratic.training.quasi_newton import Preconditioner, descend
from phasescope.networks.quadratic.training.sizes import freedom
from phasescope.networks.sampling import ROUNDING
from phasescope.numerics.eigen import eigensystem
from phasescope.settings import Floats

MAX_STEPS = 50_000
_MAX_CHECKS = 10
_LEVEL = 0.1  # the first μ of the method of multipliers, relative to ‖y‖


def train_narrow(loss: Loss, start: Floats, weight_decay: float, tolerance: float) -> MatrixFit:
    """Train one unit for each row of `start`, which is first scaled to the labels."""
    origin = loss.around(start[:0], None, exact=False, image=False)
    # The outputs get a quarter of the labels' variance.
    start = start * (origin.loss / (8 * loss.n * start.size)) ** 0.25
    training = _Training(loss, origin, len(start), weight_decay, tolerance, MAX_STEPS)
    training.anchor(start, exact=False, image=False)
    return training.run()


def grow(loss: Loss, origin: Expansion, weight_decay: float, tolerance: float, steps: int) -> MatrixFit:
    """Train at full width, from the expansion at S = 0 with its image, for at most about `steps` passes."""
    return _Training(loss, origin, loss.d, weight_decay, tolerance, steps).run()


class _Training:
    def __init__(
        self, loss: Loss, origin: Expansion, width: int, weight_decay: float, tolerance: float, steps: int
    ) -> None:
        d, n = loss.d, loss.n
        self._loss, self._width, self._tolerance, self._curvature = loss, width, tolerance, 2 * n / d
        self._here, self._exact = origin, False
        self._label_norm = math.sqrt(origin.loss)
        critical = math.sqrt(self._curvature) * self._label_norm
        self._certificate = Certificate(
            weight_decay / loss.unit, tolerance, d, loss.rows, origin.loss, critical
        )
        may_fit = n < min(1.3 * freedom(d, width), freedom(d, d))
        level = may_fit * _LEVEL * self._label_norm
        self._multipliers = Multipliers(self._certificate.penalty, level, full_width=width == d)
        self._gap = math.inf  # at the last check
        self._goal = tolerance / 2  # for the relative gradient
        self._steps_left, self._round, self._since_image = steps, 4.0, 0

    def run(self) -> MatrixFit:
        """Train until the tolerance is met, or give up and report what was reached."""
        for _ in range(_MAX_CHECKS):
            self._approach()
            fit, finished = self._check()
            if finished or self._steps_left <= 0:
                break
        return fit

    @property
    def _size(self) -> float:
        return norm(self._here.factor)

    @property
    def _scale(self) -> float:
        """μ + ‖r‖. The last term keeps the gradient that is asked for above rounding."""
        residual = math.sqrt(self._here.loss * self._loss.n / self._loss.rows)
        return self._multipliers.level + residual + 1e-8 * self._curvature * self._size**2

    @property
    def _penalty(self) -> float:
        """The μ to descend with. A narrow network must also meet its gradient, which limits the margin."""
        if self._multipliers.active:
            return self._multipliers.level
        aim = self._certificate.aim(0.0, self._size**2, self._here.loss)
        least = self._certificate.penalty - 0.3 * self._tolerance * self._scale
        return max(aim, least) if self._width < self._loss.d else aim

    @property
    def _accuracy(self) -> float:
        """The relative gradient at which a round may end."""
        return self._multipliers.accuracy if self._multipliers.active else self._goal

    @property
    def _stiffness(self) -> float:
        """About the largest eigenvalue of A*A on the moves of the units. Its inverse is a safe step on S."""
        d, n = self._loss.d, self._loss.n
        return self._curvature * (1 + 3 * min(freedom(d, max(len(self._here.factor), 1)) / n, 1) + 4 * d / n)

    def _gradient(self, penalty: float) -> float:
        excess = norm(self._here.pull - penalty * self._here.factor)
        return excess / (self._scale * self._size) if self._size else 0.0

    def anchor(self, factor: Floats, *, exact: bool, image: bool) -> None:
        self._steps_left, self._exact = self._steps_left - 1, exact
        del self._here  # frees its activations first
        self._here = self._loss.around(_orthogonal(factor), self._multipliers.shift, exact=exact, image=image)

    def _approach(self) -> None:
        """Take rounds of steps until the goal seems met. The last anchor is exact, and has its image."""
        multipliers = self._multipliers
        while True:
            precondition = self._prepare()
            scale, size, penalty = self._scale, self._size, self._penalty
            rounding = 1e-6 * (self._gradient(penalty) if self._exact else self._label_norm / scale)
            enough = 0.9 * max(self._accuracy, rounding) * scale * size
            factor, pull, count = descend(
                self._here, self._curvature, penalty, precondition, enough, round(self._round)
            )
            gradient = norm(pull) / (scale * size) if size else 0.0
            factor = self._living(factor, pull)
            self._steps_left, self._since_image = self._steps_left - count, self._since_image + count + 1
            if count >= round(self._round):
                self._round = min(1.6 * self._round, 200)
            fitted = self._certificate.limit and self._certificate.misfit(self._here.loss) <= self._goal
            # Only the gap counts at full width, and it is about a tenth of the multipliers' mismatch.
            mismatch = multipliers.mismatch / (10 if self._width == self._loss.d else 1)
            arrived = max(gradient, mismatch) <= self._goal or (fitted and not multipliers.active)
            if arrived or not size or self._steps_left <= 0:
                return self.anchor(factor, exact=True, image=True)
            exact = gradient * scale < 3e-4 * self._label_norm
            self.anchor(factor, exact=exact, image=self._image_is_due(len(factor)))

    def _image_is_due(self, rank: int) -> bool:
        """Whether the steps since the last image have cost more than another, with its eigenvectors.

        Costs are in multiplications. A network that uses all its units cannot grow, and needs no image.
        """
        d, n = self._loss.d, self._loss.n
        step, image = 2 * (rank + 8) * d * (n + 2 * d) + 6e6, d**2 * (n + 7000 + 7 * d)
        return rank == 0 or (rank < self._width and self._since_image * step >= 2 * image)

    def _living(self, factor: Floats, pull: Floats) -> Floats:
        """Without the units that a short gradient step on S would remove."""
        values, turn = eigensystem(factor @ factor.T)
        factor, pull = turn @ factor, turn @ pull
        return factor[self._stiffness * values**2 + np.einsum("ij,ij->i", factor, pull) > 0]

    def _spectrum(self) -> tuple[Floats, Floats, Floats]:
        """S after a short gradient step: descending eigenvalues, vectors as rows, and slacks.

        The units that are alive after the step have the positive values. In a direction that has no unit, the
        slack is the value of μI − A*r.
        """
        d, factor, stiffness = self._loss.d, self._here.factor, self._stiffness
        assert self._here.image is not None
        step = (self._here.image - self._penalty * np.eye(d)) / stiffness
        spectrum, basis = eigensystem(factor.T @ factor + step)
        return spectrum, basis, -stiffness * spectrum

    def _prepare(self) -> Preconditioner:
        """Update the rank and the multipliers, and anchor there. Returns the next round's preconditioner."""
        factor, multipliers, level = self._here.factor, self._multipliers, self._multipliers.level
        gradient, rank = self._gradient(self._penalty), len(factor)
        basis, slacks = factor / np.linalg.norm(factor, axis=1, keepdims=True), np.zeros(0)
        if self._here.image is not None:
            self._since_image = 0
            spectrum, basis, slacks = self._spectrum()
            alive = min(self._width, np.count_nonzero(spectrum > 0))
            slacks = slacks[alive:]
            if alive != rank:
                factor = np.sqrt(spectrum[:alive, None]) * basis[:alive]
        moved = factor is not self._here.factor
        if multipliers.active and not moved and gradient <= self._accuracy:
            assert self._here.residual is not None
            multipliers.update(self._here.residual)
            slacks, moved = slacks * multipliers.level / level, True
        if moved:
            self.anchor(factor, exact=self._exact, image=False)
        values, curvature = np.sum(self._here.factor**2, axis=1), self._curvature
        slacks = np.concatenate([np.zeros(len(factor) - values.size), slacks])
        damping = 4 * min(self._gradient(self._penalty), 1) * self._scale
        return Preconditioner(
            values, basis, slacks / curvature, self._scale / 2 / curvature, damping / curvature
        )

    def _check(self) -> tuple[MatrixFit, bool]:
        """What the anchor certifies, and whether more steps are of no use. If they are, the goal tightens."""
        here, certificate, tolerance = self._here, self._certificate, self._tolerance
        gap, gradient, dual = self._measure()
        rank, d = here.factor.shape
        spectrum, _, slacks = self._spectrum()
        alive = min(self._width, np.count_nonzero(spectrum > 0))
        costless = np.abs(slacks[rank:]) <= min(30 * tolerance, 0.02) * self._scale
        # The units can turn among the directions that cost nothing, and the data fix only n such moves.
        flat = rank + int(costless.sum())
        unique = freedom(flat, min(flat, self._width)) <= self._loss.n
        if self._width == d:
            finished = (gap <= tolerance and alive >= rank) or not unique
        else:
            binds = rank == self._width and spectrum[rank] > 0 and not costless[0]
            fitted = certificate.limit and certificate.misfit(here.loss) <= tolerance
            certified, stalled = gap <= tolerance and alive >= rank, gap > self._gap
            finished = gradient <= tolerance and (certified or binds or fitted or stalled)
        self._gap = gap
        if alive == rank or not unique:
            self._goal *= min(max(0.5 * tolerance / gap, 0.1), 0.5) if gap else 0.5
        vectors, singular, _ = np.linalg.svd(here.factor.T, full_matrices=False)
        unit = self._loss.unit
        fit = MatrixFit(
            unit * singular**2, vectors, gap, None if dual is None else unit * dual, gradient, unique
        )
        return fit, finished

    def _measure(self) -> tuple[float, float, Floats | None]:
        """The duality gap and the relative gradient of the true objective, and the dual point."""
        here, certificate, level = self._here, self._certificate, self._multipliers.level
        matrix, gradient = here.factor.T @ here.factor, self._gradient(level)
        assert here.image is not None
        if not self._multipliers.active:
            if certificate.limit:
                gradient = min(gradient, certificate.misfit(here.loss))
            return certificate.gap(matrix, here.image, here.loss), gradient, here.residual
        plain = self._loss.around(here.factor, None, exact=True, image=False)
        assert here.residual is not None
        assert plain.residual is not None
        share = max(certificate.penalty / level, 1e-16)
        dual = share * here.residual
        gap = certificate.gap(matrix, share * here.image, plain.loss, (plain.residual, dual))
        misfit = certificate.misfit(float(np.sum((plain.residual - dual) ** 2)))
        if certificate.limit or misfit <= ROUNDING:
            return gap, max(gradient, misfit), dual
        excess = norm(plain.pull - certificate.penalty * here.factor)
        return gap, excess / ((certificate.penalty + math.sqrt(plain.loss)) * (self._size or 1.0)), dual


def _orthogonal(factor: Floats) -> Floats:
    """The same S from orthogonal rows, the longest first. Rows that are lost in rounding are dropped."""
    values, turn = eigensystem(factor @ factor.T)
    return turn[values > 1e-15 * values.max(initial=0)] @ factor
