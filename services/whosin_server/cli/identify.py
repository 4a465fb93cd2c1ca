"""`whosin identify`."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Annotated

import typer

from whosin import Client, LibraryClient, Photo, WhosinError
from whosin.arguments import StrategyName, new_id
from whosin_server.cli import folder, options, output
from whosin_server.cli.terminal import say, with_progress


def identify(
    photos: folder.Photos,
    people: folder.People = None,
    exclude: folder.Exclude = None,
    strategy: Annotated[
        StrategyName, typer.Option(help="How faces in other photos bear on a face.")
    ] = "adaptive",
    json: Annotated[bool, typer.Option("--json", help="Print a JSON line for each photo.")] = False,
    server: options.Server = None,
    token: options.Token = None,
    data: options.Data = options.DEFAULT_DATA,
    models: options.Models = None,
    recogniser: options.Recogniser = None,
    worker: options.RemoteWorkers = None,
) -> None:
    """Print who is in each photo, and keep nothing."""
    contents = folder.find_photos(photos, exclude)
    connecting: AbstractContextManager[Client]
    if server:
        connecting = options.client_from(data, server, token)
    else:
        from whosin_server.app.assembly import embedded_client

        setup = options.setup_from(models, recogniser, worker)
        connecting = embedded_client(setup, preload=len(contents.photos))
    with connecting as client, _temporary_library(client, is_remote=bool(server)) as library:
        results = _identify(library, photos, contents.photos, people, strategy)

    results.update(contents.failures)
    for path, result in results.items():
        if json:
            say(output.json_line(path, result))
        elif isinstance(result, Photo):
            say(output.text(path, result))
    failures = {path: e for path, e in results.items() if isinstance(e, WhosinError)}
    folder.report_failures(failures)
    raise typer.Exit(any(map(folder.is_failure, failures.values())))


@contextmanager
def _temporary_library(client: Client, *, is_remote: bool) -> Iterator[LibraryClient]:
    library = client.create_library(f"identify-{new_id()}")
    try:
        yield library
    finally:
        if is_remote:  # one in this process was only ever in memory
            library.delete()


def _identify(
    library: LibraryClient,
    root: Path,
    paths: list[Path],
    people: Path | None,
    strategy: StrategyName,
) -> dict[Path, Photo | WhosinError]:
    from whosin_server.folders import importing, references

    if people:
        folder.report_references(references.enrol(library, people, folder.report))
    adding = importing.add_photos(library, root, paths, folder.report)
    added = dict(with_progress(adding, len(paths), "Analysing"))
    library.settle()
    listed = library.list_photos(strategy=strategy, include_references=True)
    ranked = {photo.id: photo for photo in listed}
    photos = {path: ranked[o.id] for path, o in added.items() if isinstance(o, Photo)}
    folder.report_regions(library, photos.items())
    return added | photos
