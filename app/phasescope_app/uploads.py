"""A file chooser, with the menus that say which parts of the file to read."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from phasescope.readers import Question, Table, read_table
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


@dataclass(frozen=True, eq=False)
class Upload:
    """A file chooser. What `read` makes of the file becomes `scene.files[name]`, and sets `switch`.

    `questions` has the label of each choice that can be made, by its name. `convert(table, **choices)` gives
    the content and the sentence, and `menus(table)` the answers to the choices that are always on offer.
    """

    name: str
    label: str
    help: str
    switch: Setting
    questions: Mapping[str, str]
    menus: Callable[[Table], Mapping[str, Sequence[Any]]]
    convert: Callable[..., tuple[Any, str]]
    remark: Callable[[Any], str]  # what a scene makes of the file

    @property
    def keywords(self) -> dict[str, str]:
        """The choices as a script or a command names them, such as `points_risk`, with their labels."""
        return {f"{self.name}_{name}": label for name, label in self.questions.items()}

    def of(self, scene: Any) -> Uploaded | None:
        """The scene's file, if it has one and the switch is on."""
        return scene.files.get(self.name) if scene.values[self.switch.name] else None

    def arguments(self, scene: Any) -> dict[str, Any]:
        """The keywords with which a script or a command reads the same file in the same way."""
        if (file := self.of(scene)) is None:
            return {}
        return {self.name: file.name} | {f"{self.name}_{name}": each for name, each in file.choices.items()}

    def choices(self, table: Table, chosen: Mapping[str, Any] | None = None) -> tuple[Choice, ...]:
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

    def _asked(self, table: Table, choices: Mapping[str, Any]) -> dict[str, Any]:
        try:
            self.read(table, choices)
        except Question as question:
            return dict(question.choices)
        return {}

    def read(self, source: Any, choices: Mapping[str, Any] | None = None) -> Uploaded:
        """Read a table, or whatever `read_table` takes. A bad file, or an open choice, raises a `Refusal`."""
        table = read_table(source)
        made = {name: answer for name, answer in (choices or {}).items() if answer not in (AUTO, None)}
        content, sentence = self.convert(table, **made)
        return Uploaded(content, table.name, made, sentence)


def _text(answer: Any) -> str:
    return str(answer).lower() if isinstance(answer, bool) else str(answer)
