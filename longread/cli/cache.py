"""`longread cache`"""

import time
from typing import Annotated

from typer import Argument, Typer

from longread.cli import render
from longread.cli.flags import Json, command

app = Typer(help="Show or remove what is stored.", epilog="Example: longread cache list", no_args_is_help=True)


@app.command("list", epilog="Example: longread cache list --json")
@command
def list_(as_json: Json = False) -> None:
    """List the stored sources, with their sizes and when they were last used."""
    from rich.filesize import decimal

    from longread.store import Cache

    with Cache() as cache:
        sources = cache.sources()
    if as_json:
        render.show_json({"folder": str(cache.folder), "sources": [source._asdict() for source in sources]})
        return
    for source, size, used in sources:
        render.show(
            f"{decimal(size):>10}  {time.strftime('%Y-%m-%d %H:%M', time.localtime(used))}  {source}", wrap=False
        )
    render.show(f"{decimal(sum(source.size for source in sources)):>10}  in {cache.folder}", wrap=False)


@app.command(epilog="Example: longread cache forget report.pdf")
@command
def forget(sources: Annotated[list[str], Argument(metavar="SOURCE...", help="As `cache list` shows them.")]) -> None:
    """Remove all that is stored about a file, or about the files in a folder."""
    from longread.corpus.ingest import cache_name
    from longread.store import Cache

    names = [cache_name(source) for source in sources]  # a bad one is refused before anything goes
    with Cache() as cache:
        for source, name in zip(sources, names, strict=True):
            removed = cache.forget(name)
            render.show(f"{source}: {'forgotten' if removed else 'nothing was stored'}", wrap=False)


@app.command(epilog="Example: longread cache clear")
@command
def clear() -> None:
    """Remove everything that longread has stored. Downloaded models stay."""
    from longread.store import Cache

    with Cache() as cache:
        cache.clear()
    render.show(f"Cleared {cache.folder}", wrap=False)
