"""Carry out a Dockerfile without Docker: each stage is a chroot, and its commands run in it word for word.

This machine's /usr and /etc stand in for the base image, so it must be Debian. The base image's version of
Python comes from conda-forge, and lies in /usr/local as it does there. The caller must be root, in a mount
namespace of its own.
"""

import fnmatch
import json
import os
import re
import shlex
import shutil
import subprocess
from pathlib import Path
from string import Template

_NETWORK_SETTINGS = re.compile(r"PIP_.*|.*_proxy", re.IGNORECASE)


def mount(*arguments):
    subprocess.run(["mount", *map(str, arguments)], check=True)


def _command(text):
    return json.loads(text) if text.startswith("[") else ["sh", "-c", text]


class Stage:
    def __init__(self, root, python):
        self.root = root
        self.env = {
            "PATH": "/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin",
            "HOME": "/root",
            "LANG": "C.UTF-8",
        }
        self.user = "0:0"
        self.folder = "/"
        self.volumes, self.entrypoint, self.cmd, self.health = [], [], [], []
        for name in "usr", "proc", "dev", "tmp", "root", "opt":
            (root / name).mkdir(parents=True)
        (root / "tmp").chmod(0o1777)
        for link in Path("/").iterdir():
            if link.is_symlink() and link.resolve().is_relative_to("/usr"):
                (root / link.name).symlink_to(link.readlink())
        subprocess.run(["cp", "-a", "/etc", root], check=True)
        (root / "etc/resolv.conf").unlink(missing_ok=True)
        shutil.copy("/etc/resolv.conf", root / "etc")
        mount("--bind", "-o", "ro", "/usr", root / "usr")
        mount("--bind", "-o", "ro", python, root / "usr/local")
        mount("-t", "proc", "proc", root / "proc")
        mount("-t", "tmpfs", "dev", root / "dev")
        for name in "null", "urandom":
            os.mknod(root / "dev" / name, os.stat(f"/dev/{name}").st_mode, os.stat(f"/dev/{name}").st_rdev)
            (root / "dev" / name).chmod(0o666)
        (root / "dev/shm").mkdir()
        (root / "dev/shm").chmod(0o1777)

    def path(self, inside):
        return self.root / Path(self.folder, inside).relative_to("/")

    def start(self, command, env=None, root=None, **options):
        """Start a command as the stage's user. The process is the command's own, so it gets signals."""
        chroot = [shutil.which("chroot"), f"--userspec={self.user}", root or self.root]
        return subprocess.Popen(
            [*chroot, "env", "-C", self.folder, *command], env=self.env | (env or {}), **options
        )

    def run(self, text):
        network = {name: value for name, value in os.environ.items() if _NETWORK_SETTINGS.fullmatch(name)}
        if self.start(_command(text), network | {"PIP_QUIET": "1"}).wait():
            raise RuntimeError(f"failed: RUN {text}")


def _context(project, folder):
    """A copy of the project, less what .dockerignore leaves out. The last line that matches decides."""
    patterns = (project / ".dockerignore").read_text().split()
    listed = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(listed, cwd=project, text=True).split("\0"):
        places = [name, *map(str, Path(name).parents[:-1])]
        matches = [pattern for pattern in patterns if fnmatch.filter(places, pattern.removeprefix("!"))]
        if (project / name).is_file() and (not matches or matches[-1].startswith("!")):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(project / name, folder / name)
    return folder


def _python(base_image, scratch):
    """A folder with the version of Python that an image such as python:3.14-slim has."""
    version = re.match(r"python:(\d+\.\d+)-", base_image)[1]
    folder = scratch / f"python-{version}"
    if not folder.exists():
        create = ["micromamba", "create", "-q", "-y", "-p", folder, "-c", "conda-forge", f"python={version}"]
        subprocess.run(create, check=True)
    return folder


def build(project, scratch):
    """The stages of the project's Dockerfile, in order. An instruction that is not known is an error."""
    context = _context(project, scratch / "context")
    text = re.sub(r"(?m)^\s*#.*\n", "", (project / "Dockerfile").read_text()).replace("\\\n", "")
    stages = {}
    for line in filter(None, text.splitlines()):
        print(line, flush=True)
        instruction, rest = line.split(maxsplit=1)
        match instruction:
            case "FROM":
                stage = stages[rest.split()[-1]] = Stage(
                    scratch / f"stage-{len(stages)}", _python(rest, scratch)
                )
            case "RUN":
                stage.run(rest)
            case "COPY":
                *sources, target = rest.split()
                origin = context
                if sources[0].startswith("--from="):
                    origin = stages[sources.pop(0).removeprefix("--from=")].root
                for source in (origin / source.lstrip("/") for source in sources):
                    contents = f"{source}/." if source.is_dir() else source
                    subprocess.run(["cp", "-a", contents, stage.path(target)], check=True)
            case "ENV":
                pairs = (pair.split("=", 1) for pair in shlex.split(rest))
                stage.env |= {name: Template(value).substitute(stage.env) for name, value in pairs}
            case "WORKDIR":
                stage.path(rest).mkdir(exist_ok=True)
                stage.folder = rest
            case "USER":
                stage.user = rest
            case "VOLUME":
                stage.volumes = json.loads(rest)
            case "HEALTHCHECK":
                stage.health = _command(rest.split(" CMD ", 1)[1])
            case "ENTRYPOINT":
                stage.entrypoint = _command(rest)
            case "CMD":
                stage.cmd = _command(rest)
            case "EXPOSE":
                pass
            case _:
                raise NotImplementedError(line)
    return list(stages.values())
