"""Which penalties each method admits, and which is best where a formula gives it."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from phasescope.deep import settings
from phasescope.deep.teacher import Layer, Teacher
from phasescope.settings import Floats, Refusal, number_text, quote

_LEAST_LOGISTIC = 1e-60  # the weights diverge as λ → 0, and below this their equations overflow


@dataclass(frozen=True)
class PenaltyRange:
    """The λ in [low, high], or in (low, high] when `above` is set. `λ in range` tests one value."""

    low: float
    high: float = settings.WEIGHT_DECAY.high
    above: bool = False

    def admits(self, weight_decay: ArrayLike) -> np.ndarray:
        """For each value, whether it is in the range."""
        values = np.asarray(weight_decay)
        return ((values > self.low) if self.above else (values >= self.low)) & (values <= self.high)

    def __contains__(self, weight_decay: float) -> bool:
        return bool(self.admits(weight_decay))

    def __str__(self) -> str:
        low, high = f"{self.low:.10g}", number_text(self.high)
        return f"above {low} and at most {high}" if self.above else f"from {low} to {high}"


def check_model(teacher: Teacher, method: str, features: Layer | None) -> None:
    """Refuse a teacher, a method or features of the wrong kind."""
    if not isinstance(teacher, Teacher):
        raise Refusal(f"teacher must be a Teacher; got {quote(teacher)}")
    settings.METHOD.check(method)
    if not isinstance(features, Layer) and (features is not None or method in settings.FEATURE_METHODS):
        example = "Layer('tanh', gain=2)"
        raise Refusal(f"features must be a Layer, such as {example}, for {method}; got {quote(features)}")


def feature_strengths(teacher: Teacher, features: Layer | None) -> tuple[float, float]:
    """A and B: the kernel of the features acts like A·x·x′/d, plus B on its diagonal.

    No features means the inputs themselves, with A = 1 and B = 0.
    """
    if features is None:
        return 1.0, 0.0
    stage = features.stage(teacher.input_variance)
    return stage.signal / teacher.input_variance, stage.noise


def admissible_range(teacher: Teacher, method: str, features: Layer | None = None) -> PenaltyRange:
    """The range of λ: above −B for the kernel, above 0 for logistic regression, and else from 0.

    The Bayes-optimal methods have no penalty, so they pass over any value.

    Parameters
    ----------
    teacher, method, features
        As in `error`.

    Returns
    -------
    PenaltyRange

    Examples
    --------
    >>> from phasescope import deep
    >>> 0 in deep.admissible_range(deep.build({})[0], "logistic")
    False
    """
    check_model(teacher, method, features)
    if method in settings.BAYES_METHODS:
        return PenaltyRange(settings.WEIGHT_DECAY.low)
    if method == "kernel" and (implicit := feature_strengths(teacher, features)[1]) > 0:
        return PenaltyRange(-implicit, above=True)
    return PenaltyRange(0.0, above=method == "logistic")


def check_penalties(teacher: Teacher, method: str, features: Layer | None, given: ArrayLike) -> Floats:
    """`given` as floats, or a ValueError that gives the method's range."""
    allowed = admissible_range(teacher, method, features)
    limit = f"'optimal' or, for {method}, a number {allowed}"
    try:
        values = settings.WEIGHT_DECAY.check_array(given)
    except ValueError:
        raise settings.WEIGHT_DECAY.refusal(limit, given) from None
    admitted = allowed.admits(values)
    if not admitted.all():
        raise settings.WEIGHT_DECAY.refusal(limit, values[~admitted].flat[0])
    if method == "logistic" and (values < _LEAST_LOGISTIC).any():
        raise settings.WEIGHT_DECAY.refusal(f"at least {_LEAST_LOGISTIC} for logistic", values.min())
    return values


def best_constant_penalty(teacher: Teacher, method: str, features: Layer | None) -> float:
    """The best λ of ridge, kernel ridge or ridge classification, which is the same at every α."""
    if method == "ridge_classification":
        return math.pi / 2 * teacher.output_variance / teacher.rho - teacher.input_variance
    linear, implicit = feature_strengths(teacher, features if method == "kernel" else None)
    best = linear * teacher.epsilon_r / teacher.rho - implicit
    return 0.0 if abs(best) < 1e-14 * implicit else best  # a matching kernel leaves only rounding
