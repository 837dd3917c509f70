"""The server's log: one line for each event, on standard error."""

import logging
import re
import warnings

_TOKEN = re.compile(r"(?<![\w/-])[\w-]{43,}")  # Bokeh quotes session ids and tokens in its errors
_MAX_LINE = 500  # and whole messages, which may hold a visitor's file


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        lines = super().format(record).split("\n")
        return "\n".join(_TOKEN.sub("[token]", line[:_MAX_LINE]) for line in lines)


def start_logging() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(
        _Formatter("%(asctime)s [%(process)d] %(levelname)s %(message)s", "%Y-%m-%d %H:%M:%S")
    )
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    # If these were imported first, they have handlers of their own, which would not hide tokens.
    for library in map(logging.getLogger, ("bokeh", "panel")):
        library.handlers, library.propagate = [], True
    logging.getLogger("phasescope_app").setLevel(logging.INFO)
    # A browser sends a clicked button back whole. Bokeh warns of that, and rightly keeps its own.
    warnings.filterwarnings("ignore", "reference already known")
