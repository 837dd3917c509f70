"""A visitor without a browser: it fetches a page, opens its websocket and speaks the page's protocol."""

import asyncio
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


async def token_of(url, headers=None):
    """The session token in a page."""
    response = await AsyncHTTPClient().fetch(url, headers=headers, request_timeout=_PATIENCE)
    return re.search(r'"token":\s*"([^"]+)"', response.body.decode())[1]


async def open_socket(url, token, headers=None):
    address = "ws" + url.removeprefix("http").rstrip("/") + "/ws"
    opening = HTTPRequest(address, headers=headers, connect_timeout=_PATIENCE, request_timeout=_PATIENCE)
    return await websocket_connect(opening, subprotocols=["bokeh", token], max_message_size=10**8)


class Client:
    """`frame` is the last answer. Make one with `await Client.open(url)`."""

    @classmethod
    async def open(cls, url, link="", headers=None):
        self = cls()
        self._count = 0
        self.token = await token_of(url, headers)
        self.socket = await open_socket(url, self.token, headers)
        self.socket.protocol.set_nodelay(True)
        await self._read()
        self._write("PULL-DOC-REQ", {})
        self._channel = (await self._read())["doc"]["roots"][0]["id"]
        await self.ask({"kind": "link", "text": link})
        return self

    def close(self):
        self.socket.close()

    async def closed(self):
        """Wait until the server has answered `close`."""
        while await self.socket.read_message() is not None:
            pass

    def send(self, *events, draft=False, held=False):
        self._count += 1
        asked = json.dumps({"count": self._count, "events": events, "draft": draft, "held": held})
        change = {"kind": "ModelChanged", "model": {"id": self._channel}, "attr": "request", "new": asked}
        self._write("PATCH-DOC", {"events": [change]})

    async def answer(self):
        """The frame that answers everything sent so far."""
        while True:
            for event in (await self._read()).get("events", ()):
                if event.get("attr") == "frame":
                    count, self.frame = orjson.loads(event["new"])
                    if count == self._count:
                        return self.frame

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
            while not until(self.frame["job"]):
                await asyncio.sleep(0.1)
                await self.ask({"kind": "refresh"})
        return self.frame["job"]["text"]

    def _write(self, kind, content):
        for part in {"msgid": str(self._count), "msgtype": kind}, {}, content:
            self.socket.write_message(json.dumps(part))

    async def _read(self):
        """A message's content, which follows its header and metadata."""
        for _ in range(3):
            part = await asyncio.wait_for(self.socket.read_message(), _PATIENCE)
            if part is None:
                raise ConnectionError("the server closed the websocket")
        return orjson.loads(part)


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
