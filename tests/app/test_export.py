"""Downloads, and the code that reproduces a plot."""

import io
import shlex
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pandas as pd
import pytest
from PIL import Image

import phasescope as ps
from command_line import run
from phasescope.readers import read_table
from phasescope.simulation.store import Store
from phasescope_app.charts.chart import Axis, Chart, Line, Markers
from phasescope_app.export import as_command, as_python, download, drawing
from phasescope_app.export.drawing import house_style, layout
from phasescope_app.export.figure import Plot
from phasescope_app.export.tables import joined, table_of
from phasescope_app.page import Scene, Upload
from phasescope_app.pages import PAGES
from phasescope_app.pages.shallow.your_network import curve, weights
from phasescope_app.stored import Stored

SHALLOW = PAGES["shallow"]
RISK = SHALLOW.view("risk_samples")
TYPED = {
    "shallow": {
        "network": "both",
        "d": "60",
        "gamma": "1.2345678901234",
        "weight_decay": "1e-5",
        "bayes": "false",
        "parts": "true",
        "colour": "risk",
        "pins": "gamma:2;d:50|noise:0",
        "diagram_window": "1,100,0.001,1",
        "risk_decay_window": "0.01,1,0.01,10",
    },
    "deep": {
        "layers": "erf:1:1.5 tanh",
        "input_spectrum": "0.5:0.5 2:0.5",
        "weight_decay": "-0.01",
        "pins": "depth:1;gain:3",
        "learning_curves_window": "-1,3,0,1",
    },
}
each_view = pytest.mark.parametrize(
    ("page", "view"),
    [pytest.param(page, view, id=view.name) for page in PAGES.values() for view in page.views],
)


def scene_of(page, files=None, **typed):
    values = {name: page.settings[name].parse(text) for name, text in typed.items()}
    return Scene(page.defaults | values, Stored(Store()), files or {})


def read(content):
    return pd.read_csv(io.BytesIO(content), low_memory=False)


def reproduce(page, view, scene):
    """Run the copied Python and the copied command here, and compare both with the download."""
    expected = download(page, view, scene, "csv")
    namespace = {}
    exec(as_python(page, view, scene), namespace)
    numbers, saved = namespace["numbers"].select_dtypes("float"), read(expected)
    np.testing.assert_array_equal(numbers, saved[numbers.columns].astype(float))
    with open(f"{view.name}.pdf", "rb") as file:
        assert file.read(5) == b"%PDF-"
    words = shlex.split(as_command(page, view, scene))
    assert words[0] == "phasescope"
    run(shlex.join([*words[1:-1], "again.csv"]))
    with open("again.csv", "rb") as file:
        assert file.read() == expected


@each_view
def test_copied_code_reproduces_every_view(page, view, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(drawing._STYLE, "pdf.fonttype", 3)  # embedding TrueType is slow, and tested below
    scene = scene_of(page, **TYPED[page.name])
    if upload := {"weights_fit": weights.UPLOAD, "curve_fit": curve.UPLOAD}.get(view.name):
        (path := tmp_path / upload.example.name).write_bytes(upload.example.content)
        files = {upload.name: upload.read(path, upload.example.choices)}
        scene = scene_of(page, files, **{upload.switch.name: "true"})
    elif view.chart(scene).empty:  # it shows only stored simulations
        scene = scene_of(page, alpha="3")
    reproduce(page, view, scene)


def test_copied_code_holds_only_what_was_changed():
    assert (
        as_command(SHALLOW, RISK, scene_of(SHALLOW)) == "phasescope figure risk_samples -o risk_samples.pdf"
    )
    scene = scene_of(SHALLOW, gamma="2", bayes="false")
    assert " risk_samples --gamma 2 --no-bayes -o " in as_command(SHALLOW, RISK, scene)
    assert 'settings = {"gamma": 2, "bayes": False}' in as_python(SHALLOW, RISK, scene)


@pytest.mark.parametrize(
    "typed", [{"own_spectrum": "true", "own_points": "true"}, {"pins": "own_spectrum:true"}]
)
def test_copied_code_names_a_file_for_each_upload_in_use(typed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savetxt("my target.txt", np.exp(-np.arange(40) / 8))
    (tmp_path / "runs.csv").write_text(
        "model,n,loss,val_loss\na,1e3,1,0.5\na,1e4,1,0.06\nb,1e3,1,2\nb,1e4,1,1\n"
    )
    spectrum, points, *_ = SHALLOW.controls(Upload)
    files = {
        "spectrum": spectrum.read(read_table("my target.txt")),
        "points": points.read(read_table("runs.csv"), {"risk": "val_loss", "n": "auto"}),
    }
    scene = scene_of(SHALLOW, files, **typed)
    assert "--spectrum 'my target.txt'" in as_command(SHALLOW, RISK, scene)
    assert ('"points_risk": "val_loss"' in as_python(SHALLOW, RISK, scene)) == ("own_points" in typed)
    reproduce(SHALLOW, RISK, scene)


def test_a_csv_file_is_enough_to_recompute_its_curve():
    rows = read(download(SHALLOW, RISK, scene_of(SHALLOW, gamma="1.5", d="64", optimal="true"), "csv"))
    assert {"Quadratic network", "Bayes", "Optimal λ"} <= set(rows.series)
    curve = rows[rows.series == "Quadratic network"]
    first = curve.iloc[0]
    problem = ps.Problem(first.setting_network, first.setting_d, first.setting_gamma, first.setting_noise)
    solved = ps.solve(problem, curve.n_eff, first.setting_weight_decay)
    assert curve.risk.to_numpy() == pytest.approx(solved.risk, rel=1e-12)
    assert curve.phase.tolist() == solved.phase.tolist()


@pytest.mark.parametrize(
    ("page", "view", "name", "typed", "value"),
    [
        ("shallow", "diagram", "slope", "true", True),
        ("shallow", "diagram", "bayes", "false", False),
        ("shallow", "risk_time", "time", "50", 50),
        ("deep", "layer_variance", "noise", "0.25", 0.25),
    ],
)
def test_a_column_that_shares_a_settings_name_leaves_the_setting_alone(page, view, name, typed, value):
    page = PAGES[page]
    rows = read(download(page, page.view(view), scene_of(page, **{name: typed}), "csv"))
    assert name in rows
    assert set(rows[f"setting_{name}"]) == {value}


def test_the_diagrams_csv_holds_its_grid_and_its_lines():
    rows = read(download(SHALLOW, SHALLOW.view("diagram"), scene_of(SHALLOW), "csv"))
    assert set(rows.series) == {"Map", "Best λ", "Interpolation peak", "Simulated"}
    assert (rows.series == "Map").sum() == 128 * 128
    some = rows[rows.series == "Map"][::97]
    assert some.risk.to_numpy() == pytest.approx(
        ps.solve(ps.Problem("quadratic"), some.n_eff, some.weight_decay).risk
    )


def test_names_stay_text_and_error_bars_are_kept():
    names = ["=1+1", "+x", "-x", "@x", "a;=x", 'a,"b"\nc', "$x$ costs $5 \\frac"]
    marks = [Markers([1, 2], [3, -np.inf], name=name, error=[0.5, np.nan]) for name in names]
    chart = Chart(Axis("Size", 0.1, 10), Axis("Loss", 0.1, 10), (*marks, Line([1, 2], [1, 2])))
    view, scene = replace(RISK, draw=lambda scene: chart), scene_of(SHALLOW)
    rows = read(download(SHALLOW, view, scene, "csv"))
    assert rows.series[::2].tolist() == ["'=1+1", "'+x", "'-x", "'@x", "a;'=x", *names[5:]]
    np.testing.assert_array_equal(
        rows[["size", "loss", "error_bar"]][:2], [[1, 3, 0.5], [2, -np.inf, np.nan]]
    )
    assert download(SHALLOW, view, scene, "svg").startswith(b"<?xml")


def test_joined_tables_keep_their_order_and_mark_gaps():
    table = joined([table_of({"a": [1, 2], "z": "x"}), table_of({"a": 3, "m": "y", "z": 0.5})])
    assert list(table) == ["a", "m", "z"]
    assert [column.tolist() for column in table.values()] == [[1, 2, 3], ["", "", "y"], ["x", "x", 0.5]]


def test_pictures_carry_their_settings_and_fonts():
    scene = scene_of(SHALLOW, gamma="1.5")
    with matplotlib.rc_context({"figure.facecolor": "black", "text.usetex": True}):  # a user's own style
        png, svg, pdf = (download(SHALLOW, RISK, scene, form) for form in ("png", "svg", "pdf"))
    image = Image.open(io.BytesIO(png))
    assert "gamma=1.5" in image.info["Description"]
    assert image.width >= 1500
    assert image.getpixel((0, 0))[:3] == (255, 255, 255)
    assert "gamma=1.5" in ElementTree.fromstring(svg).find(".//{*}description").text
    assert b"gamma=1.5" in pdf
    assert b"/FontFile2" in pdf
    assert b"/Type3" not in pdf
    with pytest.raises(ValueError, match="format must be"):
        download(SHALLOW, RISK, scene, "exe")


@each_view
def test_every_letter_has_a_glyph_and_the_legend_is_outside_the_data(page, view, recwarn):
    plot = Plot.of(view, scene_of(page, **TYPED[page.name]))
    with house_style():
        sheet = layout([("", plot.still)], 1, one_legend=True)
        sheet.draw_without_rendering()
    assert [str(warning.message) for warning in recwarn] == []
    for legend in sheet.legends:
        box = legend.get_window_extent()
        assert not box.overlaps(sheet.axes[0].get_tightbbox())
        assert 0 <= box.x0 < box.x1 <= sheet.bbox.x1
    assert sum(len(legend.texts) for legend in sheet.legends) == len(plot.chart.legend)


def test_threads_draw_the_same_bytes():
    scenes = [scene_of(SHALLOW, gamma=gamma) for gamma in ("1", "2")] * 2
    with ThreadPoolExecutor(4) as threads:
        files = list(threads.map(lambda scene: download(SHALLOW, RISK, scene, "svg"), scenes))
    assert files[:2] == files[2:]
    assert files[0] != files[1]
