"""One visitor: what they do, as events, and what each event does to their pages."""

import base64
import logging
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Any
from urllib.parse import parse_qs

from phasescope.settings import Choice, Refusal
from phasescope_app import caches
from phasescope_app.charts.chart import Chart
from phasescope_app.charts.ticks import figure_text
from phasescope_app.dashboard.frames import Frame, frame_of, views_of
from phasescope_app.dashboard.state import MAX_TEXT, State
from phasescope_app.dashboard.uploads import FITTING, READING, File
from phasescope_app.jobs import Simulations
from phasescope_app.jobs.simulations import DONE
from phasescope_app.page import Button, Experiment, Page, Player, Scene, Upload, Values
from phasescope_app.presenting import following, staged
from phasescope_app.site import Site
from phasescope_app.sliders import Slider

log = logging.getLogger(__name__)

FAULT = "Something went wrong on the server, and it has been logged. Your settings are unchanged."

Event = Mapping[str, Any]
"""Its "kind" names one of a session's `_on_…` methods, and the rest are that method's arguments."""


@dataclass
class Answer:
    """`tips` are hover texts by plot, `downloads` files by name, and `code` is for the clipboard."""

    frame: Frame | None = None
    tips: dict[str, str] = field(default_factory=dict)
    downloads: list[tuple[str, bytes]] = field(default_factory=list)
    code: str = ""
    reading: bool = False  # a file is on its way, or being read


class Session:
    """Each page keeps its own state while another is open. `start` holds the first page's own values.

    `messages` are kept by their subject, such as a setting's name, until that succeeds or they are dismissed.
    The `listeners` are called, from any thread, when there is something new to show.
    """

    def __init__(self, site: Site, page: Page, start: Values | None = None) -> None:
        self.site, self.page = site, page
        self.listeners: list[Callable[..., None]] = []
        self.messages: dict[str, str] = {}
        self.simulations = Simulations(site.queue, site.stored, self.notify)
        self.states = {
            each: State(site, each, start if each is page else None) for each in site.pages.values()
        }
        for state in self.states.values():
            state.changed = self._correct
        self.files: dict[str, File] = {}
        self.arriving: dict[str, File] = {}
        self._uploaded: dict[str, Any] = {}
        self._settled = self.state.values
        self._charts: dict[str, Chart] = {}
        self._answer = Answer()
        self._lock = threading.Lock()
        self._closed = self._had_files = False

    @property
    def state(self) -> State:
        return self.states[self.page]

    @property
    def scene(self) -> Scene:
        scene = self._as_set
        return staged(self.page, scene, self.state.chosen) if scene.present else scene

    @property
    def _as_set(self) -> Scene:
        return Scene(self.state.values, self.simulations.stored, self._uploaded)

    def notify(self, at_once: bool = False) -> None:
        for listener in list(self.listeners):
            listener(at_once)

    def answer(self, events: Sequence[Event], dragging: bool = False, crowded: bool = False) -> Answer:
        """Apply the events, and draw the result. It never raises, since the browser waits for it.

        The server is `crowded` if others wait for their frames.
        """
        with self._lock:
            self._answer = answer = Answer()
            page, values = self.page, self.state.values
            for event in events:
                with self._reporting(str(event.get("name", event.get("kind")))):
                    details = dict(event)
                    getattr(self, f"_on_{details.pop('kind')}")(**details)
            answer.reading = bool(self.arriving)
            if any(event.get("kind") != "hover" for event in events):
                with self._reporting("frame"):
                    answer.frame = self._frame(dragging, crowded)
                if answer.frame is None:
                    self.page, self.states[page].values = page, values
                    with self._reporting("frame"):
                        answer.frame = self._frame(dragging, crowded)
            if self._closed:  # the page closed meanwhile, and one of these events may have started a job
                self.close()
            return answer

    def close(self) -> None:
        self._closed = True
        self.simulations.close()
        for file in (*self.files.values(), *self.arriving.values()):
            file.release()
        # This is called again after a frame that was being drawn meanwhile, which may have cached the files.
        self._had_files |= bool(self._uploaded)
        self._uploaded, self._charts = {}, {}
        if self._had_files:
            caches.clear()

    @contextmanager
    def _reporting(self, subject: str) -> Iterator[None]:
        """A refusal becomes a message. Anything else is a fault, whose details are only for the log."""
        try:
            yield
        except Refusal as refusal:
            self._say(subject, str(refusal))
        except Exception:
            log.exception("Could not answer a visitor on the %s page", self.page.name)
            self._say("fault", FAULT)

    def _say(self, subject: str, message: str) -> None:
        self.messages = dict([*self.messages.items(), (subject, message)][-5:])

    def _correct(self, subjects: Any) -> None:
        self.messages = {subject: text for subject, text in self.messages.items() if subject not in subjects}

    def _frame(self, dragging: bool, crowded: bool) -> Frame:
        for upload in self.page.controls(Upload):
            switch = upload.switch
            if upload.name not in self._uploaded and (
                self._unpin(self.page, upload) or self.state.values[switch.name]
            ):
                self.state.change({switch.name: switch.default})
                self._say(upload.name, f"A link does not carry files. Choose one under “{upload.label}”.")
        self.simulations.follow(self.page, self.scene, at_rest=not (dragging or crowded))
        scene = self.scene
        if not dragging:
            self._settled = dict(scene.values)
        draft = any(scene.values[name] != self._settled.get(name) for name in self.page.costly_in(scene))
        link = None if dragging else self.state.link()
        older = self._charts if draft and crowded else {}
        frame = frame_of(self.page, replace(scene, draft=draft), self.simulations, link, older)
        self._charts = frame.charts
        return frame

    def _control(self, kind: type, name: str) -> Any:
        return {control.name: control for control in self.page.controls(kind)}[name]

    # Settings

    def _on_refresh(self) -> None:
        """Nothing changes; the frame that follows shows what is new."""

    def _on_dismiss(self) -> None:
        self.messages = {}

    def _on_link(self, text: str, token: str = "") -> None:
        """`token` is the same after a reload, which so finds the jobs that were under way."""
        self.page = self.site.pages.get(parse_qs(text).get("page", [""])[-1], self.page)
        self.messages = self.state.follow(text)
        if token:
            self.simulations.resume(token)

    def _on_page(self, name: str) -> None:
        shared = {setting: self.state.values[setting] for setting in ("theme", "present")}
        self.page = self.site.pages[name]
        self.state.change(shared)

    def _on_lesson(self, name: str) -> None:
        self._on_page(self.site.lessons[name].page)
        self.state.change({"lesson": name})

    def _on_turn(self, direction: int) -> None:
        """Go to the next or the previous step of the lesson, if there is one."""
        scene = self.scene
        steps = () if scene.lesson == "none" else self.site.lessons[scene.lesson].steps
        if 1 <= scene.step + direction <= len(steps):
            self.state.change({"step": scene.step + direction})

    def _on_type(self, name: str, text: str) -> None:
        setting = self.state.settings[name]
        value = setting.parse(text)
        length = max(len(text), len(setting.text(value)))
        if length > MAX_TEXT:  # the field may have cut it off, and the link must be able to bring it back
            raise setting.refusal(f"at most {MAX_TEXT:,} characters when written out in full", length)
        choice = isinstance(setting, Choice)
        self.state.change(following(self.page, self._as_set, {name: value}) if choice else {name: value})
        if name == "sweep":
            self._slider(value)  # which says so, if Play will pass over this choice

    def _on_toggle(self, name: str, option: str) -> None:
        """Add or remove one of several. Where there is no room for it, the oldest goes."""
        chosen, setting = self.scene.values[name], self.state.settings[name]
        toggled = [each for each in chosen if each != option] if option in chosen else [*chosen, option]
        self.state.change({name: toggled[-(getattr(setting, "most", None) or len(toggled)) :]})

    def _on_slide(self, name: str, position: float) -> None:
        self.state.change({name: self._slider(name).value(position)})

    def _on_step(self, name: str, direction: int) -> None:
        self.state.change({name: self._slider(name).step(self.state.values[name], direction)})

    def _slider(self, name: str) -> Slider:
        """A presentation's keys must not move a setting that nobody can see."""
        scene = self.scene
        if scene.present and name in self.page.unused(scene):
            raise Refusal(f"These plots do not depend on “{self.page.settings[name].label}”.")
        return self.page.sliders(scene)[name]

    def _on_press(self, name: str) -> None:
        self.state.change(self._control(Button, name).press(self.scene))
        self._correct([name])

    # Plots

    def _on_point(self, name: str, x: float, y: float) -> None:
        self.state.change(self.page.land(self.scene, self.page.view(name), x, y))

    def _on_zoom(self, name: str, window: Sequence[float] | None) -> None:
        setting = self.page.view(name).window
        self.state.change({setting.name: setting.rounded(window)})
        self._correct([name])

    def _on_enlarge(self, name: str) -> None:
        """Enlarge a plot, or put it back among the others."""
        scene = self.scene
        self.state.change({"enlarged": "none" if views_of(self.page, scene)[1] else name})

    def _on_hover(self, name: str, x: float, y: float) -> None:
        view = self.page.view(name)
        try:
            if view.read:
                tip = view.read(self.scene, x, y)
            else:
                chart = view.chart(self.scene)
                tip = f"{chart.x.label}: {figure_text(x)}\n{chart.y.label}: {figure_text(y)}"
        except Refusal as refusal:
            tip = str(refusal)
        self._answer.tips[name] = tip

    def _on_export(self, name: str, form: str) -> None:
        from phasescope_app import export  # Matplotlib loads with the first download

        plot = self.page, self.page.view(name), self.scene
        if form in ("python", "command"):
            self._answer.code = (export.as_python if form == "python" else export.as_command)(*plot)
        else:
            self._answer.downloads.append((f"{name}.{form}", export.download(*plot, form)))
        self._correct([name])

    # Simulations

    def _on_simulate(self, name: str) -> None:
        self.simulations.start(self._control(Experiment, name), self.scene)
        self._correct([name])

    def _on_play(self, name: str) -> None:
        """The browser has begun to move a slider. If that plays a run, the run is needed."""
        for player in self.page.controls(Player):
            experiment = self._control(Experiment, player.experiment)
            if player.moves == name and self.simulations.estimate(experiment, self.scene) != DONE:
                self._on_simulate(experiment.name)

    def _on_cancel(self, job: int) -> None:
        self.simulations.cancel(job)

    # Files

    def receive(self, name: str, file: str, size: int, offset: int, chunk: str) -> bool:
        """Take one chunk of a file, in base 64, and tell whether the next is wanted. This is quick."""
        with self._reporting(name):
            upload = self._control(Upload, name)
            if offset == 0:
                self._drop(self.arriving, name)
                self.arriving[name] = File(file, size)
            arriving = self.arriving[name]
            arriving.add(offset, base64.b64decode(chunk))
            if arriving.received == arriving.size:
                self._submit(upload, arriving)
            return arriving.received < arriving.size
        self._drop(self.arriving, name)
        return False

    def _on_choose(self, name: str, menu: str, answer: str) -> None:
        """Read a file again, with another answer in one of its menus."""
        file = self.files[name]
        choice = {each.name: each for each in file.preview.menus}[menu]
        answer = choice.check(answer) if isinstance(choice, Choice) else answer.strip()
        file.chosen = {**file.chosen, menu: answer}
        self.arriving.setdefault(name, file)
        self._submit(self._control(Upload, name), file)

    def _on_example(self, name: str) -> None:
        """Take an upload's example as if the visitor had chosen it."""
        upload = self._control(Upload, name)
        content = upload.example.content
        self._drop(self.arriving, name)
        self.arriving[name] = file = File(upload.example.name, len(content))
        file.add(0, content)
        file.chosen = upload.example.choices
        self._submit(upload, file)

    def _submit(self, upload: Upload, file: File) -> None:
        (FITTING if upload.fit else READING).start(self._read, self.page, upload, file, file.chosen)

    def _read(self, page: Page, upload: Upload, file: File, chosen: Values) -> None:
        """In the reading thread. Until a file gives something to draw, the last one stays in use.

        A fit does not stay, as it would be taken for that of the new file or answers.
        """
        name, uploaded = upload.name, None
        wanted = file in (self.arriving.get(name), self.files.get(name)) and chosen is file.chosen
        if self._closed or not wanted:
            return
        with self._reporting(name):
            uploaded = file.read(upload, chosen)
            with self._lock:
                replaced, self._uploaded = name in self._uploaded, {**self._uploaded, name: uploaded}
                self.states[page].change({upload.switch.name: True})
                self._correct([name])
                if self._unpin(page, upload):
                    self._say(
                        name, "The new data replace the last, so the curves pinned from those are gone."
                    )
                if replaced:
                    caches.clear()
        if upload.fit and uploaded is None and file.preview.sentence:
            with self._lock:
                self.states[page].change({upload.switch.name: False})
                self._uploaded = {other: each for other, each in self._uploaded.items() if other != name}
                caches.clear()
        if file.preview.sentence and self.files.get(name) is not file:
            self._drop(self.files, name)
            self.files[name] = file
        if self.arriving.get(name) is file and chosen is file.chosen:
            self._drop(self.arriving, name)
        if self._closed:
            self.close()
        self.notify()

    def _drop(self, files: dict[str, File], name: str) -> None:
        file = files.pop(name, None)
        if file is not None and file not in (self.files.get(name), self.arriving.get(name)):
            file.release()

    def _unpin(self, page: Page, upload: Upload) -> bool:
        """Remove the pins that were drawn from an upload's file, and tell whether there were any."""
        state, name = self.states[page], page.pins.name
        pins = state.values[name]
        kept = tuple(pin for pin in pins if not dict(pin).get(upload.switch.name))
        if kept != pins:
            state.change({name: kept})
        return kept != pins
