"""The quadratic network: the minimum of Σ (y − (xᵀSx − Tr S)/√d)² + λ·d·Tr S over S ⪰ 0."""

from phasescope.simulation import newton, streaming
from phasescope.simulation.data import Samples
from phasescope.simulation.fit import MatrixFit
from phasescope.simulation.measurements import RankOne


def streams(d: int, n: int) -> bool:
    """Whether there are so many samples that gradient steps converge quickly, whatever λ."""
    return n > 1.5 * d * (d + 1) / 2


def train(samples: Samples, weight_decay: float, tolerance: float) -> MatrixFit:
    """Train until the relative duality gap is at most `tolerance`, or give up and report the gap reached."""
    if streams(samples.d, samples.n):
        return streaming.train(samples, weight_decay, tolerance)
    inputs, labels = samples.whole()
    return newton.train(RankOne(inputs), labels, weight_decay, tolerance)
