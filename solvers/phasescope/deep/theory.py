"""Test errors in the limit of large sizes, for every method."""

from __future__ import annotations

from dataclasses import astuple, dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from phasescope.deep import settings
from phasescope.deep._classification import bayes_curve, ridge_classification_curve
from phasescope.deep._logistic import logistic_curve
from phasescope.deep._regression import features_curve, ridge_curve
from phasescope.deep.penalties import best_constant_penalty, check_model, check_penalties, feature_strengths
from phasescope.deep.teacher import Layer, Teacher
from phasescope.results import FloatOrArray, Result, plain
from phasescope.settings import Floats, Refusal


@dataclass(frozen=True, repr=False, eq=False)
class MethodResult(Result):
    """The test error of one method. The numbers are floats, or arrays of one shape."""

    method: str
    alpha: FloatOrArray
    width_ratio: FloatOrArray
    """None unless the method is random features."""
    weight_decay: FloatOrArray
    """The λ that was given, or the best one. None for the Bayes-optimal methods."""
    error: FloatOrArray
    """E(y − ŷ)² or P(y ≠ sign ŷ)."""

    def columns(self) -> dict[str, NDArray[Any]]:
        """The fields that the method has, as one-dimensional arrays of equal length."""
        return {name: data for name, data in super().columns().items() if getattr(self, name) is not None}


@dataclass(frozen=True, repr=False, eq=False)
class Prediction(MethodResult):
    """The test error in the limit of large sizes. It is infinite at an interpolation peak with λ = 0."""

    teacher: Teacher = field(repr=False)
    features: Layer | None = field(repr=False)

    @property
    def settings(self) -> dict[str, Any]:
        """The teacher and the features, as the command line writes them."""
        teacher = self.teacher
        return {
            "layers": settings.LAYERS.text(tuple(map(astuple, teacher.layers))),
            "readout_variance": teacher.readout_variance,
            "noise": teacher.noise,
            "input_spectrum": settings.INPUT_SPECTRUM.text(teacher.input_spectrum),
            "features": settings.LAYERS.text((astuple(self.features),)) if self.features else None,
        }


def error(
    teacher: Teacher,
    method: str,
    alpha: ArrayLike,
    weight_decay: ArrayLike | str = settings.OPTIMAL,
    features: Layer | None = None,
    width_ratio: ArrayLike | None = None,
) -> Prediction:
    """The test error of `method` after n = alpha·d samples, as n, d and all widths grow in proportion.

    Each method minimises a loss summed over the samples plus ½λ‖w‖², or is Bayes-optimal. The equations are
    in docs/deep-networks.md; they follow Cui, Krzakala and Zdeborová (ICML 2023).

    Parameters
    ----------
    teacher : Teacher
    method : str
        For regression "bayes_regression", "ridge", "kernel" or "random_features". For classification
        "bayes_classification", "ridge_classification" or "logistic". A method passes over the settings that
        it does not have, so one set of arguments serves them all.
    alpha : float or array
    weight_decay : float, array or "optimal"
        λ, within `admissible_range`.
    features : Layer, optional
        The kernel and random features need it.
    width_ratio : float or array, optional
        The number of random features over d.

    Returns
    -------
    Prediction
        Its numbers have the shape that `alpha`, `weight_decay` and `width_ratio` broadcast to.

    Examples
    --------
    >>> from phasescope import deep
    >>> teacher = deep.Teacher([deep.Layer("tanh", gain=2)])
    >>> round(deep.error(teacher, "ridge", alpha=2).error, 3)
    0.18
    """
    alphas, given, widths, shape = check_points(teacher, method, alpha, weight_decay, features, width_ratio)
    errors, penalties = _solve(teacher, method, features, alphas, given, widths)
    if np.isnan(errors).any():
        where = alphas[np.isnan(errors)][0]
        raise ArithmeticError(f"{method} did not converge at alpha={where:g}; try less extreme settings")
    return Prediction(
        method,
        plain(alphas.reshape(shape)),
        plain(widths.reshape(shape)) if method == "random_features" else None,
        None if method in settings.BAYES_METHODS else plain(penalties.reshape(shape)),
        plain(errors.reshape(shape)),
        teacher,
        features if method in settings.FEATURE_METHODS else None,
    )


def check_points(
    teacher: Teacher,
    method: str,
    alpha: ArrayLike,
    weight_decay: ArrayLike | str,
    features: Layer | None,
    width_ratio: ArrayLike | None,
) -> tuple[Floats, Floats | None, Floats, tuple[int, ...]]:
    """Flat copies of α, λ (None for the best) and the width ratio, and the shape that they broadcast to."""
    check_model(teacher, method, features)
    optimal = isinstance(weight_decay, str) and weight_decay == settings.OPTIMAL
    if width_ratio is None and method != "random_features":
        width_ratio = 1.0
    arrays = (
        settings.ALPHA.check_array(alpha),
        np.zeros(()) if optimal else check_penalties(teacher, method, features, weight_decay),
        settings.WIDTH_RATIO.check_array(width_ratio),  # type: ignore[arg-type]
    )
    try:
        shape = np.broadcast(*arrays).shape
    except ValueError:
        shapes = ", ".join(str(array.shape) for array in arrays)
        raise Refusal(f"alpha, weight_decay and width_ratio must broadcast; got shapes {shapes}") from None
    alphas, penalties, widths = (np.full(shape, array).ravel() for array in arrays)
    return alphas, None if optimal else penalties, widths, shape


def _solve(
    teacher: Teacher, method: str, features: Layer | None, alpha: Floats, given: Floats | None, widths: Floats
) -> tuple[Floats, Floats]:
    """The errors and their penalties. The kernels take λ in units of A·M, and return errors in units of T."""
    model = teacher._unit_model
    linear, implicit = feature_strengths(teacher, features if method in settings.FEATURE_METHODS else None)
    unit = linear * teacher.input_variance
    errors = np.empty_like(alpha)
    optimise = given is None or method in settings.BAYES_METHODS

    if method in ("random_features", "logistic"):
        scaled = np.empty_like(alpha) if given is None else given / unit
        if method == "logistic":
            logistic_curve(*model, alpha, scaled, optimise, errors)
        else:
            features_curve(*model, implicit / unit, alpha, widths, scaled, optimise, errors)
        penalties = scaled * unit if given is None else given
    else:
        best = best_constant_penalty(teacher, method, features)
        penalties = np.full_like(alpha, best) if given is None else given
        if method == "bayes_classification":
            bayes_curve(*model, alpha, errors)
        elif method == "ridge_classification":
            ridge_classification_curve(*model, alpha, penalties / unit, errors)
        elif optimise:  # ridge and the kernel at their best are Bayes-optimal
            ridge_curve(*model, alpha, np.full_like(alpha, teacher.epsilon_r / teacher.signal), errors)
        else:
            ridge_curve(*model, alpha, (penalties + implicit) / unit, errors)

    if method in settings.METHODS["regression"]:
        errors *= teacher.output_variance
    return errors, penalties
