import errno
import subprocess
import sys

import pytest

CALLER = """
from callee import scale
from phasescope.numerics.compilation import on_disk

@on_disk()
def twice(x):
    return scale(x) * 2

print(twice(1), sum(twice.stats.cache_hits.values()))
"""
CALLEE = "from numba import njit\nscale = njit(lambda x: x * {})\n"


def test_a_kernel_is_reused_until_a_kernel_that_it_calls_changes(tmp_path):
    (tmp_path / "caller.py").write_text(CALLER)

    def run(factor):
        (tmp_path / "callee.py").write_text(CALLEE.format(factor))
        return subprocess.check_output([sys.executable, "caller.py"], cwd=tmp_path, text=True).split()

    assert [run(1), run(1), run(10)] == [["2", "0"], ["2", "1"], ["20", "0"]]


KERNEL = """
import numba.core.caching as caching
from phasescope.numerics.compilation import on_disk

def refuse(*arguments):
    raise OSError({error}, "refused")

caching.{method} = refuse

@on_disk()
def twice(x):
    return x * 2

print(twice(21))
"""


@pytest.mark.parametrize(
    ("method", "error"),
    [
        ("_CacheLocator.ensure_cache_path", errno.EROFS),  # no folder is writable
        ("IndexDataCacheFile._open_for_write", errno.ENOSPC),  # the disk is full
    ],
)
def test_a_kernel_runs_where_it_cannot_be_cached(tmp_path, method, error):
    (tmp_path / "kernel.py").write_text(KERNEL.format(method=method, error=error))
    assert subprocess.check_output([sys.executable, "kernel.py"], cwd=tmp_path, text=True) == "42\n"
    assert not list(tmp_path.rglob("*.nbc"))
