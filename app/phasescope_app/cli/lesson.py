"""`phasescope lesson`."""

from pathlib import Path

import click

from phasescope.grids import warn_of_no_effect
from phasescope.output import whole_file
from phasescope.settings import quote
from phasescope_app.cli.options import given_options, lessons_option
from phasescope_app.cli.output import check_writable, progress
from phasescope_app.lessons import Lesson
from phasescope_app.pages import PAGES
from phasescope_app.site import lessons_of

_ENDINGS = (".html", ".ipynb")
_INDEX = "index"


@click.command()
@click.argument("name", required=False)
@click.option(
    "-o",
    "--output",
    "path",
    type=Path,
    metavar="FILE",
    help="An .html or .ipynb file; with --all, a folder. [default NAME.html, or lessons]",
)
@click.option("--all", "site", is_flag=True, help="Write every lesson in both forms, with an index page.")
@click.option(
    "--frames",
    type=click.IntRange(2, 200),
    default=41,
    show_default=True,
    help="The number of positions of each slider, besides the step's own.",
)
@click.option("--list", "listing", is_flag=True, help="List the names, and stop.")
@lessons_option
def lesson(name: str | None, path: Path | None, site: bool, frames: int, listing: bool) -> None:
    """Write a lesson as a page that needs no server and no network, or as a notebook.

    The page has each step's text and plots, and a slider for its main setting. `--all -o FOLDER` writes
    a static site, which takes a minute or two.

    \b
    Examples:
      phasescope lesson --list
      phasescope lesson spectrum -o lesson.html
      phasescope lesson spectrum -o lesson.ipynb
    """
    lessons = lessons_of(PAGES)
    if bool(name) + site + listing != 1:
        raise click.UsageError("give one of a lesson's name, --all and --list")
    if listing:
        if path or given_options("frames"):
            raise click.UsageError("--list takes no --output and no --frames")
        width = max(map(len, lessons))
        return click.echo("\n".join(f"{key:{width}}  {each.title}" for key, each in lessons.items()))
    if not name:
        return _write_site(lessons, (path or Path("lessons")).expanduser(), frames)
    if name.lower() not in lessons:
        raise click.UsageError(f"there is no lesson {quote(name)}; choose from {', '.join(lessons)}")
    path = path or Path(f"{name.lower()}.html")
    if path.suffix.lower() not in _ENDINGS:
        raise click.UsageError(f"--output must end in {' or '.join(_ENDINGS)}; got {path}")
    if path.suffix.lower() == ".ipynb" and given_options("frames"):
        warn_of_no_effect("frames", "a notebook")
    check_writable(path)
    _write(path, _content(lessons[name.lower()], path, frames))


def _write_site(lessons: dict[str, Lesson], folder: Path, frames: int) -> None:
    from phasescope_app.export.lesson_page import index_page

    if _INDEX in lessons:
        raise click.UsageError(f"a lesson named {_INDEX} would replace the site's index; rename its file")
    if folder.is_file() or folder.suffix.lower() in _ENDINGS:
        raise click.UsageError(f"with --all, --output must be a folder; got {folder}")
    folder.mkdir(exist_ok=True)
    index = folder / f"{_INDEX}.html"
    paths = {folder / f"{name}{ending}": each for name, each in lessons.items() for ending in _ENDINGS}
    for path in (*paths, index):
        check_writable(path)
    for path, each in paths.items():
        _write(path, _content(each, path, frames, index.name))
    _write(index, index_page(lessons))


def _content(chosen: Lesson, path: Path, frames: int, index: str = "") -> str:
    from phasescope_app.export.lesson_notebook import lesson_notebook
    from phasescope_app.export.lesson_page import lesson_page

    if path.suffix.lower() == ".ipynb":
        return lesson_notebook(chosen)
    with progress("steps") as report:
        return lesson_page(chosen, frames, index, report)


def _write(path: Path, content: str) -> None:
    with whole_file(path) as file:
        file.write(content.encode())
    click.echo(f"Wrote {path}.")
