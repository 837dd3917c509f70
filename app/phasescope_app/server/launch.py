"""Opening the port, and starting and stopping the processes that serve it."""

import asyncio
import errno
import gc
import logging
import multiprocessing
import os
import signal
import socket
import sys
import tempfile
import threading
import time
import webbrowser
from contextlib import suppress
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from typing import NoReturn

from threadpoolctl import threadpool_limits
from tornado.netutil import bind_sockets

from phasescope.simulation.storage.folder import cause
from phasescope.simulation.store import Store
from phasescope_app.jobs import JobQueue
from phasescope_app.server.logs import start_logging
from phasescope_app.server.options import Options
from phasescope_app.site import Site
from phasescope_app.stored import Stored

log = logging.getLogger(__name__)

_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_STOP_SECONDS = 8  # Docker waits for 10


def open_site(options: Options) -> Site:
    """The site, once its lessons have been read and its store has been found writable."""
    from phasescope_app.pages import PAGES

    store = Store()
    site = Site(PAGES, Stored(store), JobQueue(store, options.limits))
    site.lessons  # noqa: B018  (a bad file raises here, and not under a visitor)
    if options.limits.jobs:
        _check_writable(store)
    return site


def _check_writable(store: Store) -> None:
    try:
        store.folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=store.folder).close()
    except OSError as error:
        message = f"cannot store results in {store.folder}: {cause(error)}"
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise RuntimeError(
                f"{message}; set PHASESCOPE_CACHE to another folder, or pass --jobs 0"
            ) from None
        log.warning("%s", message)  # a full disk must not keep the theory from being served


def _listen(options: Options) -> tuple[list[socket.socket], str]:
    """The open sockets, and the link to the front page."""
    try:
        sockets = bind_sockets(options.port, options.address)
    except OSError as error:
        remedy = "--port" if error.errno in (errno.EADDRINUSE, errno.EACCES) else "--address"
        place = f"{options.address} port {options.port}"
        raise RuntimeError(f"cannot listen on {place}: {cause(error)}; choose another {remedy}") from None
    host = "localhost" if options.address in ("0.0.0.0", "::") else options.address
    host = f"[{host}]" if ":" in host else host
    return sockets, f"http://{host}:{sockets[0].getsockname()[1]}{options.prefix}/"


def serve(options: Options, *, show: bool = False) -> None:
    """Serve until SIGTERM or Ctrl-C, which end the process. `show` opens the page in a browser."""
    for number in _SIGNALS:
        signal.signal(number, lambda *_: _exit())
    start_logging()
    sockets, url = _listen(options)
    site = open_site(options)
    print(f"phasescope is at {url}  (Ctrl-C stops it)", flush=True)
    access = "a password is needed" if options.password else "no password is needed"
    log.info("Listening on %s; %s; results are in %s", options.address, access, site.queue.store.folder)
    if show:
        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
    if options.processes == 1:
        _serve_here(site, options, sockets)
    _supervise(options, sockets)


def check(options: Options) -> None:
    """Raise unless a server would work. It leaves every kernel compiled, the trainers' included."""
    site = open_site(options)
    from phasescope_app.server.health import examine, examine_trainers, warm

    warm(site)
    examine(site)
    examine_trainers()


def _exit() -> NoReturn:
    """End now. Python would wait for the threads that draw, and they may be compiling."""
    sys.stdout.flush()
    os._exit(0)


def _serve_here(site: Site, options: Options, sockets: list[socket.socket]) -> NoReturn:
    # Frames are drawn side by side, one core each, so BLAS's own threads would only get in their way.
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
    threadpool_limits(1)
    gc.set_threshold(50_000, 30)  # a new page's many objects would each be walked again and again

    from phasescope_app.server.application import running

    async def run() -> None:
        stopping, loop = asyncio.Event(), asyncio.get_running_loop()
        async with running(site, options, sockets):
            for number in _SIGNALS:
                signal.signal(number, lambda *_: loop.call_soon_threadsafe(stopping.set))
            await stopping.wait()

    asyncio.run(run())
    log.info("Stopped")
    _exit()


def _child(options: Options, sockets: list[socket.socket]) -> None:
    def follow_parent() -> None:
        parent = multiprocessing.parent_process()
        assert parent
        parent.join()
        os.kill(os.getpid(), signal.SIGTERM)

    for number in _SIGNALS:
        signal.signal(number, lambda *_: _exit())
    start_logging()
    threading.Thread(target=follow_parent, daemon=True).start()
    for listener in sockets:
        listener.setblocking(False)
    _serve_here(open_site(options), options, sockets)


def _supervise(options: Options, sockets: list[socket.socket]) -> None:
    """Keep the processes running. They are fresh interpreters, since Numba and BLAS do not survive a fork."""
    children: list[BaseProcess] = []
    for number in _SIGNALS:
        signal.signal(number, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        while True:
            while len(children) < options.processes:
                child = multiprocessing.get_context("spawn").Process(target=_child, args=(options, sockets))
                child.start()
                children.append(child)
            wait([child.sentinel for child in children])
            time.sleep(1)  # so that a process that cannot start does not spin
            for ended in [child for child in children if not child.is_alive()]:
                log.error("Process %s ended with status %s; starting another", ended.pid, ended.exitcode)
                children.remove(ended)
    for number in _SIGNALS:
        signal.signal(number, signal.SIG_IGN)
    deadline = time.monotonic() + _STOP_SECONDS
    for each in children:
        each.terminate()
    for each in children:
        each.join(deadline - time.monotonic())
        each.kill()
