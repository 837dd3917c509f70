"""A Panel widget for each kind of control that a page can declare."""

from collections.abc import Callable
from functools import partial
from html import escape
from typing import Any

import panel as pn

from phasescope.settings import Choice, Flag, Number, Setting
from phasescope_app.charts.markup import typeset
from phasescope_app.dashboard.components import (
    REPORT,
    GatedSlider,
    arrange,
    box,
    button,
    flag,
    reveal,
    styled,
    text,
    update,
)
from phasescope_app.dashboard.frames import Frame
from phasescope_app.dashboard.session import Session
from phasescope_app.dashboard.state import MAX_TEXT
from phasescope_app.dashboard.uploads import Preview
from phasescope_app.page import Button, Control, Experiment, Group, Player, Remark, Upload, Values
from phasescope_app.settings import Several

Post = Callable[..., None]
"""Sends an event to the session: `post("type", name="gamma", text="2")`."""


class Controls:
    """Makes the widgets of one page, and keeps them in step with its frames.

    Widgets cost the server time, so each is made only when it comes into view.
    """

    def __init__(self, session: Session, post: Post) -> None:
        self._session, self._post = session, post
        self._followers: list[Callable[[Frame], None]] = []
        self._frame: Frame | None = None
        self._showing = False

    def show(self, frame: Frame) -> None:
        self._frame, self._showing = frame, True
        try:
            for follow in self._followers:
                follow(frame)
        finally:
            self._showing = False

    def group(self, group: Group) -> pn.Column:
        if not group.title:
            return box("group first", *map(self.make, group.controls), sheet="controls")

        def fold() -> None:
            opening = "open" not in heading.css_classes
            if opening and len(layout) == 1:
                layout.append(box("inside", *map(self.make, group.controls), sheet="controls"))
                if self._frame:
                    self.show(self._frame)
            flag(heading, "open", opening)
            reveal(layout[1], opening)

        heading = button("heading", group.title, fold)
        layout = box(f"group {'leading' * group.leading}", heading, sheet="controls")
        if group.open:
            fold()
        return layout

    def make(self, control: Control, compact: bool = False) -> Any:
        """A `compact` choice is always a menu, and has no label."""
        classes = f"for-{control.name}"
        match control:
            case Number():
                return self._slider(control, classes)
            case Several():
                return self._several(control, classes)
            case Setting():
                return self._setting(control, classes, compact)
            case Button() | Experiment():
                return self._button(control, classes)
            case Upload():
                return self._upload(control, classes)
            case Player():
                return _player(control, classes)
            case Remark():
                remark = text(f"remark {classes}")
                self._followers.append(
                    lambda frame: update(remark, object=typeset(frame.texts[control.name]))
                )
                return remark

    def tabs(self, choice: Any) -> Any:
        segments = _segments(choice, f"tabs for-{choice.name}") if isinstance(choice, Choice) else None
        return self.make(choice) if segments is None else self._bound(segments, choice)

    def _watch(self, widget: Any, changed: Callable[[Any], None]) -> None:
        """Call `changed` with the event when the visitor changes a widget, but not when a frame does."""
        widget.param.watch(lambda event: None if self._showing else changed(event), "value")

    def _slider(self, setting: Number, classes: str) -> GatedSlider:
        name = setting.name
        declared = {
            "name": name,
            "label": typeset(setting.label),
            "help": setting.help,
            "words": list(setting.words),
        }
        widget = GatedSlider(setting=declared, shown={}, **styled("slider", f"number {classes}"))

        def follow(frame: Frame) -> None:
            slider, value = frame.sliders[name], frame.values[name]
            stops = [round(slider.position(stop) or 0, 3) for stop in slider.stops]
            position = slider.position(value)
            shown = {
                "text": setting.text(value),
                "position": position and round(position, 4),
                "stops": stops,
                "top": slider.top,
                "unused": name in frame.unused,
            }
            update(widget, shown=shown)

        self._followers.append(follow)
        return widget

    def _setting(self, setting: Setting, classes: str, compact: bool) -> Any:
        widget: Any
        if isinstance(setting, Flag):
            widget = pn.widgets.Checkbox(label=setting.label, **styled("widgets", f"flag {classes}"))
        elif not isinstance(setting, Choice):
            widget = pn.widgets.TextInput(
                label=setting.label, max_length=MAX_TEXT + 1, **styled("widgets", f"field {classes}")
            )
        elif not compact and len(setting.options) <= 3 and len("".join(setting.options.values())) <= 28:
            widget = _segments(setting, classes)
        else:
            widget = _select(setting, f"{classes} {'compact' * compact}")
        return self._bound(widget, setting)

    def _bound(self, widget: Any, setting: Setting) -> Any:
        name, free = setting.name, isinstance(widget, pn.widgets.TextInput)
        widget.tags = [{"help": setting.help}]
        self._watch(widget, lambda event: self._post("type", name=name, text=str(event.new)))

        def follow(frame: Frame) -> None:
            update(widget, disabled=name in frame.unused)
            if not free:
                update(widget, value=frame.values[name])
            elif name not in self._session.messages:  # refused text stays, to be corrected
                update(widget, value=setting.text(frame.values[name]))

        self._followers.append(follow)
        return widget

    def _several(self, setting: Several, classes: str) -> pn.Column:
        options = {label: option for option, label in setting.options.items()}
        if len(options) < len(setting.options):
            options = {f"{label} ({option})": option for option, label in setting.options.items()}
        widget = pn.widgets.CheckBoxGroup(options=options, **styled("widgets", classes))

        def toggle(event: Any) -> None:
            for option in set(event.old) ^ set(event.new):
                self._post("toggle", name=setting.name, option=option)

        self._watch(widget, toggle)
        self._followers.append(lambda frame: update(widget, value=list(frame.values[setting.name])))
        return box("several", text("", f"<b>{typeset(setting.label)}</b>"), widget, sheet="controls")

    def _button(self, control: Button | Experiment, classes: str) -> pn.widgets.Button:
        name, kind = control.name, "press" if isinstance(control, Button) else "simulate"
        widget = button(f"action {classes}", control.label, partial(self._post, kind, name=name))

        def follow(frame: Frame) -> None:
            update(widget, disabled=name in frame.unused)
            if name in frame.texts:
                update(widget, styles={"--estimate": f'"{frame.texts[name]}"'})

        self._followers.append(follow)
        return widget

    def _upload(self, upload: Upload, classes: str) -> pn.Column:
        name, session = upload.name, self._session
        chooser = pn.widgets.Button(label="Choose a file", **styled("widgets", f"action {classes}"))
        # A browser opens its file chooser only in answer to a click, so this cannot go by way of the server.
        chooser.js_on_click(args={"detail": {"kind": "file", "name": name}, "figure": None}, code=REPORT)
        report, menus = text(f"remark preview {name}-preview"), box("menus", sheet="controls")
        built: object = None  # what the menus are for; they stay while it does, so that typing is not lost

        def follow(frame: Frame) -> None:
            nonlocal built
            arriving, file = session.arriving.get(name), session.files.get(name)
            if arriving is None:
                progress = ""
            else:
                progress = (
                    "reading"
                    if arriving.received == arriving.size
                    else f"{arriving.received / arriving.size:.0%}"
                )
            update(chooser, styles={"--estimate": f'"{progress}"'})
            if file is not None:
                update(report, object=_preview_html(file.name, file.preview))
                if built != (file, file.preview.menus):
                    built = file, file.preview.menus
                    arrange(menus, [self._file_menu(name, each, file.chosen) for each in file.preview.menus])

        self._followers.append(follow)
        label = text("", f'<span title="{escape(upload.help)}">{typeset(upload.label)}</span>')
        example = partial(self._post, "example", name=name)
        offers = [button(f"action example-{name}", "Try an example", example)] if upload.example else []
        parts = label, chooser, *offers, report, menus, self.make(upload.switch)
        return box(f"upload drop-{name}", *parts, sheet="controls")

    def _file_menu(self, name: str, choice: Setting, chosen: Values) -> Any:
        """A menu of a file, or a field for a number that its fit needs."""
        widget: Any
        if isinstance(choice, Choice):
            widget = _select(choice, f"for-{choice.name}")
        else:
            classes = styled("widgets", f"field for-{name}_{choice.name}")
            widget = pn.widgets.TextInput(label=choice.label, max_length=40, **classes)
        widget.value = chosen.get(choice.name, choice.default or "")
        self._watch(widget, lambda event: self._post("choose", name=name, menu=choice.name, answer=event.new))
        return widget


def _player(player: Player, classes: str) -> pn.Column:
    """The page's script moves the slider, so these buttons report to it."""
    buttons = []
    for label, restart in ("Play", False), ("Restart", True):
        buttons.append(pn.widgets.Button(label=label, **styled("widgets", label.lower())))
        detail = {"kind": "play", "name": player.moves, "restart": restart}
        buttons[-1].js_on_click(args={"detail": detail, "figure": None}, code=REPORT)
    return box(f"player {classes}", *buttons, sheet="controls")


def _options(choice: Choice) -> dict[str, str]:
    return {label: option for option, label in choice.options.items()}


def _segments(choice: Choice, classes: str) -> pn.widgets.RadioButtonGroup:
    return pn.widgets.RadioButtonGroup(options=_options(choice), **styled("widgets", f"segments {classes}"))


def _select(choice: Choice, classes: str) -> pn.widgets.Select:
    return pn.widgets.Select(
        label=choice.label, options=_options(choice), **styled("widgets", f"choice {classes}")
    )


def _preview_html(name: str, preview: Preview) -> str:
    header, *rows = preview.rows or [[]]
    lines = ["".join(f"<th>{escape(cell)}</th>" for cell in header)]
    lines += ["".join(f"<td>{escape(cell)}</td>" for cell in row) for row in rows]
    table = "".join(f"<tr>{line}</tr>" for line in lines)
    return f"<b>{escape(name)}</b><table>{table}</table><p>{escape(preview.sentence)}</p>"
