"""The Panel server.

Panel is imported only once the port is open, so a browser that comes early waits instead of failing.
"""

from phasescope_app.server.launch import check, serve
from phasescope_app.server.options import Options

__all__ = ["Options", "check", "serve"]
