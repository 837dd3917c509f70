"""How a paper plugs into a command, and the options that describe a shallow problem or a deep preset."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from phasescope.deep.presets import PRESETS, Preset
from phasescope.evolution import settings as shallow
from phasescope.evolution.problem import PROBLEM, Problem
from phasescope.evolution.sweeps import OF_A_POWER_LAW
from phasescope.grids import Given, names, parse_values, refuse_others, warn_of_no_effect
from phasescope.settings import Choice, Refusal, Setting
from phasescope_app.cli.options import File, Text
from phasescope_app.cli.output import tell
from phasescope_app.cli.sections import Typed
from phasescope_app.command_line import flag

SHALLOW_NETWORK = replace(shallow.NETWORK, options={**shallow.NETWORK.options, "both": "Both"})
NETWORK = replace(
    shallow.NETWORK,
    help="A shallow network, both of them, or the deep teacher. Any option that only the deep teacher has "
    "also selects it.",
    options={**SHALLOW_NETWORK.options, "deep": "Deep"},
)
SPECTRUM = (
    File(name="spectrum", label="Spectrum", help="A file of your own target values, in place of d and γ."),
    Text(
        name="spectrum_column", label="Column", help="The column to read, by its name or its position from 0."
    ),
    Text(name="spectrum_series", label="Series", help="Of several spectra in the file, one such as model=a."),
)
TARGET = (*(setting for setting in PROBLEM if setting is not shallow.NETWORK), *SPECTRUM)
PROBLEM_OPTIONS = (SHALLOW_NETWORK, *TARGET)

PRESET = Choice(
    name="preset",
    label="Preset",
    help="Start from these settings; other options override them.",
    default=None,
    options={name: preset.title for name, preset in PRESETS.items()},
)


@dataclass(frozen=True)
class Paper[Result]:
    """What one paper gives one command: its options, under each title of the help, and their work."""

    subject: str
    networks: Sequence[str]
    sections: Mapping[str, Sequence[Setting]]
    work: Callable[[Typed], Result]

    @property
    def names(self) -> list[str]:
        return ["network", *(name for section in self.sections.values() for name in names(section))]


def shallow_paper[Result](settings: Sequence[Setting], work: Callable[[Typed], Result]) -> Paper[Result]:
    sections = {"Shallow networks": (NETWORK, *TARGET, *settings)}
    return Paper("the shallow networks", list(SHALLOW_NETWORK.options), sections, work)


def deep_paper[Result](
    settings: Sequence[Setting],
    work: Callable[[Typed], Result],
    more: Mapping[str, Sequence[Setting]] | None = None,
) -> Paper[Result]:
    sections = {"Deep teacher (--network deep)": (PRESET, *settings), **(more or {})}
    return Paper("the deep teacher", ["deep"], sections, work)


def sections(papers: Sequence[Paper[Any]]) -> dict[str, Sequence[Setting]]:
    return {title: section for paper in papers for title, section in paper.sections.items()}


def setting_columns(papers: Sequence[Paper[Any]]) -> list[str]:
    """The columns of a table that hold settings and not results."""
    return ["tail_exponent", *(name for paper in papers for name in paper.names)]


def work[Result](papers: Sequence[Paper[Result]], typed: Typed) -> Result:
    """The work of the paper that --network names, or that an option selects which the first paper lacks."""
    paper, reason = papers[0], ""
    if "network" in typed:
        first, *rest = parse_values(NETWORK, typed["network"])
        paper = next(paper for paper in papers if first in paper.networks)
        if not set(rest) <= set(paper.networks):
            raise NETWORK.refusal("deep alone, or shallow networks alone", typed["network"])
    elif foreign := [name for name in typed if name not in paper.names]:
        paper = next(paper for paper in papers if foreign[0] in paper.names)
        reason = f", which {flag(foreign[0])} selects"
    refuse_others(typed, paper.names, paper.subject + reason)
    return paper.work(typed)


def read_problem(typed: Typed) -> tuple[Problem, Given]:
    """The problem whose target the options give, and the other options, which are its settings."""
    given: dict[str, Any] = {name: text for name, text in typed.items() if name not in names(SPECTRUM)}
    if "network" in typed:
        networks = parse_values(SHALLOW_NETWORK, typed["network"])
        given["network"] = list(shallow.NETWORK.options) if "both" in networks else networks
    if "spectrum" not in typed:
        refuse_others(typed, given, "a power law; give --spectrum too")
        return Problem(shallow.NETWORK.default), given
    refuse_others(typed, typed.keys() - OF_A_POWER_LAW, "a target from --spectrum")
    return _own_problem(typed["spectrum"], typed.get("spectrum_column"), typed.get("spectrum_series")), given


def _own_problem(path: str, column: str | None, series: str | None) -> Problem:
    from phasescope.readers import Question, read_target  # it loads pandas

    try:
        values, sentence = read_target(path, column, series=series)
        problem = Problem.from_spectrum(shallow.NETWORK.default, values)
    except Question as question:
        options = {f"spectrum_{keyword}": answers for keyword, answers in question.choices.items()}
        raise Question(f"{path}: {question.doubt}", options) from None
    except Refusal as refusal:
        raise Refusal(f"{path}: {refusal}") from None
    tell(f"{sentence}.")
    return problem


def preset_of(typed: Typed) -> Preset:
    return PRESETS[PRESET.parse(typed["preset"])] if "preset" in typed else Preset("", "", {})


def read_preset(typed: Typed, experiment: str = "curves") -> tuple[Given, Given]:
    """The settings of the deep preset that the options start from, and the other options."""
    preset = preset_of(typed)
    # The quadratic experiment has settings of its own, and shares none with the others.
    if "preset" in typed and (preset.experiment == "quadratic") != (experiment == "quadratic"):
        warn_of_no_effect("preset", "these results, which belong to another experiment")
    rest = {name: text for name, text in typed.items() if name not in ("network", "preset", "experiment")}
    return preset.changes, rest


def file_names(typed: Typed) -> dict[str, str]:
    """A command's table names a spectrum by its file, where the library's has a hash of its values."""
    return {"spectrum": typed["spectrum"]} if "spectrum" in typed else {}
