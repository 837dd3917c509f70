"""What lies under the header for one page: the controls, the lesson, the line in words and the plots."""

from collections.abc import Collection
from functools import partial
from typing import Any

from phasescope.settings import Setting
from phasescope_app.dashboard.components import (
    adding_models,
    arrange,
    box,
    button,
    flag,
    reveal,
    text,
    update,
)
from phasescope_app.dashboard.controls import Controls, Post
from phasescope_app.dashboard.frames import Frame, step_html
from phasescope_app.dashboard.plots import PlotCard
from phasescope_app.dashboard.session import Session
from phasescope_app.page import Page


class Body:
    """`layout` is what the page shows. Each of its parts is made when it is first needed."""

    def __init__(self, session: Session, page: Page, post: Post) -> None:
        self._page, self._lessons, self._post = page, session.site.lessons, post
        self.controls = Controls(session, post)
        self.cards: dict[str, PlotCard] = {}
        self._staged: dict[str, Any] = {}
        self._groups: dict[str, Any] = {}
        self._lesson: Any = None
        self._tabs = [self.controls.tabs(setting) for setting in page.tabs]
        self._summary, self._grid, self._stage = text("summary"), box("plots"), box("stage", sheet="controls")
        self._side, self._main = box("side"), box("main", *self._tabs, self._summary, self._grid)
        self.layout = box("body", self._side, self._main, self._stage)

    def show(self, frame: Frame, controls: bool) -> None:
        """The `controls` wait while the visitor's later changes do, or they would jump back for a moment."""
        presenting, teaching = frame.values["present"], frame.values["lesson"] != "none"
        self._show_plots(frame)
        if presenting:
            arrange(self._stage, [self._on_stage(name) for name in frame.values["controls"]])
        else:
            self._show_groups(frame)
        reveal(self._side, not presenting)
        for tabs in self._tabs:
            reveal(tabs, not presenting)
        reveal(self._stage, presenting)
        update(self._summary, object=frame.summary)
        reveal(self._summary, not (presenting and teaching))
        if teaching or self._lesson is not None:
            self._show_lesson(frame.values["lesson"], frame.values["step"])
        if controls:
            self.controls.show(frame)

    def lacks_parts_for(self, frame: Frame) -> bool:
        groups = set() if frame.values["present"] else {group.title for group in frame.groups}
        return not (frame.charts.keys() <= self.cards.keys() and groups <= self._groups.keys())

    def _show_groups(self, frame: Frame) -> None:
        shown = {group.title: group for group in frame.groups}
        for title, group in shown.items():
            if title not in self._groups:
                self._groups[title] = self.controls.group(group)
        for title, layout in self._groups.items():
            reveal(layout, title in shown)
        arrange(
            self._side, [self._groups[each.title] for each in self._page.groups if each.title in self._groups]
        )

    def draw(self, frame: Frame, zoomed: Collection[str]) -> None:
        """This must come last: Bokeh paints at once when the layout changes, and fails on new data."""
        for name, card in self.cards.items():
            card.draw(frame, name in zoomed)
        if grown := [card.plot for card in self.cards.values() if card.plot.has_new_renderers]:
            with adding_models(grown[0].figure.document):
                for plot in grown:
                    plot.attach()

    def _show_plots(self, frame: Frame) -> None:
        for name in frame.charts:
            if name not in self.cards:
                self.cards[name] = PlotCard(self._page.view(name), frame, self.controls, self._post)
        for card in self.cards.values():
            card.show(frame)
        arrange(self._grid, [card.layout for card in self.cards.values()])
        flag(self._grid, "many", len(frame.charts) > 2)

    def _on_stage(self, name: str) -> Any:
        if name not in self._staged:
            setting: Setting = self._page.settings[name]
            self._staged[name] = self.controls.make(setting)
        return self._staged[name]

    def _show_lesson(self, name: str, step: int) -> None:
        if self._lesson is None:
            turn, close = partial(self._post, "turn"), partial(self._post, "type", name="lesson", text="none")
            self._back = button("back", "Back", partial(turn, direction=-1))
            self._next = button("next", "Next", partial(turn, direction=1))
            self._step = text("step")
            self._lesson = box(
                "lesson", self._step, box("turns", self._back, self._next, button("", "Close", close))
            )
            self._main.insert(len(self._tabs), self._lesson)
        reveal(self._lesson, name != "none")
        if name != "none":
            lesson = self._lessons[name]
            update(self._step, object=step_html(lesson, step))
            update(self._back, disabled=step == 1)
            update(self._next, disabled=step == len(lesson.steps))
