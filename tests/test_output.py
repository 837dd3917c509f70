import errno
import os
import stat
import subprocess
import sys

import pytest

from phasescope.output import check_output, whole_file
from phasescope.settings import Refusal

posix = pytest.mark.skipif(os.name != "posix", reason="needs links, modes and /dev")


def write(path, fault=None, **options):
    with whole_file(path, **options) as file:
        file.write(b"new")
        if fault:
            raise fault


@pytest.fixture
def old(tmp_path):
    path = tmp_path / "keep.csv"
    path.write_bytes(b"old")
    return path


@pytest.mark.parametrize("fault", [KeyboardInterrupt(), OSError(errno.ENOSPC, "No space left on device")])
def test_a_fault_leaves_the_old_file_and_nothing_else(old, fault):
    for path in old, old.with_name("fresh.csv"):
        with pytest.raises(type(fault)) as caught:
            write(path, fault)
        assert getattr(caught.value, "filename", str(path)) == str(path)
    assert (list(old.parent.iterdir()), old.read_bytes()) == ([old], b"old")


@posix
def test_a_link_is_followed_and_the_mode_is_kept(old):
    old.chmod(0o600)
    link = old.with_name("link.csv")
    link.symlink_to(old.name)
    write(link)
    assert (link.is_symlink(), old.read_bytes(), stat.S_IMODE(old.stat().st_mode)) == (True, b"new", 0o600)


def test_a_read_only_file_is_not_replaced(old, monkeypatch):
    monkeypatch.setattr(os, "access", lambda path, mode: path != old)  # root may write to any real file
    with pytest.raises(PermissionError):
        write(old)
    with pytest.raises(Refusal, match="permission denied"):
        check_output(old)
    assert old.read_bytes() == b"old"


@posix
def test_an_input_is_refused_under_any_name(old):
    old.with_name("soft.csv").symlink_to(old)
    old.with_name("hard.csv").hardlink_to(old)
    for name in "keep.csv", "soft.csv", "hard.csv":
        for attempt in write, check_output:
            with pytest.raises(Refusal, match="it is the input"):
                attempt(old.with_name(name), inputs=[old])
    assert old.read_bytes() == b"old"


@posix
def test_standard_output_is_written_in_place(old):
    script = (
        "from phasescope.output import whole_file\nwith whole_file('/dev/stdout') as file: file.write(b'new')"
    )
    assert subprocess.check_output([sys.executable, "-c", script]) == b"new"
    with old.open("ab") as log:
        subprocess.run([sys.executable, "-c", script], stdout=log, check=True)
    assert old.read_bytes() == b"oldnew"


def test_a_bad_place_is_refused_beforehand(tmp_path):
    with pytest.raises(Refusal, match="it is a folder"):
        check_output(tmp_path)
    with pytest.raises(Refusal, match="there is no folder"):
        check_output(tmp_path / "missing" / "a.csv")
