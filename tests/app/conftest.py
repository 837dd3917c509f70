import os
import shutil

import pytest
from browser import Server, Visitor


@pytest.fixture(scope="session")
def chromium():
    path = os.environ.get("CHROMIUM") or next(
        filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
    )
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("Chromium is not on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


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
