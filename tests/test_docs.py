"""The manual's examples run, and its links lead somewhere."""

import os
import re
import runpy
import shlex
import subprocess
import sys
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

from command_line import run
from phasescope_app.cli.serve import serve

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))


def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def run_command(line):
    words = shlex.split(line, comments=True)
    if words[1:2] == ["serve"]:  # it would never end, so only its options are checked
        serve.make_context("serve", [word for word in words[2:] if word not in ("&", "--help")])
    elif {"|", ">", ">>", "&&"} & set(words):
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        subprocess.run(line, shell=True, check=True, env={**os.environ, "PATH": path}, timeout=300)
    else:
        run(shlex.join(words[1:]))


@each_page
def test_examples_run_from_top_to_bottom(page, tmp_path, monkeypatch):
    (tmp_path / "empty").mkdir()
    monkeypatch.chdir(tmp_path / "empty")
    namespace = {"__name__": "__main__"}
    for token in tokens(page):
        if token.type == "fence" and token.info == "python":
            # The empty lines make a traceback point at the page's own line.
            exec(compile("\n" * (token.map[0] + 1) + token.content, str(page), "exec"), namespace)
        elif token.type == "fence" and token.info == "sh":
            for line in token.content.replace("\\\n", " ").splitlines():
                if line.split()[:1] == ["phasescope"]:
                    run_command(line)


def anchors(page):
    """The fragments that GitHub gives to a page's headings."""
    found = tokens(page)
    headings = (found[at + 1].content for at, token in enumerate(found) if token.type == "heading_open")
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@each_page
def test_relative_links_lead_somewhere(page):
    inline = (child for token in tokens(page) for child in token.children or ())
    broken = []
    for link in filter(None, (child.attrs.get("href") or child.attrs.get("src") for child in inline)):
        parts = urlsplit(link)
        target = page.parent / unquote(parts.path) if parts.path else page
        if parts.scheme:
            continue
        checks_anchor = parts.fragment and target.suffix == ".md"
        if not target.exists() or (checks_anchor and unquote(parts.fragment) not in anchors(target)):
            broken.append(link)
    assert broken == []


def test_the_reference_is_that_of_the_docstrings():
    written = runpy.run_path(str(ROOT / "docs/reference.py"))["page"]()
    assert (ROOT / "docs/reference.md").read_text(encoding="utf-8") == written, "run python docs/reference.py"


def test_the_map_of_the_code_names_every_package_and_top_module_and_nothing_else():
    text = (ROOT / "docs/code.md").read_text(encoding="utf-8")
    sources = [*ROOT.glob("solvers/**/*.py"), *ROOT.glob("app/**/*.py"), *ROOT.glob("tests/**/*.py")]
    paths = [path.relative_to(ROOT).as_posix() for path in sources]
    for name in re.findall(r"`([\w/]+(?:\.py|/))`", text):
        assert (ROOT / name).exists() or any(f"/{name}" in f"/{path}" for path in paths), name
    for package in (*ROOT.glob("solvers/*/*/__init__.py"), *ROOT.glob("app/*/*/__init__.py")):
        assert f"`{package.parent.name}/`" in text
    for module in (*ROOT.glob("solvers/*/[!_]*.py"), *ROOT.glob("app/*/[!_]*.py")):
        assert f"`{module.name}`" in text
