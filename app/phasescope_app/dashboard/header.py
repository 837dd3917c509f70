"""The bar along the top of the page, and the sheets that open over it."""

from collections.abc import Callable
from functools import partial
from html import escape
from typing import Any

import panel as pn

from phasescope_app.dashboard.components import arrange, box, button, flag, menu, reveal, text, update
from phasescope_app.dashboard.controls import Controls, Post
from phasescope_app.dashboard.frames import Frame
from phasescope_app.dashboard.session import Session
from phasescope_app.templates import web_file


class Sheet:
    """A panel over the page, for the equations, for code and for choosing what to present."""

    def __init__(self) -> None:
        self.layout = reveal(box("backdrop"), False)

    def open(self, *contents: Any) -> None:
        self.layout.objects = [box("sheet", button("close", "Close", self.close), *contents)]
        reveal(self.layout, True)

    def close(self) -> None:
        reveal(self.layout, False)

    def show_code(self, code: str, copied: bool) -> None:
        """Browsers give the clipboard only to secure pages, so the code is also shown."""
        heading = "Copied" if copied else "Click the code, and press Ctrl+C to copy it"
        self.open(text("prose code", f"<h2>{heading}</h2><pre>{escape(code)}</pre>"))


class Header:
    """`layout` is what the page shows. `play` starts or pauses a sweep."""

    def __init__(self, session: Session, sheet: Sheet, post: Post, play: Callable[[], None]) -> None:
        self._session, self._sheet, self._post, self._play = session, sheet, post, play
        site = session.site
        self._pages = {
            page: button(f"tab tab-{name}", page.title, partial(post, "page", name=name))
            for name, page in site.pages.items()
        }
        lessons = {name: lesson.title for name, lesson in site.lessons.items()}
        self._present = button("for-present", "", partial(self._flip, "present", True, False))
        self._theme = button("for-theme", "", partial(self._flip, "theme", "dark", "light"))
        self._jobs, self._presenting = box("jobs", sheet="header"), box("presenting", sheet="header")
        self._rows: dict[int, pn.Column] = {}
        self._stage_tools: dict[Controls, list[Any]] = {}
        tools = box(
            "tools",
            menu("lessons", "Lessons", lessons, lambda name: post("lesson", name=name)),
            button("equations", "Equations", self._show_equations),
            self._presenting,
            self._present,
            self._theme,
            sheet="header",
        )
        name = text("name", "<strong>phasescope</strong>")
        self.layout = box("header", name, *self._pages.values(), self._jobs, tools, sheet="header")

    def show(self, frame: Frame, controls: Controls) -> None:
        presenting = frame.values["present"]
        for page, tab in self._pages.items():
            flag(tab, "current", page is frame.page)
        update(self._present, label="Exit" if presenting else "Present")
        update(self._theme, label="Light" if frame.values["theme"] == "dark" else "Dark")
        if presenting:
            arrange(self._presenting, self._tools_for_presenting(controls))
        reveal(self._presenting, presenting)
        self._show_jobs()

    def _flip(self, name: str, one: Any, other: Any) -> None:
        self._post("type", name=name, text=str(other if self._session.state.values[name] == one else one))

    def _show_equations(self) -> None:
        self._sheet.open(text("prose", web_file(f"equations-{self._session.page.name}.html")))

    def _tools_for_presenting(self, controls: Controls) -> list[Any]:
        if controls not in self._stage_tools:
            settings = self._session.state.settings
            lists = box("lists", *(controls.make(settings[name]) for name in ("plots", "controls")))
            self._stage_tools[controls] = [
                button("choose", "Choose", partial(self._sheet.open, lists)),
                controls.make(settings["sweep"], compact=True),
                button("play", "Play", self._play),
            ]
        return self._stage_tools[controls]

    def _show_jobs(self) -> None:
        jobs = self._session.simulations.jobs()
        self._rows = {job.id: self._rows.get(job.id) or self._job_row(job.id) for job in jobs}
        for job in jobs:
            line, cancel = self._rows[job.id]
            bar = f'<progress value="{job.fraction:.4f}"></progress> ' * job.active
            update(line, object=f"{bar}<b>{escape(job.label)}:</b> {escape(job.text)}")
            reveal(cancel, job.active)
        arrange(self._jobs, list(self._rows.values()))

    def _job_row(self, job: int) -> pn.Column:
        cancel = button("cancel", "Cancel", partial(self._post, "cancel", job=job))
        return box("job", text("remark job-text"), cancel, sheet="header")
