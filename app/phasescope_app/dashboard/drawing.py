"""The threads that answer all the visitors of a process, and the order in which they do."""

import threading
import time
from collections.abc import Callable

from phasescope_app.dashboard.threads import Threads

DRAWING = Threads(max_workers=3, thread_name_prefix="frames")
"""The kernels release the GIL, so frames are drawn side by side while the event loop stays free."""

_DRAG_SECONDS = 1.0
_CROWD = 4

_lock = threading.Lock()
_due: dict[Callable[[], None], float] = {}


def schedule(draw: Callable[[], None], dragging: bool) -> None:
    """Call `draw` in a thread. On a busy server, a drag's frames yield to those that will stay in view."""
    with _lock:
        _due[draw] = time.monotonic() + _DRAG_SECONDS * dragging
    DRAWING.start(_draw_next)


def hurry(draw: Callable[[], None]) -> None:
    """End the yielding of a `draw` that is still waiting."""
    with _lock:
        if draw in _due:
            _due[draw] = min(_due[draw], time.monotonic())


def crowded() -> bool:
    """Whether several visitors are waiting for a thread."""
    return len(_due) >= _CROWD


def _draw_next() -> None:
    with _lock:
        draw = min(_due, key=_due.__getitem__)
        del _due[draw]
    draw()
