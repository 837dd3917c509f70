"""What an administrator can set."""

import os
import re
import secrets
from dataclasses import dataclass, field
from typing import Any

from phasescope.settings import Number, Refusal, Setting
from phasescope_app.jobs import Limits


@dataclass(frozen=True, kw_only=True)
class _Text(Setting):
    """Text that matches `pattern`, which `limit` puts in words."""

    pattern: str
    limit: str

    def check(self, value: Any) -> str:
        if not isinstance(value, str) or not re.fullmatch(self.pattern, value, re.ASCII):
            raise self.refusal(self.limit, value)
        return value

    def parse(self, text: str) -> str:
        return self.check(text.strip())


PORT = Number(
    name="port",
    label="Port",
    help="The port; 0 takes a free one.",
    default=5006,
    low=0,
    high=65535,
    whole=True,
)
ADDRESS = _Text(
    name="address",
    label="Address",
    help="The address to listen on; 0.0.0.0 lets other computers in.",
    default="127.0.0.1",
    pattern=r"[\w.-]+|[\da-fA-F.]*:[\da-fA-F.]*:[\w:.%]*",
    limit="an IP address or a host name, without a port",
)
PREFIX = _Text(
    name="prefix",
    label="Prefix",
    help="The path to serve under, such as /phasescope.",
    default="",
    pattern=r"/?([\w~-][\w.~-]*(/|$))*",
    limit="a path of letters, digits and . _ ~ -, such as /phasescope",
)
HOSTS = _Text(
    name="hosts",
    label="Hosts",
    help="The server's names in visitors' links, with commas between them; * is any. "
    "Without it, a server on loopback answers to localhost alone, and others to any name.",
    default="",
    pattern=r"((\*|[\w.-]+(:\d+)?)(, *|$))*",
    limit="host names such as lab.example.org, with commas between them",
)
PROCESSES = Number(
    name="processes",
    label="Processes",
    help="Server processes, which share the port and the store. Each has the limits below to itself.",
    default=1,
    low=1,
    high=64,
    whole=True,
)
PAGES = Number(
    name="pages", label="Pages", help="Pages open at once.", default=1000, low=1, high=1e5, whole=True
)
SETTINGS = (PORT, ADDRESS, PREFIX, HOSTS, PROCESSES, PAGES)


def _password() -> str:
    """The password, or "" for none. One that was lost on its way here must not leave the server open."""
    password = os.environ.get("PHASESCOPE_PASSWORD")
    if password is None:
        if os.environ.get("PHASESCOPE_NEEDS_PASSWORD"):
            raise Refusal(
                "PHASESCOPE_PASSWORD did not reach the server; with Compose, put it in the file .env"
            )
        return ""
    if not password.strip():
        raise Refusal("PHASESCOPE_PASSWORD is set but empty; give a password, or unset it for an open server")
    return password.strip()


def _secret() -> str:
    secret = os.environ.get("PHASESCOPE_COOKIE_SECRET") or secrets.token_urlsafe(32)
    if len(secret) < 32:
        raise Refusal("PHASESCOPE_COOKIE_SECRET must have at least 32 characters; try openssl rand -hex 32")
    return secret


@dataclass(frozen=True, kw_only=True)
class Options:
    """The secrets come from the environment, since anyone on the computer can read a command line."""

    port: int = PORT.default
    address: str = ADDRESS.default
    prefix: str = PREFIX.default
    hosts: str = HOSTS.default
    processes: int = PROCESSES.default
    pages: int = PAGES.default
    limits: Limits = field(default_factory=Limits)
    password: str = field(default_factory=_password, repr=False)
    secret: str = field(default_factory=_secret, repr=False)

    def __post_init__(self) -> None:
        for setting in SETTINGS:
            object.__setattr__(self, setting.name, setting.check(getattr(self, setting.name)))
        object.__setattr__(self, "prefix", f"/{self.prefix.strip('/')}".rstrip("/"))

    @property
    def names(self) -> list[str]:
        return self.hosts.lower().replace(",", " ").split()
