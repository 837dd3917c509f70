"""A denoiser in plain Python, in the form that the compiled solver calls."""

import math
import warnings
from typing import NamedTuple
from weakref import WeakValueDictionary

import numpy as np
from numba import NumbaWarning, objmode

from phasescope.networks.denoised import Denoised
from phasescope.networks.network import Network
from phasescope.numerics.nodes import Workspace
from phasescope.settings import Floats, Refusal, quote

_STEP = 2e-5  # of the central differences, in ln δ and ln b

# The solver takes the GIL back for each call to Python, which is what we want.
warnings.filterwarnings("ignore", "(?s).*object mode won't allow parallel execution", NumbaWarning)


class PythonDenoiser:
    """A network's own function on one target. Keep a reference to it for as long as `kernel` is in use."""

    def __init__(self, network: Network, values: Floats) -> None:
        self._network, self._values = network, values
        self.kernel = Callback(network.kappa, id(self))
        _IN_USE[id(self)] = self

    def _call(self, delta: float, cutoff: float) -> tuple[float, float]:
        with np.errstate(all="ignore"):
            result = self._network.denoiser(self._values, np.float64(delta), np.float64(cutoff))
        try:
            risk, freedom = map(float, result)
        except TypeError, ValueError:
            risk = freedom = math.nan
        if not math.isfinite(risk + freedom):
            raise Refusal(
                f"the denoiser of {self._network.name} must return two finite numbers (R, D); "
                f"got {quote(result)} at delta={delta:.6g}, cutoff={cutoff:.6g}"
            )
        return risk, freedom

    def denoise(self, delta: float, cutoff: float) -> Denoised:
        kappa, t, up = self._network.kappa, delta * delta, math.exp(_STEP)
        risk, freedom = self._call(delta, cutoff)
        by_delta = np.subtract(self._call(delta * up, cutoff), self._call(delta / up, cutoff)) / (2 * _STEP)
        by_cutoff = np.subtract(self._call(delta, cutoff * up), self._call(delta, cutoff / up)) / (2 * _STEP)
        per_cutoff = delta / cutoff if cutoff else 0.0
        return Denoised(
            risk=risk / t,
            freedom=freedom,
            spare=1 - freedom,
            surplus=freedom - kappa * risk / t,
            risk_t=by_delta[0] / (2 * t) - freedom / kappa,
            risk_b=by_cutoff[0] / t * per_cutoff,
            freedom_t=by_delta[1] / 2,
            freedom_b=by_cutoff[1] * per_cutoff,
            bend=2 * freedom / kappa,
            floor=cutoff,
            level=cutoff,
        )


# Compiled code cannot hold a Python object, so it holds the object's id.
_IN_USE: WeakValueDictionary[int, PythonDenoiser] = WeakValueDictionary()


def _call_python(handle: int, delta: float, cutoff: float) -> tuple[float, ...]:
    return tuple(map(float, _IN_USE[handle].denoise(delta, cutoff)))


class Callback(NamedTuple):
    kappa: float
    handle: int

    def denoise(self, work: Workspace, delta: float, cutoff: float, width: float, fine: bool) -> Denoised:
        handle = self.handle
        with objmode(fields="UniTuple(float64, 11)"):
            fields = _call_python(handle, delta, cutoff)
        return Denoised(*fields)
