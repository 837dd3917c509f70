"""The current point in words. Every claim follows from the numbers of its solution."""

import math
from html import escape

import phasescope as ps
from phasescope.evolution.settings import FULL
from phasescope.settings import Refusal
from phasescope_app.charts.markup import typeset
from phasescope_app.charts.palette import resolve
from phasescope_app.charts.ticks import figure_text
from phasescope_app.page import Scene
from phasescope_app.pages.shallow.problems import Setup, setups, solution, spectrum, threshold
from phasescope_app.pages.shallow.spectra import bulk_count, zero_share
from phasescope_app.pages.shallow.width import best_width, narrowable

CAVEAT = " On this peak the theory is <b>only qualitative</b>, and can be several times too high."
_FLAT = 0.005  # an exponent within this of 0 is written as 0
_NEAR_PEAK = 0.1  # as a share of the threshold


def summary(scene: Scene) -> str:
    shown = setups(scene)
    return "".join(f"<p>{_sentence(scene, setup, named=len(shown) > 1)}</p>" for setup in shown)


def of_width(whole: Scene) -> str:
    """The current width beside the best one and the full one."""
    try:
        scene = narrowable(whole)
    except Refusal:
        name = escape(setups(whole)[0].model.name)
        return f"<p>The {name} network has no width. Choose the quadratic one.</p>"
    [setup] = setups(scene)
    here, best, full = solution(scene, setup), best_width(scene), solution(scene, setup, width=FULL)
    width = "full width" if here.width == full.width else f"p = {here.width:,}"
    binds = ", which binds," if here.width_limited else ""
    if best.risk < 0.995 * full.risk:
        wider = f"; full width gives {figure_text(full.risk)}" * (here.width != full.width)
        verdict = f"The best width is <b>p = {best.width:,}</b>, with <b>{figure_text(best.risk)}</b>{wider}."
    elif best.width < full.width:
        verdict = (
            f"Already <b>p = {best.width:,}</b> does as well as full width, and no width does 1% better."
        )
    else:
        verdict = "No narrower network does as well as full width."
    caveat = CAVEAT if here.qualitative else ""
    current = f"At {width}{binds} the risk is <b>{figure_text(here.risk)}</b>."
    return f"<p>{_badge(here.phase)}{current} {verdict}{caveat}</p>"


def _badge(phase: str) -> str:
    return f'<span class="badge" style="background:{resolve(phase)}">Phase {phase}</span> ' if phase else ""


def _sentence(scene: Scene, setup: Setup, named: bool) -> str:
    here, problem = solution(scene, setup), setup.problem
    opening = _badge(here.phase) + f"{escape(setup.model.title)} network. " * named
    if here.risk == 0:
        return f"{opening}The risk is <b>0</b>: with exact labels, the target is recovered exactly."
    if math.isinf(here.risk):
        return f"{opening}At the interpolation peak with no weight decay, the risk is <b>infinite</b>."
    why = "" if named or not setup.model.has("spectrum") else f"{_why(scene, setup)} "
    why += f"The width p = {here.width:,} binds. " * bool(here.width_limited)
    worse = ", worse than predicting zero" * (here.risk > 1.005 * problem.power)
    rate = f"its exponent in {typeset('n_eff')} is <b>{exponent(here.slope)}</b>{_law(problem, here)}"
    caveat = CAVEAT if here.qualitative else ""
    return f"{opening}{why}The risk is <b>{figure_text(here.risk)}</b>{worse}, and {rate}.{caveat}"


def _law(problem: ps.Problem, here: ps.Solution) -> str:
    if not here.phase or here.width_limited:
        return ""
    predicted = ps.predicted_slope(problem, here.phase)
    return (
        " (no power law is predicted)"
        if predicted is None
        else f" ({exponent(predicted)} deep in this phase)"
    )


def _why(scene: Scene, setup: Setup) -> str:
    """The cause in a few words, then what is learned, and what else is in the weights."""
    here, learned, problem = solution(scene, setup), spectrum(scene, setup), setup.problem
    rank, bulk = problem.target.rank, bulk_count(learned, problem.d) >= 0.5
    values = f"{rank:,} {'non-zero ' * (rank < problem.d)}target values"
    if here.learned == rank:
        what = f"all {values} stand above the noise and the cutoff"
        if learned.zero_mass - (1 - rank / problem.d) >= 0.005:
            what += f", yet {zero_share(learned)} of the learned values are zero"
    else:
        count = f"{here.learned:,}" if here.learned else "none"
        what = f"{count} of the {values} {'are' if here.learned > 1 else 'is'} learned"
    if bulk:
        what += f", beside a bulk of {'fitted noise' if problem.noise else 'spurious values'}"
    cause = _cause(scene, setup, bulk)
    return f"{cause}: {what}." if cause else f"{what[0].upper()}{what[1:]}."


def _cause(scene: Scene, setup: Setup, bulk: bool) -> str:
    here, problem = solution(scene, setup), setup.problem
    progress = here.n_eff / threshold(scene, setup)
    useful = here.risk < problem.power
    if problem.noise > 0 and abs(progress - 1) < _NEAR_PEAK and bulk and not useful:
        return "The interpolation peak"
    if not here.learned:
        return "Weight decay is too strong" if here.phase == "Ib" else "Too few samples"
    if not bulk:
        return "Weight decay limits the accuracy" if here.slope_weight_decay > 0.5 else ""
    if here.slope > _FLAT:
        return "Harmful overfitting"
    if progress >= 1:
        return "Past interpolation"
    return "Benign overfitting" if useful and here.slope < -_FLAT else "Overfitting"


def exponent(slope: float) -> str:
    if abs(slope) >= 1000:
        return "+" * (slope > 0) + figure_text(slope)
    return f"{round(slope, 2) + 0.0:+.2f}".replace("-", "−").replace("+0.00", "0")
