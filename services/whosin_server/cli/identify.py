"""`whosin identify`."""

from pathlib import Path
from typing import Annotated

import typer

from whosin import Client, LibraryClient, Photo, WhosinError, connect
from whosin._arguments import StrategyName, new_id
from whosin_server.cli import options, output
from whosin_server.cli.terminal import say, warn, with_progress
from whosin_server.folders import importing, walking


def identify(
    photos: Annotated[Path, typer.Argument(exists=True, help="A folder of photos, or one photo.")],
    people: Annotated[
        Path | None,
        typer.Option(
            exists=True, file_okay=False, help="Holds a folder of reference photos for each name."
        ),
    ] = None,
    strategy: Annotated[
        StrategyName, typer.Option(help="How faces in other photos bear on a face.")
    ] = "adaptive",
    json: Annotated[bool, typer.Option("--json", help="Print a JSON line for each photo.")] = False,
    server: Annotated[
        str | None,
        typer.Option(
            metavar="HOST:PORT", help="Use a running library service, and not this process."
        ),
    ] = None,
    models: options.Models = None,
    recogniser: options.Recogniser = None,
    worker: options.RemoteWorkers = None,
) -> None:
    """Print who is in each photo, and keep nothing."""
    paths = walking.photos_in(photos)
    if not paths:
        raise typer.BadParameter(f"there are no photos in {photos}", param_hint="PHOTOS")
    with connect(server) if server else _embedded(models, recogniser, worker) as client:
        library = client.create_library(f"identify-{new_id()}")
        try:
            results = _identify(library, photos, paths, people, strategy)
        finally:
            if server:
                library.delete()

    for path, result in results.items():
        if json:
            say(output.json_line(path, result))
        elif isinstance(result, Photo):
            say(output.text(path, result))
    failures = {path: e for path, e in results.items() if isinstance(e, WhosinError)}
    for path, error in failures.items():
        warn(f"{path}: {error}")
    if failures:
        raise WhosinError(f"{len(failures)} of {len(results)} photos could not be read")


def _embedded(models: Path | None, recogniser: Path | None, workers: list[str] | None) -> Client:
    from whosin_server.assembly import embedded_client

    return embedded_client(options.setup_from(models, recogniser, workers))


def _identify(
    library: LibraryClient,
    root: Path,
    paths: list[Path],
    people: Path | None,
    strategy: StrategyName,
) -> dict[Path, Photo | WhosinError]:
    for path, outcome in importing.enrol(library, people) if people else ():
        if isinstance(outcome, WhosinError):
            warn(f"Left out {path}: {outcome}")
    added = dict(with_progress(importing.add_photos(library, root, paths), len(paths), "Analysing"))
    library.settle()
    ranked = {photo.id: photo for photo in library.list_photos(strategy=strategy)}
    return {path: ranked[o.id] if isinstance(o, Photo) else o for path, o in added.items()}
