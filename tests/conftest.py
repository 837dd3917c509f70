import gc
import os

import hypothesis
import pytest

from browser import Server, Visitor, find_chromium

hypothesis.settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
hypothesis.settings.load_profile("seeded")

gc.set_threshold(100_000, 20, 20)  # Bokeh's and Numba's many objects would take a tenth of the time

# Points that appear by themselves would change a page under its test. test_following.py turns them on.
os.environ["PHASESCOPE_FOLLOW_SECONDS"] = "0"


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    """An empty result store, so that no test reads or writes the user's own."""
    folder = tmp_path / "cache"
    monkeypatch.setenv("PHASESCOPE_CACHE", str(folder))
    return folder


@pytest.fixture(scope="session")
def chromium():
    path = find_chromium()
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost"
        yield playwright.chromium.launch(executable_path=path, args=[offline])


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("server")) as running:
        yield running


@pytest.fixture
def visit(chromium, server):
    """Open a link in a new browser profile. Script errors and requests to other hosts fail the test."""
    visitors = []

    def open_link(link="", *, url=server.url, **options):
        visitors.append(Visitor(chromium, url, **options))
        return visitors[-1].open(link)

    yield open_link
    for visitor in visitors:
        visitor.close()
    assert [fault for visitor in visitors for fault in visitor.faults] == []
