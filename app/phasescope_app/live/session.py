"""One open page: the events that the browser sends, and what each of them does.

A request is `{"events": [...], "draft": bool}`, and its answer is a frame (see `frames`). The
browser keeps one request in flight and merges what happens meanwhile, so the latest value always wins.
"""

import base64
import logging
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import orjson

from phasescope_app.live.frames import Framer
from phasescope_app.live.simulating import Simulations
from phasescope_app.live.state import new_state
from phasescope_app.page import Button, Experiment, Page, Scene, Upload
from phasescope_app.site import Site
from phasescope_app.sliders import sliders

log = logging.getLogger(__name__)

FAULT = "Something went wrong on the server, and it has been logged. Your settings are unchanged."
_MAX_MESSAGES = 5


class Session:
    """`notify` asks the browser to send a request, because there is something new to show."""

    def __init__(self, site: Site, page: Page, notify: Callable[[], None] = lambda: None) -> None:
        self.site = site
        self.page = page
        self.state = new_state(site, page)
        self.simulations = Simulations(site.queue, site.stored, notify)
        self._files: dict[str, Any] = {}
        self._framer = Framer(page, self.state, self.simulations)
        self._settled = self.state.values()
        self._messages: list[str] = []
        self._reply: dict[str, Any] = {}

    @property
    def scene(self) -> Scene:
        return Scene(self.state.values(), self.simulations.stored, self._files)

    def answer(self, request: str) -> str:
        """The frame for a request, as JSON. It never raises, since the browser waits for it."""
        self._reply = {}
        before = self.state.values()
        try:
            asked = orjson.loads(request)
            kinds = {event["kind"] for event in asked["events"]}
            if kinds - {"hover", "refresh"}:
                self._messages = []
            for event in asked["events"]:
                self._handle(**event)
            if kinds != {"hover"}:
                self._reply |= self._frame(bool(asked["draft"]))
        except Exception:
            log.exception("could not answer a request on the %s page", self.page.name)
            self._messages = [FAULT]
            self.state.param.update(before)
            self._framer.forget()
        self._reply["messages"] = self._messages[:_MAX_MESSAGES]
        return orjson.dumps(self._reply, option=orjson.OPT_SERIALIZE_NUMPY).decode()

    def _handle(self, kind: str, **details: Any) -> None:
        try:
            getattr(self, f"_on_{kind}")(**details)
        except ValueError as error:
            self._messages.append(str(error))

    def _frame(self, dragging: bool) -> dict[str, Any]:
        for upload in self.page.controls(Upload):
            switch = upload.switch
            if upload.name not in self._files and (self._unpin(upload) or self.state.values()[switch.name]):
                self.state.change({switch.name: switch.default})
                self._messages.append(f"A link does not carry files. Choose one under “{upload.label}”.")
        scene = self.scene
        if not dragging:
            self._settled = dict(scene.values)
        draft = any(scene.values[name] != self._settled[name] for name in self.page.costly)
        return self._framer.frame(replace(scene, draft=draft), dragging)

    def _unpin(self, upload: Upload) -> bool:
        """Remove the pins that were drawn from an upload's file, and tell whether there were any."""
        name = self.page.pins.name
        pins = self.state.values()[name]
        kept = tuple(pin for pin in pins if not dict(pin).get(upload.switch.name))
        if kept != pins:
            self.state.change({name: kept})
        return kept != pins

    def _control(self, kind: type, name: str) -> Any:
        return {control.name: control for control in self.page.controls(kind)}[name]

    def _on_refresh(self) -> None:
        """Nothing changes; the frame that follows shows what is new."""

    def _on_dismiss(self) -> None:
        """Like any action, it clears the messages."""

    def _on_link(self, text: str) -> None:
        self._messages += self.state.follow(text)

    def _on_type(self, name: str, text: str) -> None:
        self.state.change({name: self.state.settings[name].parse(text)})

    def _on_toggle(self, name: str, option: str) -> None:
        """Add or remove one of several. Where there is no room for it, the oldest goes."""
        chosen, setting = self.state.values()[name], self.state.settings[name]
        toggled = [each for each in chosen if each != option] if option in chosen else [*chosen, option]
        self.state.change({name: toggled[-(getattr(setting, "most", None) or len(toggled)) :]})

    def _on_slide(self, name: str, position: float) -> None:
        self.state.change({name: sliders(self.page, self.scene)[name].value(position)})

    def _on_step(self, name: str, direction: int) -> None:
        scene = self.scene
        self.state.change({name: sliders(self.page, scene)[name].step(scene.values[name], direction)})

    def _on_turn(self, direction: int) -> None:
        """Go to the next or the previous step of the lesson, if there is one."""
        scene = self.scene
        if scene.lesson != "none" and 1 <= scene.step + direction <= len(
            self.site.lessons[scene.lesson].steps
        ):
            self.state.change({"step": scene.step + direction})

    def _on_point(self, name: str, x: float, y: float) -> None:
        landing = sliders(self.page, self.scene)
        moved = zip(self.page.view(name).moves, (x, y), strict=False)
        self.state.change({setting: landing[setting].land(value) for setting, value in moved})

    def _on_hover(self, name: str, x: float, y: float) -> None:
        read = self.page.view(name).read
        try:
            self._reply["tip"] = read(self.scene, x, y) if read else ""
        except ValueError:
            self._reply["tip"] = ""

    def _on_press(self, name: str) -> None:
        self.state.change(self._control(Button, name).press(self.scene))

    def _on_simulate(self, name: str) -> None:
        self.simulations.start(self._control(Experiment, name), self.scene)

    def _on_cancel(self) -> None:
        self.simulations.cancel()

    def _on_upload(self, name: str, content: str) -> None:
        upload = self._control(Upload, name)
        self._files = {**self._files, name: upload.read(base64.b64decode(content))}
        self.state.change({upload.switch.name: True})
        if self._unpin(upload):
            self._messages.append("The new file replaces the last one, so its pinned curves are gone.")

    def _on_download(self, name: str, form: str) -> None:
        from phasescope_app.export import download  # Matplotlib loads with the first download

        content = download(self.page, self.page.view(name), self.scene, form)
        self._reply["download"] = {"name": f"{name}.{form}", "content": base64.b64encode(content).decode()}

    def _on_copy(self, name: str, form: str) -> None:
        from phasescope_app.export import as_command, as_python

        write = {"python": as_python, "command": as_command}[form]
        self._reply["copy"] = write(self.page, self.page.view(name), self.scene)
