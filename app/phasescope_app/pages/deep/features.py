"""The error of random features over the numbers of samples and of features, with its ridge at n = k."""

from dataclasses import replace

import numpy as np

from phasescope.deep.settings import ALPHA, OPTIMAL, WIDTH_RATIO
from phasescope_app.caches import cached_by_scene
from phasescope_app.charts.chart import Axis, Chart, Line
from phasescope_app.charts.contours import contour_map
from phasescope_app.charts.ticks import figure_text
from phasescope_app.page import Scene
from phasescope_app.pages.deep.curves import SAMPLES_LABEL
from phasescope_app.pages.deep.models import at_point, model

FULL, COARSE = 121, 49

# With equal axes, the ridge runs through the nodes of the grid, and its contours stay smooth.
_X = Axis(SAMPLES_LABEL, 0.1, 10)
_Y = Axis("Features per dimension, k/d", 0.1, 10)


def penalty(scene: Scene) -> float | str:
    """The map's λ. The best one has no ridge, so it is used only when asked for."""
    if scene.map_decay == "optimal":
        return OPTIMAL
    return 0.0 if scene.weight_decay == OPTIMAL else max(scene.weight_decay, 0.0)


def draw(scene: Scene) -> Chart:
    if scene.task != "regression":
        return Chart(_X, _Y, (), note="The map of random features is for regression only.")
    weight_decay = penalty(scene)
    chart = _background(scene.but(weight_decay=weight_decay))
    notes = []
    if weight_decay not in (OPTIMAL, scene.weight_decay):
        best = scene.weight_decay == OPTIMAL
        notes.append(
            "The best λ would remove the peak at n = k." if best else "Random features admit no λ below 0."
        )
    return (
        replace(chart, note=" ".join(notes))
        .within(scene.window)
        .with_point(scene.alpha, scene.width_ratio, crosshair=True)
    )


def read(scene: Scene, alpha: float, width_ratio: float) -> str:
    """The values at a point, solved there and not looked up in the grid."""
    lines = [f"{figure_text(alpha)} samples and {figure_text(width_ratio)} features per dimension"]
    for weight_decay in dict.fromkeys((penalty(scene), OPTIMAL)):
        point = model(scene).predict("random_features", alpha, weight_decay, width_ratio)
        best = "the best " * (weight_decay == OPTIMAL)
        lines.append(f"Error {figure_text(point.error)} at {best}λ = {figure_text(point.weight_decay)}")
    return "\n".join([*lines, f"Bayes {figure_text(at_point(scene, 'bayes_regression', alpha=alpha).error)}"])


@cached_by_scene(without=("alpha", "width_ratio", "d", "seeds", "pins"))
def _background(scene: Scene) -> Chart:
    chosen = model(scene)
    x, y = scene.x_axis(_X).admitted(ALPHA), scene.y_axis(_Y).admitted(WIDTH_RATIO)
    count = chosen.points(COARSE if scene.draft else FULL, 21)
    grid = chosen.predict("random_features", x.nodes(count), scene.weight_decay, y.nodes(count)[:, None])
    # The colours depend on the teacher alone, so that they hold still while λ moves.
    start = chosen.teacher.output_variance
    least = max(chosen.predict("bayes_regression", _X.high, OPTIMAL, 1).error, start / 100)
    levels = np.geomspace(least, 3 * start, 17)
    at = "the best λ" if scene.weight_decay == OPTIMAL else f"λ = {figure_text(scene.weight_decay)}"
    areas, bar = contour_map(x, y, grid.error, levels, f"Error at {at}")
    ridge = Line([x.low, x.high], [x.low, x.high], "black", "n = k", "dashed", 1)
    table = {name: getattr(grid, name) for name in ("alpha", "width_ratio", "weight_decay", "error")}
    return Chart(_X, _Y, (*areas, ridge), colour_bar=bar, tables=({"series": "Map", **table},))
