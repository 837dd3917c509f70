"""A file chooser, with the menus that say which parts of the file to read."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib import resources
from typing import Any

from phasescope.readers import Question, read_table
from phasescope.settings import Choice, Refusal, Setting

AUTO = "auto"
"""The answer that leaves a choice to the reader."""


@dataclass(frozen=True, eq=False)
class Uploaded:
    """What was made of a file. Its `name` and the `choices` let copied code read it the same way."""

    content: Any
    name: str
    choices: Mapping[str, Any]
    sentence: str  # what was read


@dataclass(frozen=True)
class Example:
    """A file that ships with the package, and the choices that go with it."""

    name: str
    choices: Mapping[str, str]

    @property
    def content(self) -> bytes:
        return resources.files("phasescope_assets").joinpath("examples", self.name).read_bytes()


@dataclass(frozen=True, eq=False)
class Upload:
    """A file chooser. What `read` makes of the file becomes `scene.files[name]`, and sets `switch`.

    `questions` has the label of each choice that can be made, by its name. `convert(table, **choices)` gives
    the content and the sentence, and `menus(table)` the answers to the choices that are always on offer.
    `open` makes the table. Where the content is worked out from the file, `fit(content, **values)` does that
    slow part, with a value for each of the `fields`. Those are choices too, and a blank one is None.
    """

    name: str
    label: str
    help: str
    switch: Setting
    questions: Mapping[str, str]
    menus: Callable[[Any], Mapping[str, Sequence[Any]]]
    convert: Callable[..., tuple[Any, str]]
    remark: Callable[[Any], str]  # what a scene makes of the file
    open: Callable[..., Any] = read_table
    fit: Callable[..., Any] | None = None
    fields: tuple[Setting, ...] = ()
    example: Example | None = None

    @property
    def labels(self) -> dict[str, str]:
        """The label of every choice, by its name."""
        return {**self.questions, **{field.name: field.label for field in self.fields}}

    @property
    def keywords(self) -> dict[str, str]:
        """The choices as a script or a command names them, such as `points_risk`, with their labels."""
        return {f"{self.name}_{name}": label for name, label in self.labels.items()}

    def of(self, scene: Any) -> Uploaded | None:
        """The scene's file, if it has one and the switch is on."""
        return scene.files.get(self.name) if scene.values[self.switch.name] else None

    def arguments(self, scene: Any) -> dict[str, Any]:
        """The keywords with which a script or a command reads the same file in the same way."""
        if (file := self.of(scene)) is None:
            return {}
        return {self.name: file.name} | {f"{self.name}_{name}": each for name, each in file.choices.items()}

    def choices(self, table: Any, chosen: Mapping[str, Any] | None = None) -> tuple[Choice, ...]:
        """The menus for a file: the usual ones, and any that the reader asks for, given what is `chosen`."""
        menus = dict(self.menus(table))
        with suppress(Refusal):
            while asked := self._asked(table, {name: (chosen or {}).get(name, AUTO) for name in menus}):
                if asked.keys() <= menus.keys():
                    break
                menus = asked | menus
        return tuple(
            Choice(
                name=name,
                label=label,
                help=f"{self.label}: {label.lower()}.",
                default=AUTO,
                options={AUTO: "Automatic"} | {text: text for text in map(_text, menus[name])},
            )
            for name, label in self.questions.items()
            if name in menus
        )

    def _asked(self, table: Any, choices: Mapping[str, Any]) -> dict[str, Any]:
        try:
            self.convert(table, **_made(choices))
        except Question as question:
            return dict(question.choices)
        return {}

    def read(self, source: Any, choices: Mapping[str, Any] | None = None) -> Uploaded:
        """Read a table, or whatever `open` takes. A bad file, or an open choice, raises a `Refusal`."""
        table, made = self.open(source), _made(choices or {})
        content, sentence = self.convert(
            table, **{name: made[name] for name in made if name in self.questions}
        )
        if self.fit:
            values = {
                field.name: field.parse(_text(made[field.name])) if field.name in made else field.default
                for field in self.fields
            }
            content = self.fit(content, **values)
        return Uploaded(content, table.name, made, sentence)


def _made(choices: Mapping[str, Any]) -> dict[str, Any]:
    return {name: answer for name, answer in choices.items() if answer not in (AUTO, None, "")}


def _text(answer: Any) -> str:
    return str(answer).lower() if isinstance(answer, bool) else str(answer)
