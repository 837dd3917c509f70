"""The shallow paper's figures: what they draw, what `simulate --preset` trains, and what is shipped."""

from importlib.resources import files

import numpy as np
import pandas as pd
import pytest

import phasescope as ps
from command_line import frame, refusal, run
from phasescope.simulation import shipped_figures
from phasescope.simulation.figures import DESIGNS
from phasescope.simulation.runs import Run
from phasescope.simulation.storage import archive
from phasescope.simulation.store import Store
from phasescope_app import table
from phasescope_app.cli.simulate import plan
from phasescope_app.export import drawing
from phasescope_app.export.compose import compose
from phasescope_app.export.presets import PRESETS
from phasescope_app.page import Scene
from phasescope_app.pages.shallow import SHALLOW
from phasescope_app.stored import Stored

SHIPPED = files("phasescope_assets") / "simulations"
PLACE = ["network", "d", "n_eff", "weight_decay"]


def trained(rows):
    """The rows of a figure's table that show trained networks, with the settings under their own names."""
    rows = rows[rows.series.str.contains("Trained")]
    return rows.assign(**{name: rows[f"setting_{name}"] for name in PLACE})


def places(rows):
    return set(rows[PLACE].itertuples(index=False, name=None))


def shipped_runs(*names):
    store = Store()
    for name in names:
        for each in plan({"preset": name}, "auto"):
            yield each.task, Run.from_records(each.task, list(store.load(each.task.key()).values()))


@pytest.mark.parametrize("name", DESIGNS)
def test_a_preset_simulates_the_points_that_it_draws_and_they_are_shipped(name, tmp_path):
    planned, store = plan({"preset": name}, "auto"), Store()
    results = [(each.task.key(), store.load(each.task.key())) for each in planned]
    for each, (key, records) in zip(planned, results, strict=True):
        assert set(records) >= set(range(each.seeds)), key
        assert Run.from_records(each.task, list(records.values())).converged.all(), key
    # Without these results no trained network is drawn, and with them every panel has all of its own.
    archive.write(tmp_path / "own.zip", results)
    for archives, keys in ([], []), ([tmp_path / "own.zip"], [key for key, _ in results]):
        scene = Scene(SHALLOW.defaults, Stored(Store(archives=archives)))
        rows = pd.DataFrame(PRESETS[name].figure(SHALLOW, scene, {}).table())
        assert places(trained(rows)) == {tuple(key[name] for name in PLACE) for key in keys}
    if "panel" in rows:
        assert set(trained(rows).panel) == set(rows.panel)


def test_the_archive_holds_the_plan_and_no_more():
    index = Store(archives=[str(SHIPPED / "figures.zip")]).index()
    expected = [(task.key(), seeds) for task, seeds in shipped_figures.plan()]
    assert len(index) == len(expected)
    assert all(entry in expected for entry in index)
    assert max(task.cost().memory_bytes for task, _ in shipped_figures.plan()) < 1e9
    assert sum(len(file.read_bytes()) for file in SHIPPED.iterdir()) < 20e6
    assert "figures.zip" in run("cache regenerate figures --dry-run").out


@pytest.mark.parametrize("name", ["shallow_fig3", "shallow_fig5", "shallow_fig8"])
def test_the_shipped_risks_follow_the_theory(name):
    """The theory is a limit of large d, and real quadratic networks leave it below n_eff = 30."""
    for task, found in shipped_runs(name):
        if task.n_eff >= max(30, task.problem.model.reliable_from):
            theory = ps.solve(task.problem, task.n_eff, task.weight_decay).risk
            assert abs(found.risk - theory) < 0.1 * theory + 4 * found.error, task


def test_the_shipped_spectra_follow_the_theory():
    for task, found in shipped_runs("shallow_fig2", "shallow_fig6", "shallow_fig7"):
        if task.n_eff < task.problem.model.reliable_from and found.eigenvalues.any():
            continue  # phase Ia, whose panel says that real networks leave the theory
        theory = ps.spectrum(task.problem, task.n_eff, task.weight_decay)
        values = np.sort(found.eigenvalues.ravel())
        shares = np.searchsorted(values, values, side="right") / values.size
        assert np.abs(theory.cdf(values) - shares).max() < 0.02, task


@pytest.mark.parametrize(
    ("name", "settings", "count"),
    [
        ("shallow_fig8", {"d": 12, "gamma": 2}, 65),
        ("shallow_fig6", {"d": 100, "gamma": 0.6, "noise": 2}, 6),
        ("shallow_fig8", {"spectrum": "target.txt", "noise": 0.1}, 65),
    ],
)
def test_other_settings_fill_the_figure_that_has_them(name, settings, count, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savetxt("target.txt", np.geomspace(3, 0.1, 10))
    options = " ".join(f"--{key} {value}" for key, value in settings.items())
    simulated = frame(f"simulate --preset {name} {options} --seeds 2 --workers 1")
    drawn = trained(table(name, **settings).assign(setting_d=simulated.d[0]))
    assert len(simulated) == count
    assert places(drawn) == places(simulated)
    if "risk" in drawn:
        assert sorted(drawn.risk) == pytest.approx(sorted(simulated.risk))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("shallow_fig1", "not a figure with trained networks"),
        ("shallow_fig3 --d 50", "--d does not apply to shallow_fig3"),
        ("shallow_fig5 --noise 1", "--noise does not apply"),
        ("Shallow-Fig8 --n-eff 3", "--n-eff does not apply to shallow_fig8"),
        ("shallow_fig8 --alpha 3", "--alpha does not apply"),
        ("shallow_fig2 --gamma 2", "does not occur"),
    ],
)
def test_simulate_refuses_what_a_figure_cannot_have(options, cause):
    assert cause in refusal(f"simulate --preset {options} --dry-run")


_COMMON = ["Ia: R is constant", "Ib: R is constant", "II: R ∝ (n_eff/λ)^(−4/3)", "III: R ∝ (n_eff/λ)^(−2)"]
_NOISY = ["IV: R ∝ n_eff^(−2/3)", "V: R ∝ n_eff^(2/5)", "VIa: R ∝ n_eff^(−1)", "VIb: R ∝ n_eff^(−1)"]


@pytest.mark.parametrize(
    ("name", "noise", "titles"),
    [("shallow_fig1", 0.5, _COMMON + _NOISY), ("shallow_fig4", 0, [*_COMMON, "IV: R ∝ n_eff^(−2)"])],
)
def test_each_phase_has_its_rate_and_a_spectrum_from_inside_it(name, noise, titles):
    _, *sketches = compose([name], {"gamma": 1.5}, {}).plots
    assert [plot.title for plot in sketches] == titles
    for plot in sketches:
        solved = ps.solve(ps.Problem("quadratic", 100, 1.5, noise), plot.scene.n_eff, plot.scene.weight_decay)
        assert plot.title.startswith(f"{solved.phase}:")


def test_the_diagram_is_larger_than_its_sketches_and_none_overlap():
    figure = compose(["shallow_fig4"], {}, {})
    sheet = drawing.layout(figure.panels, figure.columns, one_legend=figure.one_view, lead=figure.lead)
    specs = [axes.get_subplotspec() for axes in sheet.axes]
    cells = [[(row, column) for row in spec.rowspan for column in spec.colspan] for spec in specs]
    assert list(map(len, cells)) == [4, 1, 1, 1, 1, 1]
    assert sorted(cell for own in cells for cell in own) == list(np.ndindex(3, 3))
