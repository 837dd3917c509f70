"""Starting: options, and one clear line for each thing that can be wrong."""

import re
import socket
import subprocess

import pytest

from browser import Server
from phasescope_app.server import Options
from phasescope_app.server.application import host_pattern


def failure(folder, *options, **more):
    server = Server(folder, *options, **more)
    ended = subprocess.run(server.command, env=server.env, capture_output=True, text=True, timeout=120)
    assert ended.returncode
    assert not ended.stdout
    (line,) = ended.stderr.splitlines()
    return line


def test_a_port_in_use(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        line = failure(tmp_path, port=taken.getsockname()[1])
    assert line.endswith("address already in use; choose another --port")


def test_a_bad_lesson(tmp_path):
    (tmp_path / "mine.toml").write_text('title = "Mine"\nquestion = 3')
    assert "lesson mine.toml: question must be text" in failure(tmp_path, "--lessons", str(tmp_path))


def test_a_store_that_cannot_be_written(tmp_path):
    (tmp_path / "cache").touch()
    assert "set PHASESCOPE_CACHE to another folder" in failure(tmp_path)


def test_a_bad_limit_names_its_variable(tmp_path):
    assert "PHASESCOPE_WORKERS: workers must be" in failure(tmp_path, env={"PHASESCOPE_WORKERS": "0"})


def test_a_weak_secret_is_refused_without_being_shown(tmp_path):
    line = failure(tmp_path, env={"PHASESCOPE_COOKIE_SECRET": "hunter2"})
    assert "at least 32 characters" in line
    assert "hunter2" not in line


@pytest.mark.parametrize("typed", ["lab/app", "/lab/app", "/lab/app/", "lab/app/"])
def test_a_prefix_needs_no_particular_slashes(typed):
    assert Options(prefix=typed).prefix == "/lab/app"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("prefix", "/a b"),
        ("prefix", "/../a"),
        ("prefix", "//a"),
        ("address", "0.0.0.0:5006"),
        ("address", ""),
        ("hosts", "http://lab.example.org"),
    ],
)
def test_bad_options_are_named(name, value):
    with pytest.raises(ValueError, match=f"^{name} must be"):
        Options(**{name: value})


@pytest.mark.parametrize(
    ("address", "hosts", "answers"),
    [
        ("127.0.0.1", "", False),
        ("::1", "", False),
        ("127.0.0.1", "a.example, Lab.Example.org:8080", True),
        ("127.0.0.1", "localhost,*", True),
        ("0.0.0.0", "", True),
        ("0.0.0.0", "a.example", False),
    ],
)
def test_which_servers_answer_to_a_lab_name(address, hosts, answers):
    pattern = re.compile(host_pattern(Options(address=address, hosts=hosts), [address]))
    assert bool(pattern.match("lab.example.org")) == answers
    assert pattern.match("192.0.2.7")
