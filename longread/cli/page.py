"""`--html`: one self-contained page for checking results against their passages."""

from pathlib import Path

from jinja2 import Environment, PackageLoader

from longread.cli.render import NOT_FOUND, place_of
from longread.errors import LongreadError
from longread.server.jobs import Result

_SIGNATURE = '<meta name="generator" content="longread">'


def check_target(path: Path, sources: list[str]) -> None:
    """Fails before any work is done, and never lets a slip of the hand replace a document."""
    if not path.parent.is_dir():
        raise LongreadError(f"{path}: its folder does not exist")
    if path.is_file() and path.stat().st_size:
        with path.open(errors="replace") as file:
            ours = _SIGNATURE in file.read(500)
        if not ours or any(Path(source).is_file() and path.samefile(source) for source in sources):
            raise LongreadError(f"{path}: exists and is not an earlier report; give --html another name")


def write(path: Path, results: list[Result]) -> None:
    templates = Environment(loader=PackageLoader("longread.cli", ""), autoescape=True, trim_blocks=True)
    page = templates.get_template("page.html").render(results=results, place_of=place_of, not_found=NOT_FOUND)
    path.write_text(page, encoding="utf-8", errors="replace")
