"""The squared error near a factor F of S = FᵀF, which has one row for each hidden unit.

An expansion is anchored at one F, where it is computed in full. Nearby points are then computed in single
precision as differences from the anchor, so that the rounding shrinks with the step.

Throughout, r = y − A(S) is the residual, A*r its image, and F·A*r the pull: −1/4 of the gradient of ‖r‖².
"""

import math
from typing import Protocol

import numpy as np

from phasescope.networks.quadratic.training import passes
from phasescope.networks.quadratic.training.data import Blocks
from phasescope.networks.quadratic.training.measurements import Gaussian
from phasescope.networks.quadratic.training.products import padded
from phasescope.networks.quadratic.training.sizes import HIDDEN_SHARE
from phasescope.networks.sampling import Singles
from phasescope.settings import Floats


class Expansion(Protocol):
    factor: Floats
    loss: float
    pull: Floats
    image: Floats | None
    residual: Floats | None  # None if there are too many samples to keep it

    def at(self, step: Singles) -> tuple[float, Floats]:
        """From the anchor to factor + step: the change of ‖r‖² less its first order, and that of the pull.

        The step and the pull's change are transposed and padded.
        """


class Loss(Protocol):
    d: int
    n: int
    rows: int  # the length of the residual, which is below n if sufficient statistics replace the data
    unit: float  # the labels are divided by this, since single precision has a narrow range

    def around(self, factor: Floats, shift: Floats | None, *, exact: bool, image: bool) -> Expansion:
        """With `shift` added to the labels. In double precision if `exact`, and with the image if asked."""


class NetworkLoss:
    """The real network, on blocks of samples. A pass costs 4·n·d·rank, and an image n·d²."""

    def __init__(self, samples: Blocks) -> None:
        self.samples, self.d, self.n, self.rows = samples, samples.d, samples.n, samples.n
        self.unit = float(np.abs(next(iter(samples))[1]).max())

    def around(self, factor: Floats, shift: Floats | None, *, exact: bool, image: bool) -> Expansion:
        return _NetworkExpansion(self, factor, shift, exact, image)


class _NetworkExpansion:
    def __init__(
        self, loss: NetworkLoss, factor: Floats, shift: Floats | None, exact: bool, image: bool
    ) -> None:
        precision = np.float64 if exact else np.float32
        self.factor, self._loss, self._shift = factor, loss, shift
        self._columns, self._trace = padded(factor.T), float(np.vdot(factor, factor))
        self._cache: list[tuple[Singles, Singles]] = []
        self._room = HIDDEN_SHARE * loss.samples.cache_bytes
        columns, residuals, start = padded(factor.T, precision), [], 0
        total, self.loss = np.zeros((loss.d, loss.d) if image else columns.shape), 0.0
        for drawn, labels in loss.samples:
            inputs = drawn if exact else drawn.astype(np.float32, copy=False)
            hidden, residual = self._forward(inputs, labels, columns, start)
            start += labels.size
            if not (exact and image):  # such an anchor is often the last, so its cache fills on first use
                self._keep(hidden, residual)
            if loss.n <= loss.d**2:
                residuals.append(residual)
            self.loss += float(residual @ residual)
            if image:
                passes.add_moments(total, inputs, residual.astype(precision))
            elif len(factor):
                pull = passes.gather(inputs, residual.astype(precision), hidden, False)
                total += pull - residual.sum() * columns
        total /= math.sqrt(loss.d)
        self.image = passes.symmetric(total) if image else None
        self.pull = total.T[: len(factor)] if self.image is None else factor @ self.image
        self.residual = np.concatenate(residuals) if residuals else None

    def _forward(
        self, inputs: np.ndarray, labels: Floats, columns: np.ndarray, start: int
    ) -> tuple[np.ndarray, Floats]:
        """The activations and the residual of the block that begins at sample `start`."""
        labels = labels / self._loss.unit
        if self._shift is not None:
            labels += self._shift[start : start + labels.size]
        if not columns.size:
            return np.zeros((labels.size, 0), columns.dtype), labels
        hidden = passes.activate(inputs, columns)
        squares = np.einsum("ij,ij->i", hidden, hidden).astype(np.float64, copy=False)
        return hidden, labels - (squares - self._trace) / math.sqrt(self._loss.d)

    def _keep(self, hidden: np.ndarray, residual: Floats) -> None:
        self._room -= 4 * (hidden.size + residual.size)
        if self._room > 0:
            self._cache.append((hidden.astype(np.float32, copy=False), residual.astype(np.float32)))

    def at(self, step: Singles) -> tuple[float, Floats]:
        total, rise, start = np.zeros(step.shape), 0.0, 0
        for index, (drawn, labels) in enumerate(self._loss.samples):
            inputs = drawn.astype(np.float32, copy=False)
            if index < len(self._cache):
                hidden, residual = self._cache[index]
            else:
                hidden, doubles = self._forward(inputs, labels, self._columns, start)
                residual = doubles.astype(np.float32)
                self._keep(hidden, doubles)
            rise += passes.move(inputs, hidden, residual, self._columns, step, total)
            start += labels.size
        return rise, total


class GaussianLoss:
    """Gaussian measurements. A pass reads the whole design twice, whatever the rank."""

    def __init__(self, measurements: Gaussian, labels: Floats) -> None:
        self.measurements, self.labels = measurements, labels
        self.d, self.n, self.rows = measurements.d, measurements.n, labels.size
        self.unit = float(np.linalg.norm(labels)) / math.sqrt(self.n)

    def around(self, factor: Floats, shift: Floats | None, *, exact: bool, image: bool) -> Expansion:
        labels = self.labels / self.unit + (0 if shift is None else shift)
        return _GaussianExpansion(self.measurements, factor, labels)


class _GaussianExpansion:
    def __init__(self, measurements: Gaussian, factor: Floats, labels: Floats) -> None:
        residual = labels - measurements.forward(factor.T @ factor)
        self._measurements, self._image = measurements, measurements.adjoint(residual)
        self.factor, self.loss, self.pull = factor, float(residual @ residual), factor @ self._image
        self.image: Floats | None = self._image
        self.residual: Floats | None = residual

    def at(self, step: Singles) -> tuple[float, Floats]:
        measurements, rows = self._measurements, step.T[: len(self.factor)].astype(np.float64)
        half = (self.factor + rows / 2).T @ rows
        change = half + half.T
        outputs = measurements.pack(change).astype(np.float32) @ measurements.columns
        response = measurements.unpack((measurements.columns @ outputs).astype(np.float64))
        turned = rows @ self._image
        rise = float(np.vdot(change, response) - 2 * np.vdot(rows, turned))
        return rise, padded((turned - (self.factor + rows) @ response).T, np.float64)
