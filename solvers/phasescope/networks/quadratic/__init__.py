"""The quadratic network S = WᵀW/√(pd), on which weight decay acts as a penalty on the trace of S."""

from phasescope.networks.network import CompiledDenoiser, Network, modules

QUADRATIC = Network(
    "quadratic",
    CompiledDenoiser(f"{__name__}.denoiser:EigenvalueThreshold"),
    kappa=2,
    order=2,
    value_label="Eigenvalue of S",
    reliable_from=30,  # its measurements xxᵀ have rank one, and the theory assumes Gaussian matrices
    measurements=("network", "gaussian"),
    capabilities=modules(
        __name__,
        "bayes",
        "diagnosis",
        "dynamics",
        "parts",
        "phases",
        "pruning",
        "ridge",
        "spectrum",
        "trainer",
        "width",
    ),
)
