import asyncio
import inspect
import os
from concurrent.futures import ThreadPoolExecutor

import pytest


@pytest.hookimpl(tryfirst=True)
def pytest_pyfunc_call(pyfuncitem):
    """Run `async def` tests, in a thread, since Playwright keeps an event loop running in the main one."""
    if not inspect.iscoroutinefunction(test := pyfuncitem.obj):
        return None
    arguments = {name: pyfuncitem.funcargs[name] for name in inspect.signature(test).parameters}
    with ThreadPoolExecutor(1) as pool:
        pool.submit(asyncio.run, test(**arguments)).result()
    return True


@pytest.fixture(scope="session")
def require():
    """Skip a test whose tool is missing, except in CI."""

    def check(available, reason):
        if not available:
            (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)

    return check
