"""A lesson as a Jupyter notebook, whose cells call the library and end in the exercise."""

import json
from collections.abc import Iterable
from typing import Any

from phasescope.deep import METHODS
from phasescope.evolution.problem import PROBLEM
from phasescope.evolution.settings import POINT
from phasescope_app.charts.markup import typeset
from phasescope_app.export.code import changes, literal
from phasescope_app.export.lesson_page import scene_at
from phasescope_app.lessons import Lesson
from phasescope_app.page import Page, Scene
from phasescope_app.pages import PAGES
from phasescope_app.pages.deep.models import tab
from phasescope_app.pages.deep.settings import MODEL
from phasescope_app.pages.shallow.settings import GROUPS

_IMPORTS = "import phasescope as ps\nfrom phasescope_app import figure"
_KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}


def lesson_notebook(lesson: Lesson) -> str:
    """After the imports, each cell of code stands by itself."""
    page = PAGES[lesson.page]
    cells = [_text(f"<h1>{typeset(lesson.title)}</h1>"), _code(_IMPORTS)]
    for number, step in enumerate((*lesson.steps, lesson.exercise), 1):
        scene = scene_at(page, step)
        title = step.title if step is lesson.exercise else f"{number}. {step.title}"
        lines = _CALLS[page.name](page, scene)
        if step is lesson.exercise:
            lines.insert(
                0, "# The exercise starts from these settings. Change them, and run this cell again."
            )
        cells += [_text(f"<h2>{typeset(title)}</h2>\n{step.html}"), _code("\n".join(lines))]
    notebook = {
        "cells": [cell | {"id": f"cell-{number}", "metadata": {}} for number, cell in enumerate(cells)],
        "metadata": {"kernelspec": _KERNEL},
        "nbformat": 4,
        "nbformat_minor": 5,
    }
    return json.dumps(notebook, indent=1, ensure_ascii=False) + "\n"


def _text(html: str) -> dict[str, Any]:
    """Jupyter would obey HTML and images in Markdown, so it gets the HTML that the page shows.

    After an empty line it would read Markdown again.
    """
    return {"cell_type": "markdown", "source": html.strip().replace("\n\n", "\n&#10;")}


def _code(source: str) -> dict[str, Any]:
    return {"cell_type": "code", "source": source, "execution_count": None, "outputs": []}


def _shallow(page: Page, scene: Scene) -> list[str]:
    model = [setting.name for setting in PROBLEM]
    point = [setting.name for setting in POINT if setting.name not in page.unused(scene)]
    plays = any(view.plays for view in page.views_in(scene))
    point += ["init", "time", "seed"] * plays
    networks = GROUPS.get(scene.network, ())
    problem = scene.but(network=networks[0]) if networks else scene
    lines = [
        f"problem = ps.Problem({_arguments(page, problem, model)})",
        f"point = dict({_arguments(page, scene, point)})",
        "",
    ]
    if plays:
        lines += [
            "run = ps.train(problem, **point)",
            'print(f"least risk {run.best_risk:.3g} at time {run.best_time:.3g}")',
            'print(f"last risk {run.risk[-1]:.3g}")',
        ]
    elif networks:
        lines += [
            f"for network in {json.dumps(networks)}:",
            "    solution = ps.solve(problem.replace(network=network), **point)",
            '    print(f"{network}: phase {solution.phase}, risk {solution.risk:.3g}")',
        ]
    else:
        lines += [
            "solution = ps.solve(problem, **point)",
            'print(f"phase {solution.phase}, risk {solution.risk:.3g}")',
        ]
    given = [name for name in (*model, *point) if not (networks and name == "network")]
    return [*lines, _figure(page, scene, "problem=problem, **point", given)]


def _deep(page: Page, scene: Scene) -> list[str]:
    if tab(scene) == "quadratic":
        return [
            f"activation = {json.dumps(scene.quadratic_activation)}",
            "",
            "errors = ps.deep.quadratic_samples(activation)",
            'for method in ["ridge", "kernel", "network"]:',
            '    print(f"{method}, with the most samples: {getattr(errors, method)[-1]:.2g}")',
            _figure(page, scene, "quadratic_activation=activation", ["quadratic_activation"]),
        ]
    model = [
        each.name
        for each in MODEL
        if scene.values[each.name] != each.default or each.name in ("depth", "gain")
    ]
    lines = [
        f"model = dict({_arguments(page, scene, model)})",
        "",
        "teacher, features = ps.deep.build(model)",
    ]
    if tab(scene) == "equivalence":
        lines.append('print(f"signal {teacher.signal:.3g}, noise {teacher.epsilon_r:.3g}")')
        return [*lines, _figure(page, scene, "**model", model)]
    point = ["alpha", "weight_decay"]
    lines.insert(1, f"point = dict({_arguments(page, scene, point)})")
    methods = [method for method in METHODS[scene.task] if method not in ("kernel", "random_features")]
    lines += [
        f"for method in {json.dumps(methods)}:",
        '    print(f"{method}: {ps.deep.error(teacher, method, **point).error:.4g}")',
    ]
    return [*lines, _figure(page, scene, "**model, **point", [*model, *point])]


_CALLS = {"shallow": _shallow, "deep": _deep}


def _arguments(page: Page, scene: Scene, names: Iterable[str]) -> str:
    return ", ".join(f"{name}={literal(page.settings[name], scene.values[name])}" for name in names)


def _figure(page: Page, scene: Scene, arguments: str, given: list[str]) -> str:
    """The call that draws a step's plots. The `arguments` carry the settings that are `given`."""
    others = {name: None for view in page.views_in(scene) for name in changes(page, view, scene)}
    rest = _arguments(page, scene, (name for name in others if name not in given))
    return f"figure({', '.join(filter(None, (json.dumps(scene.plots), arguments, rest)))});"
