"""The empty plots, kept on disk beside the kernels: HoloViews would take a third of the start."""

import hashlib
import json
import os
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from phasescope.simulation.storage.folder import whole_file

_HERE = Path(__file__).parent


@cache
def kept_canvas(x_log: bool, y_log: bool) -> dict[str, Any]:
    """`canvas`, rendered again only when its source or its libraries have changed."""
    sources = [(_HERE / name).read_bytes() for name in ("canvas.py", "layers.py")]
    recipe = repr((x_log, y_log, version("holoviews"), version("bokeh"), sources))
    folder = Path(os.environ.get("NUMBA_CACHE_DIR") or _HERE / "__pycache__")
    path = folder / f"canvas-{hashlib.sha256(recipe.encode()).hexdigest()[:16]}.json"
    with suppress(OSError, ValueError):
        return json.loads(path.read_bytes())
    from phasescope_app.charts.canvas import canvas

    item = canvas(x_log, y_log)
    with suppress(OSError):  # a read-only install only starts more slowly
        folder.mkdir(parents=True, exist_ok=True)
        with whole_file(path) as file:
            file.write(json.dumps(item).encode())
    return item
