"""The diagonal network θ = a⊙w, on which weight decay acts as the lasso's penalty."""

from phasescope.networks.network import CompiledDenoiser, Network, modules

DIAGONAL = Network(
    "diagonal",
    CompiledDenoiser(f"{__name__}.denoiser:SoftThreshold"),
    kappa=1,
    value_label="Weight |θ|",
    seeds=100,  # each seed draws its own target, so the risk varies strongly between seeds
    single_minimum=True,
    capabilities=modules(__name__, "bayes", "dynamics", "parts", "phases", "ridge", "spectrum", "trainer"),
)
