"""The optional password: Panel's basic authentication, with a login page that loads nothing."""

import asyncio
import hmac
import logging
import re
from typing import Any

from panel.auth import BasicLoginHandler

from phasescope_app.server.handlers import Plain
from phasescope_app.server.options import Options
from phasescope_app.templates import TEMPLATES

log = logging.getLogger(__name__)

_PENALTY_SECONDS = 0.25


def signing_key(options: Options, purpose: str) -> bytes:
    """It depends on the password, so that changing the password signs everybody out."""
    return hmac.digest(options.secret.encode(), f"{purpose} {options.password}".encode(), "sha256")


class Login(Plain, BasicLoginHandler):
    def initialize(self, turn: asyncio.Lock) -> None:
        self._turn = turn

    def get(self, wrong: bool = False) -> None:
        self.set_header("Cache-Control", "no-store")
        page = TEMPLATES.get_template("login.html")
        self.write(page.render(title="Password", wrong=wrong, destination=self._destination()))

    async def post(self) -> None:
        options: Options = self.settings["options"]
        async with self._turn:  # one guess at a time, and four wrong ones a second
            if not hmac.compare_digest(
                self.get_body_argument("password", "").encode(), options.password.encode()
            ):
                log.warning("A wrong password came from %s", self.request.remote_ip)
                await asyncio.sleep(_PENALTY_SECONDS)
                self.set_status(403)
                return self.get(wrong=True)
        self.set_current_user("visitor")
        self.redirect(self._destination(), status=303)

    def _destination(self) -> str:
        """The page that the visitor asked for, if it is one of this server's."""
        prefix, wanted = self.settings["options"].prefix, self.get_query_argument("next", "")
        return (
            wanted if re.fullmatch(re.escape(prefix) + r"/\w*(\?[!-~]*)?", wanted, re.ASCII) else prefix + "/"
        )

    def set_cookie(self, *arguments: Any, **attributes: Any) -> None:
        """Keep the cookies from the other services of the host."""
        super().set_cookie(*arguments, **attributes | {"path": self.settings["options"].prefix + "/"})
