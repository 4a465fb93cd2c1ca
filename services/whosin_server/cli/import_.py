"""`whosin import`."""

import shlex
import sys
from collections import Counter
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from whosin import (
    Client,
    InvalidArgumentError,
    LibraryClient,
    LibrarySettings,
    NotFoundError,
    WhosinError,
)
from whosin_server.cli import folder, options, output
from whosin_server.cli.connection import Connection
from whosin_server.cli.serve import until_stopped
from whosin_server.cli.terminal import counted, say, warn, with_progress
from whosin_server.folders.placeholders import is_placeholder
from whosin_server.transport.listening import Listening
from whosin_server.transport.services import Service

if TYPE_CHECKING:
    from whosin_server.folders.import_state import ImportState
    from whosin_server.folders.incremental import Imported
    from whosin_server.folders.walking import Contents


def import_(
    photos: folder.Photos,
    people: folder.People = None,
    library: folder.Library = folder.DEFAULT_LIBRARY,
    show: Annotated[
        int, typer.Option(min=0, help="Print who is in at most this many photos.")
    ] = 200,
    serve: Annotated[
        bool, typer.Option("--serve", help="Serve the page meanwhile, and until Ctrl-C.")
    ] = False,
    skip_damaged: Annotated[
        bool,
        typer.Option(
            "--skip-damaged",
            help="Exit with status 0 if the only failures are files that cannot be read as photos. "
            "They are still listed.",
        ),
    ] = False,
    data: options.Data = options.DEFAULT_DATA,
    port: options.Port = options.DEFAULT_PORT,
    http_port: options.HttpPort = options.DEFAULT_HTTP_PORT,
    server: options.Server = None,
    token: options.Token = None,
    models: options.Models = None,
    recogniser: options.Recogniser = None,
) -> None:
    """Add a folder to a library, with the names that its files hold.

    Run it again to resume, or to take in what has changed.
    """
    from whosin_server.folders.import_state import forget_erased

    connection = Connection(data, server, token, models, recogniser)
    contents = folder.find_photos(photos.resolve())
    with ExitStack() as cleanup:
        is_host = serve and not connection.named_server and not options.running_on(data)
        if is_host:
            from whosin_server.app.serving import serving

            setup = options.setup_from(models, recogniser, None)
            listening = Listening(port=port, http_port=http_port)
            services = [Service.LIBRARY, Service.FUSION]
            running = cleanup.enter_context(
                serving(
                    services,
                    setup,
                    data=data,
                    listening=listening,
                    on_erased=partial(forget_erased, data),
                )
            )
            say(f"Watch the photos arrive at {running.page_link(library)}")

        with (
            connection.client(adds_photos=True) as client,
            connection.import_state(library) as state,
        ):
            opened = _open_or_create(client, library)
            imported, failures = _import(opened, state, contents, people)
            _show(opened, imported, show)
            folder.report_failures(failures)
            _report_placeholders(opened)
            say(_summary(opened, imported, len(failures)))
        with until_stopped() as wait_for_stop:
            say(_directions(connection, library, port, http_port))
            if is_host:
                say("Press Ctrl-C to stop serving it.")
                wait_for_stop()
    are_damaged = all(isinstance(error, InvalidArgumentError) for error in failures.values())
    raise typer.Exit(bool(failures) and not (skip_damaged and are_damaged and imported))


def _open_or_create(client: Client, library_id: str) -> LibraryClient:
    """One that exists keeps its settings, and a key that is limited to it is enough."""
    with suppress(NotFoundError):
        (library := client.library(library_id)).describe()
        return library
    settings = LibrarySettings(keep_previews=True)
    return client.create_library(library_id, settings=settings, reuse_deleted_id=True)


def _import(
    library: LibraryClient, state: "ImportState", contents: "Contents", people: Path | None
) -> tuple[dict[Path, "Imported"], dict[Path, WhosinError]]:
    from whosin_server.folders.incremental import Effect, IncrementalImport
    from whosin_server.folders.references import enrol

    run = IncrementalImport(library, state, folder.report)
    if people:
        folder.report_references(
            enrol(library, people, folder.report, people=run.people, stored=run.stored)
        )
    hashes, failures = folder.hash_files(contents, state)
    imported = {}
    for path, outcome in with_progress(run.import_files(hashes), len(hashes), "Importing"):
        if isinstance(outcome, WhosinError):
            failures[path] = outcome
        else:
            imported[path] = outcome
    library.settle()
    photos = {photo.id: photo for photo in library.list_photos()}
    changed = (Effect.ADDED, Effect.UPDATED)
    ids = {path: done.photo_id for path, done in imported.items() if done.effect in changed}
    folder.report_regions(library, ((path, photos[i]) for path, i in ids.items() if i in photos))
    folder.forget_erased(library, photos.values(), state)
    return imported, failures


def _show(library: LibraryClient, imported: dict[Path, "Imported"], most: int) -> None:
    """Print who is in the photos, or in a sample spread evenly over them."""
    from whosin_server.folders.incremental import Effect

    paths = sorted(path for path, outcome in imported.items() if outcome.effect != Effect.DELETED)
    count = min(most, len(paths))
    for path in (paths[index * len(paths) // count] for index in range(count)):
        with suppress(NotFoundError):  # it was deleted on the page meanwhile
            say(output.text(path, library.get_photo(imported[path].photo_id)))
    if 0 < count < len(paths):
        say(f"That was {count:,} of {len(paths):,} photos; --show prints more.")


def _report_placeholders(library: LibraryClient) -> None:
    """Release 0.1.0 made people of them. Only their user may delete them."""
    for person in library.list_people():
        if is_placeholder(person.name):
            command = ["whosin", "people", "delete", "--keep-faces", "--library", library.id]
            warn(
                f"The library has a person called {person.name!r}, which is nobody's name. To stop "
                f"it being suggested: {shlex.join([*command, '--', person.id])}"
            )


def _summary(library: LibraryClient, imported: dict[Path, "Imported"], failed: int) -> str:
    effects = Counter(outcome.effect for outcome in imported.values())
    counts = [*sorted(effects.items()), ("could not be read", failed)]
    done = ", ".join(f"{count:,} {effect}" for effect, count in counts if count)
    about, people = library.describe(), list(library.list_people())
    return (
        f"\nPhotos: {done}.\n"
        f"Library {library.id!r} holds {counted(about.photo_count, 'photo')}, "
        f"{counted(len(people), 'person', 'people')} and {counted(about.face_count, 'face')}: "
        f"{sum(person.labelled_count for person in people):,} labelled, "
        f"{sum(person.suggested_count for person in people):,} with a suggested name."
    )


def _directions(connection: Connection, library_id: str, port: int, http_port: int) -> str:
    if connection.named_server:
        return f"The page is on the HTTP port of the server at {connection.named_server}"
    if running := options.running_on(connection.data):
        return f"The page is at {running.page_link(library_id)}"
    command = [sys.argv[0], "serve"]
    for option, value, default in (
        ("--data", connection.data.absolute(), options.DEFAULT_DATA),
        ("--models", connection.models and connection.models.absolute(), None),
        ("--recogniser", connection.recogniser and connection.recogniser.absolute(), None),
        ("--port", port, options.DEFAULT_PORT),
        ("--http-port", http_port, options.DEFAULT_HTTP_PORT),
    ):
        command += [option, str(value)] * (value != default)
    return (
        f"The page will be at http://{options.DEFAULT_HOST}:{http_port}/ once you run this, "
        f"which prints a link with its key:\n  {shlex.join(command)}"
    )
