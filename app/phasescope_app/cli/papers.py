"""Which paper a command's options are about, and the grid of settings that they describe."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import click

import phasescope as ps
from phasescope.deep import settings as deep
from phasescope.deep.presets import PRESETS
from phasescope.evolution import settings as shallow
from phasescope.settings import Choice, Setting
from phasescope_app.cli.grids import Grid, parse_values, points
from phasescope_app.cli.options import flag
from phasescope_app.cli.sections import File, Typed, refuse_others

NETWORK = replace(
    shallow.NETWORK,
    help="A shallow network, both of them, or the deep teacher. Any option that only the deep teacher has "
    "also selects it.",
    options={**shallow.NETWORK.options, "both": "Both", "deep": "Deep"},
)
WEIGHT_DECAY = replace(shallow.WEIGHT_DECAY, words=(deep.OPTIMAL,))
SPECTRUM = File(
    name="spectrum", label="Spectrum", help="Your own target values (CSV, text or .npy), in place of d and γ."
)
PRESET = Choice(
    name="preset",
    label="Preset",
    help="Start from these settings; other options override them.",
    default=None,
    options={name: preset.title for name, preset in PRESETS.items()},
)
TASK = replace(deep.TASK, help="Use every method of this task, in place of --method.", default=None)

SHALLOW = (NETWORK, shallow.D, shallow.GAMMA, SPECTRUM, shallow.NOISE, shallow.UNIT_POWER)
SHALLOW_POINT = (WEIGHT_DECAY, shallow.N_EFF)
TEACHER = (PRESET, *deep.TEACHER_SETTINGS)
STUDENT = (deep.METHOD, TASK, deep.ALPHA, deep.WEIGHT_DECAY, deep.WIDTH_RATIO, *deep.FEATURE_SETTINGS)

_ALIKE = ("depth", "activation", "gain", "weight_variance")
_STUDENT_NAMES = ("weight_decay", "width_ratio", *(setting.name for setting in deep.FEATURE_SETTINGS))


def names(settings: Sequence[Setting]) -> list[str]:
    return [setting.name for setting in settings]


def is_deep(typed: Typed, for_shallow: Sequence[Setting], for_deep: Sequence[Setting]) -> bool:
    """Whether the options are about the deep teacher. Those of the other paper are refused."""
    own = [name for name in typed if name not in names(for_shallow)]
    networks = parse_values(NETWORK, typed["network"]) if "network" in typed else []
    if "deep" in networks and networks[1:]:
        raise NETWORK.refusal("deep alone, or shallow networks alone", typed["network"])
    chosen = networks == ["deep"] if networks else bool(own)
    if chosen:
        reason = "" if networks else f", which {flag(own[0])} selects"
        refuse_others(typed, ["network", *names(for_deep)], f"the deep teacher{reason}")
    else:
        refuse_others(typed, names(for_shallow), "the shallow networks")
    return chosen


def read_grid(typed: Typed, settings: Sequence[Setting]) -> Grid:
    """The values of each setting: those typed, or else the preset's, or else the default."""
    base = PRESETS[PRESET.parse(typed["preset"])].changes if "preset" in typed else {}
    return {
        setting.name: parse_values(setting, typed[setting.name])
        if setting.name in typed
        else [base.get(setting.name, setting.default)]
        for setting in settings
        if setting not in (PRESET, SPECTRUM)
    }


def problem_grid(typed: Typed) -> Grid:
    if "spectrum" in typed:
        refuse_others(typed, typed.keys() - {"d", "gamma"}, "a target from --spectrum")
    grid = read_grid(typed, SHALLOW)
    grid["network"] = list(shallow.NETWORK.options) if "both" in grid["network"] else grid["network"]
    return grid


def problems(typed: Typed) -> Iterator[tuple[ps.Problem, dict[str, Any]]]:
    """Each shallow problem of the grid, with the columns that identify it."""
    grid = problem_grid(typed)
    own = None
    if "spectrum" in typed:
        values = ps.read_spectrum(typed["spectrum"])
        own = ps.Problem.from_spectrum("quadratic", values, unit_power=grid["unit_power"][0])
    for point in points(grid):
        if own is None:
            yield ps.Problem(**point), point
        else:
            target = {"spectrum": typed["spectrum"], "d": own.d, "tail_exponent": own.tail_exponent}
            rest = {name: point[name] for name in ("noise", "unit_power")}
            problem = own.replace(network=point["network"], noise=point["noise"])
            yield problem, {"network": point["network"], **target, **rest}


def teacher_grid(typed: Typed) -> Grid:
    if typed.get("layers", "").strip():
        refuse_others(typed, typed.keys() - set(_ALIKE), "a teacher given by --layers")
    return read_grid(typed, TEACHER)


def student_grid(typed: Typed) -> Grid:
    """The students' settings. --task stands for all of its methods, unless --method picks among them."""
    grid = read_grid(typed, STUDENT)
    tasks = grid.pop("task")
    if "task" in typed:
        methods = [method for task in tasks for method in deep.METHODS[task]]
        if "method" not in typed:
            grid["method"] = methods
        elif others := [method for method in grid["method"] if method not in methods]:
            raise click.UsageError(f"--method {others[0]} is not a method of --task {typed['task']}")
    for name in _STUDENT_NAMES:
        if name in typed and not any(has(method, name) for method in grid["method"]):
            warnings.warn(f"{flag(name)} has no effect on {', '.join(grid['method'])}", stacklevel=1)
    return grid


def has(method: str, name: str) -> bool:
    """Whether a setting has any effect on a method."""
    if name == "weight_decay":
        return method not in deep.BAYES_METHODS
    if name == "width_ratio":
        return method == "random_features"
    return name not in _STUDENT_NAMES or method in deep.FEATURE_METHODS


def for_method(grid: Grid, method: str) -> Grid:
    """A grid for one method, without the settings that it does not have."""
    return {name: values for name, values in grid.items() if has(method, name)} | {"method": [method]}


def deep_columns(point: Mapping[str, Any]) -> dict[str, Any]:
    """The columns that identify a teacher and a student."""
    columns = {
        name: point[name] for name in point if name not in (_ALIKE if point["layers"] else ("layers",))
    }
    for setting in deep.LAYERS, deep.INPUT_SPECTRUM:
        if setting.name in columns:
            columns[setting.name] = setting.text(point[setting.name])
    return columns
