import subprocess
import sys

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
