"""A server inside this process, where its health can be broken and its memory seen."""

import asyncio
import gc
import threading
import weakref
from concurrent.futures import Future
from dataclasses import replace

import pytest
from tornado.netutil import bind_sockets
from tornado.websocket import WebSocketClosedError

import phasescope as ps
from phasescope_app.dashboard.session import Session
from phasescope_app.pages import PAGES
from phasescope_app.server import Options, application, health, launch
from wire import Client, request, wait_until


class Background:
    """A server in a thread."""

    def __init__(self, options):
        site, sockets = launch.open_site(options), bind_sockets(0, "127.0.0.1")
        self.url = f"http://127.0.0.1:{sockets[0].getsockname()[1]}/"
        self._stopping, started = threading.Event(), Future()

        async def run():
            async with application.running(site, options, sockets):
                started.set_result(None)
                await asyncio.to_thread(self._stopping.wait)

        self._thread = threading.Thread(target=asyncio.run, args=(run(),), daemon=True)
        self._thread.start()
        started.result(60)

    def stop(self):
        self._stopping.set()
        self._thread.join()


def status(server):
    response = request(server.url + "health")
    return response.status, response.content.decode().strip()


@pytest.fixture
def running(monkeypatch):
    monkeypatch.setattr(health, "_FRESH_SECONDS", 0)
    server = Background(Options(port=0))
    wait_until(lambda: status(server) != (503, "starting"), 240)
    yield server
    server.stop()


def broken(*arguments, **keywords):
    raise ArithmeticError("a private detail")


async def test_stopping_closes_the_pages_and_the_port(running):
    client = await Client.open(running.url)
    running.stop()
    with pytest.raises((ConnectionError, WebSocketClosedError)):
        await client.ask({"kind": "refresh"})
    with pytest.raises(ConnectionRefusedError):
        status(running)


def test_health_waits_for_the_kernels(monkeypatch):
    compiled = threading.Event()
    monkeypatch.setattr("phasescope_app.server.health.warm", lambda site: compiled.wait(60))
    server = Background(Options(port=0))
    assert status(server) == (503, "starting")
    compiled.set()
    wait_until(lambda: status(server) == (200, "ok"), 240)
    server.stop()


def test_health_follows_the_solvers_and_the_pages(running, monkeypatch):
    solve, error = ps.solve, ps.deep.error
    faults = [
        (ps, "solve", broken),
        (ps, "solve", lambda *given, **named: replace(found := solve(*given, **named), risk=2 * found.risk)),
        (ps.deep, "error", lambda *given, **named: replace(error(*given, **named), error=0.123)),
        (Session, "_frame", broken),
    ]
    for fault in faults:
        with monkeypatch.context() as patch:
            patch.setattr(*fault)
            assert status(running) == (503, "broken")
        assert status(running) == (200, "ok")


def test_a_page_that_cannot_be_built_shows_no_traceback(running, monkeypatch):
    monkeypatch.setattr(Session, "__init__", broken)
    response = request(running.url)
    assert response.status == 500
    assert b"it has been logged" in response.content
    assert b"private detail" not in response.content


def test_every_page_has_one_address(running):
    for page in filter(lambda page: page.path, PAGES.values()):
        assert request(running.url + page.path).status == 200
        assert request(f"{running.url}{page.path}/?a=1").getheader("Location") == f"/{page.path}?a=1"


async def test_a_closed_page_is_freed_with_its_upload(running):
    before = [each for each in gc.get_objects() if type(each) is Session]
    client = await Client.open(running.url)
    await client.upload("spectrum", "\n".join(str(1 / rank) for rank in range(1, 50)).encode())
    assert client.status["link"] == "own_spectrum=true"
    (session,) = [
        weakref.ref(each) for each in gc.get_objects() if type(each) is Session and each not in before
    ]
    upload = weakref.ref(session().scene.files["spectrum"])
    client.close()
    await client.closed()
    wait_until(lambda: gc.collect() is None or session() is None, 10)
    wait_until(lambda: gc.collect() is None or upload() is None, 10)


async def test_the_number_of_open_pages_is_bounded():
    server = Background(Options(port=0, pages=1))
    client = await Client.open(server.url)
    refusal = request(server.url)
    assert refusal.status == 503
    assert b"as many pages open as it allows" in refusal.content
    client.close()
    await client.closed()
    wait_until(lambda: request(server.url).status == 200)
    server.stop()
