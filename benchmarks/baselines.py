"""The state evolution as it is usually solved: NumPy, and SciPy's root finder from the previous point."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import root
from scipy.special import erfc

Denoiser = Callable[[float, float], tuple[float, float]]


def monte_carlo_denoiser(values: np.ndarray, width: int | None = None, samples: int = 3) -> Denoiser:
    """The quadratic network's (R, D) from a few fixed GOE matrices. Each δ is diagonalised only once."""
    d, target = values.size, np.diag(values)
    noise = np.random.default_rng(0).standard_normal((samples, d, d))
    noise = (noise + noise.transpose(0, 2, 1)) / np.sqrt(2 * d)
    power, spectra = np.mean(values**2), {}

    def denoise(delta: float, cutoff: float) -> tuple[float, float]:
        if delta not in spectra:
            eigenvalues, vectors = np.linalg.eigh(target + delta * noise)
            spectra[delta] = eigenvalues, values @ vectors**2
        eigenvalues, overlaps = spectra[delta]
        learned = np.maximum(eigenvalues - cutoff, 0)
        learned[:, : d - (width or d)] = 0
        risk = power + np.mean(learned * (learned - 2 * overlaps))
        return risk, 2 * np.mean(learned * (eigenvalues - overlaps)) / delta**2

    return denoise


def soft_threshold_denoiser(values: np.ndarray) -> Denoiser:
    """The diagonal network's (R, D)."""
    squares = values**2

    def denoise(delta: float, cutoff: float) -> tuple[float, float]:
        width = np.sqrt(2 * (squares + delta**2))
        x = cutoff / width
        tail = erfc(x)
        risk = (
            squares
            + (delta**2 + cutoff**2 - squares) * tail
            - cutoff / np.sqrt(np.pi) * width * np.exp(-x * x)
        )
        return risk.sum() / values.size, tail.sum() / values.size

    return denoise


def risk_curve(
    network: str,
    values: np.ndarray,
    noise: float,
    n_eff: np.ndarray,
    weight_decay: float,
    start: tuple[float, float],
    width: int | None = None,
) -> np.ndarray:
    """The risk at each n_eff. `start` is (δ, b) near the first solution."""
    kappa = 2 if network == "quadratic" else 1
    denoise = monte_carlo_denoiser(values, width) if kappa == 2 else soft_threshold_denoiser(values)

    def equations(position: np.ndarray, a: float) -> list[float]:
        delta, cutoff = np.exp(position)
        risk, freedom = denoise(delta, cutoff)
        return [np.log((noise + kappa * risk) / (a * delta**2)), (freedom + weight_decay / cutoff) / a - 1]

    position, risks = np.log(start), []
    for a in kappa**2 * n_eff / values.size:
        position = root(equations, position, args=(a,), tol=1e-6).x
        risks.append((a * np.exp(2 * position[0]) - noise) / kappa)
    return np.array(risks)
