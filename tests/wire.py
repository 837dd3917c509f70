"""A visitor without a browser: it fetches a page, opens its websocket and speaks the page's protocol."""

import asyncio
import base64
import html
import json
import re
import time
from contextlib import closing
from http.client import HTTPConnection
from urllib.parse import urlsplit

import orjson
from tornado.httpclient import AsyncHTTPClient, HTTPRequest
from tornado.websocket import websocket_connect

_PATIENCE = 120
_CHUNK = 2**18


async def token_of(url, headers=None):
    """The session token in a page."""
    response = await AsyncHTTPClient().fetch(url, headers=headers, request_timeout=_PATIENCE)
    return re.search(r'"token":\s*"([^"]+)"', response.body.decode())[1]


async def open_socket(url, token, headers=None):
    address = "ws" + url.removeprefix("http").rstrip("/") + "/ws"
    opening = HTTPRequest(address, headers=headers, connect_timeout=_PATIENCE, request_timeout=_PATIENCE)
    return await websocket_connect(opening, subprotocols=["bokeh", token], max_message_size=10**8)


class Client:
    """It mirrors the document's models, as a browser does. Make one with `await Client.open(url)`."""

    @classmethod
    async def open(cls, url, link="", headers=None, token=""):
        self = cls()
        self._count, self._models, self._told, self.changed = 0, {}, [], []
        self.token = await token_of(url, headers)
        self.socket = await open_socket(url, self.token, headers)
        self.socket.protocol.set_nodelay(True)
        await self._read()
        self._write("PULL-DOC-REQ", {})
        await self._read()
        (self._script,) = self._with_class("script")
        self._event("document_ready")
        await self.ask({"kind": "link", "text": link, "token": token})
        return self

    def close(self):
        self.socket.close()

    async def closed(self):
        """Wait until the server has answered `close`."""
        while await self.socket.read_message() is not None:
            pass

    @property
    def status(self):
        """What the page's script is told: the `link`, the last request `answered`, and so on."""
        return self._models[self._script["data"]["id"]].get("status", {})

    @property
    def message(self):
        return self.text("message") if _shown(self._with_class("messages")[0]) else ""

    @property
    def job(self):
        """The state of the newest job."""
        rows = self._with_class("jobs")[0].get("children", [])
        if not rows:
            return {"running": False, "fraction": 0, "text": ""}
        line, cancel = (self._models[child["id"]] for child in self._models[rows[-1]["id"]]["children"])
        bar = re.search(r'<progress value="(.+?)"', html.unescape(line["text"]))
        text = _plain(line).partition(": ")[2]
        return {"running": _shown(cancel), "fraction": float(bar[1]) if bar else 1, "text": text}

    def text(self, css_class):
        return _plain(self._with_class(css_class)[-1])

    def send(self, *events, draft=False, held=False):
        self._count += 1
        self._tell(count=self._count, events=events, draft=draft, held=held)

    async def answer(self):
        """Wait for the answer to everything sent so far. `changed` holds the models that it changed."""
        self.changed = []
        while self.status.get("answered") != self._count:
            await self._read()
        return self

    async def ask(self, *events, draft=False):
        self.send(*events, draft=draft)
        return await self.answer()

    async def set(self, name, value):
        return await self.ask({"kind": "type", "name": name, "text": str(value)})

    async def simulate(self, name="simulate_point"):
        return await self.ask({"kind": "simulate", "name": name})

    async def wait_for_job(self, until=lambda job: not job["running"]):
        """The job's line of text, once `until` holds."""
        async with asyncio.timeout(_PATIENCE):
            # A job's row may come a message later than the answer to the press that started it.
            while not (self.job["text"] or self.message) or not until(self.job):
                await asyncio.sleep(0.1)
                await self.ask({"kind": "refresh"})
        return self.job["text"]

    async def upload(self, name, content, file="mine.csv"):
        """Send a file in chunks, as far as the server takes it, and wait until it has been read."""
        for offset in range(0, len(content) or 1, _CHUNK):
            chunk = base64.b64encode(content[offset : offset + _CHUNK]).decode()
            self._tell(
                upload={"name": name, "file": file, "size": len(content), "offset": offset, "chunk": chunk}
            )
            while not self._told:
                await self._read()
            if not self._told.pop()["more"]:
                break
        while (await self.ask({"kind": "refresh"})).status["reading"]:
            await asyncio.sleep(0.2)
        return self

    def _with_class(self, name):
        return [model for model in self._models.values() if name in model.get("css_classes", ())]

    def _tell(self, **data):
        self._event("data_event", model={"id": self._script["id"]}, data=data)

    def _event(self, name, **values):
        values = {"type": "map", "entries": list(values.items())}
        event = {"type": "event", "name": name, "values": values}
        self._write(
            "PATCH-DOC", {"events": [{"kind": "MessageSent", "msg_type": "bokeh_event", "msg_data": event}]}
        )

    def _write(self, kind, content):
        for part in {"msgid": str(self._count), "msgtype": kind}, {}, content:
            self.socket.write_message(json.dumps(part))

    async def _part(self):
        async with asyncio.timeout(_PATIENCE):
            part = await self.socket.read_message()
        if part is None:
            raise ConnectionError("the server closed the websocket")
        return part

    async def _read(self):
        """One message: its header, metadata and content, and then two parts for each array."""
        header, _, content = [orjson.loads(await self._part()) for _ in range(3)]
        for _ in range(2 * header.get("num_buffers", 0)):
            await self._part()
        self._decode(content.get("doc", {}).get("roots"))
        for event in content.get("events", ()):
            if event["kind"] == "ModelChanged":
                self._models[event["model"]["id"]][event["attr"]] = self._decode(event["new"])
            elif event["kind"] == "MessageSent":
                self._told.append(self._decode(event["msg_data"]["values"])["data"])
            if "model" in event:
                self.changed.append(self._models[event["model"]["id"]])

    def _decode(self, value):
        """Bokeh's JSON as plain values, with each model in it noted and replaced by a reference."""
        if isinstance(value, list):
            return [self._decode(each) for each in value]
        if not isinstance(value, dict):
            return value
        if value.get("type") == "map":
            return {key: self._decode(each) for key, each in value.get("entries", ())}
        if value.get("type") == "object" and "id" in value:
            attributes = {name: self._decode(each) for name, each in value.get("attributes", {}).items()}
            self._models[value["id"]] = {"id": value["id"], "type": value["name"], **attributes}
            return {"id": value["id"]}
        return value


def _shown(model):
    return model.get("styles", {}).get("display") != "none"


def _plain(pane):
    """Panel escapes a pane's HTML once more for the journey."""
    return html.unescape(re.sub("<[^>]*>", "", html.unescape(pane.get("text", ""))))


def request(url, method="GET", body=None, **headers):
    """One plain request, which follows no redirect. The response's `content` is its body."""
    address = urlsplit(url)
    with closing(HTTPConnection(address.netloc, timeout=_PATIENCE)) as connection:
        path = url.split(address.netloc, 1)[1]
        connection.request(
            method, path, body, {name.replace("_", "-"): text for name, text in headers.items()}
        )
        response = connection.getresponse()
        response.content = response.read()
    return response


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return result
