"""A password reaches the server as it was typed, or the server does not start."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import pytest

from command_line import refusal
from phasescope.settings import Refusal
from phasescope_app.server import Options

COMPOSE = Path(__file__).parents[2] / "compose.yaml"


@pytest.fixture
def under_compose(tmp_path, monkeypatch, require):
    """The options that a server would have in Compose's container, given the text of .env."""
    command = ["docker-compose"] if shutil.which("docker-compose") else ["docker", "compose"]
    found = shutil.which(command[0]) and subprocess.run([*command, "version"], capture_output=True).stdout
    require(found, "Docker Compose is not installed")
    shutil.copy(COMPOSE, tmp_path)

    def options(text, **shell):
        (tmp_path / ".env").write_text(text, encoding="utf-8")
        config = subprocess.check_output(
            [*command, "config", "--format", "json"], cwd=tmp_path, env=os.environ | shell
        )
        for name, value in json.loads(config)["services"]["phasescope"]["environment"].items():
            monkeypatch.setenv(name, value.replace("$$", "$"))  # `config` prints each $ twice
        return Options()

    return options


@pytest.mark.parametrize("password", ["$ecret", "pa$sword", "a$$b #1", "it's größe", "a\\nb=${c}"])
def test_compose_passes_the_password_as_typed(under_compose, password):
    assert under_compose(f"PHASESCOPE_ADDRESS=0.0.0.0\nPHASESCOPE_PASSWORD={password}\n").password == password


def test_compose_without_a_password_is_open(under_compose):
    assert under_compose("PHASESCOPE_ADDRESS=0.0.0.0\n").password == ""


@pytest.mark.parametrize(
    ("text", "shell"), [("PHASESCOPE_PASSWORD=", {}), ("", {"PHASESCOPE_PASSWORD": "x"})]
)
def test_a_password_that_compose_loses_stops_the_start(under_compose, text, shell):
    with pytest.raises(Refusal, match="PHASESCOPE_PASSWORD"):
        under_compose(text, **shell)


@pytest.mark.parametrize("password", ["", " \r"])
def test_an_empty_password_stops_the_start(monkeypatch, password):
    monkeypatch.setenv("PHASESCOPE_PASSWORD", password)
    assert "set but empty" in refusal("serve --check")
