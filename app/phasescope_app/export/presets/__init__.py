"""The papers' figures, as far as their settings are known, made of the pages' own views."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import partial

from phasescope.deep import presets as deep
from phasescope.settings import Refusal
from phasescope.simulation.figures import DESIGNS, Design
from phasescope_app.export.figure import Figure, Plot
from phasescope_app.export.presets import phases, trained
from phasescope_app.page import Page, Scene, Values
from phasescope_app.pages.deep.places import preset_values
from phasescope_app.pages.shallow.settings import GROUPS


@dataclass(frozen=True)
class PaperFigure:
    """`values` replace the page's defaults. `varied` names what the figure itself sets, plot by plot.

    `plots` also gets the settings that the user gave. `columns` and `lead` are as in `Figure`.
    """

    page: str
    title: str
    note: str
    plots: Callable[[Page, Scene, Values], Iterator[Plot]]
    values: Values = field(default_factory=dict)
    varied: tuple[str, ...] = ()
    columns: int = 3
    lead: int = 1

    def figure(self, page: Page, scene: Scene, given: Values) -> Figure:
        if taken := [name for name in self.varied if name in given]:
            raise Refusal(f"this figure sets {taken[0]} itself; draw a single view to choose it")
        plots = tuple(self.plots(page, scene.but(**{**self.values, **given}), given))
        changed = f" You have set {', '.join(given)}." if given else ""
        return Figure(self.title, page, plots, self.columns, self.note + changed, self.lead)


def _diagram(title: str, note: str, columns: int, **fixed: float) -> PaperFigure:
    values = {"simulations": False, "optimal_line": False, **fixed}
    varied = ("n_eff", "weight_decay", "width", *fixed)
    return PaperFigure("shallow", title, note, phases.plots, values, varied, columns, lead=2)


def _trained(design: Design, note: str, view: str, columns: int = 3) -> PaperFigure:
    groups = {networks: name for name, networks in GROUPS.items()}
    values = {"network": groups.get(design.networks, design.networks[0]), **design.values}
    varied, plots = design.varied, partial(trained.spectra, design)
    if view != "spectrum":
        values["bayes"] = False
        varied += ("sizes", "own_spectrum") if "d" in varied else ("sizes",)
        plots = partial(trained.curves, design, view)
    return PaperFigure("shallow", design.title, note, plots, values, varied, columns)


def _screen(page: Page, scene: Scene, given: Values) -> Iterator[Plot]:
    return (Plot.of(view, scene) for view in page.views if view.shown(scene))


_SKETCHES = "and the point of each spectrum, which lies deep in its phase. All of it is theory."
_DIAGONAL_SPECTRA = (
    "The paper's: the diagonal network's spectra, in two figures. Our choice: which phases each shows, "
    "d = 800, γ = 0.75, Δ = 0.5 and λ = {}, as in Fig. 2, each n, and 32 seeds."
)

PRESETS = {
    "shallow_fig1": _diagram(
        "Phases, rates and spectra (Fig. 1)",
        "The paper's: the phases and their rates; --borders adds its borders, which hold as d → ∞. "
        f"Our choice: the quadratic network, d = 100, γ = 1, Δ = 0.5, {_SKETCHES}",
        columns=4,
    ),
    "shallow_fig2": _trained(
        DESIGNS["shallow_fig2"],
        "The paper's: d = 800, with λ = 1/d for Ia, IV and VIa and λ = √d for Ib, II and III. "
        "Our choice: the quadratic network, γ = 0.75 (at γ = 1, λ = √d misses phase III), Δ = 0.5, each "
        "n_eff, and one seed. Unless you set d, it is 400 in VIa and 200 in III, where training costs most.",
        "spectrum",
    ),
    "shallow_fig3": _trained(
        DESIGNS["shallow_fig3"],
        "The paper's: d = 100, 200, 400 and 800, λ = 1/d, 1 and √d, and Δ = 0.5. Our choice: γ = 1, the "
        "range of n_eff, and the trained points: 8 to 100 seeds of the diagonal network, and 2 to 4 of the "
        "quadratic one as far as n_eff is affordable.",
        "risk_samples",
    ),
    "shallow_fig4": _diagram(
        "Phases, rates and spectra without noise (Fig. 4)",
        "The paper's: Δ = 0, and the phases and their rates; --borders adds its borders. "
        f"Our choice: the layout of Fig. 1, the quadratic network, d = 100, γ = 1, {_SKETCHES}",
        columns=3,
        noise=0.0,
    ),
    "shallow_fig5": _trained(
        DESIGNS["shallow_fig5"],
        "The paper's: Δ = 0, to test the noiseless rates. Our choice: λ = 1/d and 1, and the networks, "
        "the sizes, γ and the seeds of Fig. 3, as far as n_eff is affordable.",
        "risk_samples",
        columns=2,
    ),
    "shallow_fig6": _trained(DESIGNS["shallow_fig6"], _DIAGONAL_SPECTRA.format("1/d"), "spectrum"),
    "shallow_fig7": _trained(DESIGNS["shallow_fig7"], _DIAGONAL_SPECTRA.format("√d"), "spectrum"),
    "shallow_fig8": _trained(
        DESIGNS["shallow_fig8"],
        "The paper's: the diagonal network, d = 200, and n = 35, 200, 300, 500 and 3000. "
        "Our choice: γ = 1, Δ = 0.5, the range of λ, and 64 seeds.",
        "risk_decay",
    ),
}
PRESETS |= {
    name: PaperFigure(
        "deep", each.title, f"{each.note} The plots are the dashboard's.", _screen, preset_values(each), (), 2
    )
    for name, each in deep.PRESETS.items()
}
