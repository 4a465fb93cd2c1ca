"""`whosin import`."""

import shlex
import sys
from collections import Counter
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from whosin import Client, LibraryClient, LibrarySettings, NotFoundError, WhosinError
from whosin_server.cli import folder, options, output
from whosin_server.cli.connection import Lasting
from whosin_server.cli.serve import until_stopped
from whosin_server.cli.terminal import counted, say, with_progress
from whosin_server.transport.listening import Listening
from whosin_server.transport.services import Service

if TYPE_CHECKING:
    from whosin_server.folders.ledger import Ledger
    from whosin_server.folders.syncing import Synced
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
    data: options.Data = options.DEFAULT_DATA,
    port: options.Port = options.DEFAULT_PORT,
    http_port: options.HttpPort = options.DEFAULT_HTTP_PORT,
    server: options.Server = None,
    token: options.Token = None,
    models: options.Models = None,
    recogniser: options.Recogniser = None,
) -> None:
    """Add a folder to a lasting library, with the names that its files hold.

    Run it again to resume, or to take in what has changed.
    """
    lasting = Lasting(data, server, token, models, recogniser)
    contents = folder.survey(photos.resolve())
    with ExitStack() as cleanup:
        is_host = serve and not lasting.elsewhere and not options.running_on(data)
        if is_host:
            from whosin_server.app.serving import serving

            setup = options.setup_from(models, recogniser, None)
            listening = Listening(port=port, http_port=http_port)
            services = [Service.LIBRARY, Service.FUSION]
            running = cleanup.enter_context(
                serving(services, setup, data=data, listening=listening)
            )
            say(f"Watch the photos arrive at {running.page_link(library)}")

        with lasting.client(len(contents.photos)) as client, lasting.ledger(library) as ledger:
            opened = _open_or_create(client, library)
            synced, failures = _import(opened, ledger, contents, people)
            _show(opened, synced, show)
            folder.report_failures(failures)
            say(_summary(opened, synced))
        with until_stopped() as wait_for_stop:
            say(_directions(lasting, library, port, http_port))
            if is_host:
                say("Press Ctrl-C to stop serving it.")
                wait_for_stop()
    raise typer.Exit(bool(failures))


def _open_or_create(client: Client, library_id: str) -> LibraryClient:
    """One that exists keeps its settings, and a key that is limited to it is enough."""
    with suppress(NotFoundError):
        (library := client.library(library_id)).describe()
        return library
    settings = LibrarySettings(keep_previews=True)
    return client.create_library(library_id, settings=settings, reuse_deleted_id=True)


def _import(
    library: LibraryClient, ledger: "Ledger", contents: "Contents", people: Path | None
) -> tuple[dict[Path, "Synced"], dict[Path, WhosinError]]:
    from whosin_server.folders.references import enrol
    from whosin_server.folders.syncing import Sync

    sync = Sync(library, ledger, folder.report)
    if people:
        folder.report_references(
            enrol(library, people, folder.report, names=sync.names, stored=sync.stored)
        )
    hashes, failures = folder.hash_files(contents, ledger)
    synced = {}
    for path, outcome in with_progress(sync.run(hashes), len(hashes), "Importing"):
        if isinstance(outcome, WhosinError):
            failures[path] = outcome
        else:
            synced[path] = outcome
    library.settle()
    return synced, failures


def _show(library: LibraryClient, synced: dict[Path, "Synced"], most: int) -> None:
    """Print who is in the photos, or in a sample spread evenly over them."""
    from whosin_server.folders.syncing import Effect

    paths = sorted(path for path, outcome in synced.items() if outcome.effect != Effect.DELETED)
    count = min(most, len(paths))
    for path in (paths[index * len(paths) // count] for index in range(count)):
        with suppress(NotFoundError):  # it was deleted on the page meanwhile
            say(output.text(path, library.get_photo(synced[path].photo_id)))
    if 0 < count < len(paths):
        say(f"That was {count:,} of {len(paths):,} photos; --show prints more.")


def _summary(library: LibraryClient, synced: dict[Path, "Synced"]) -> str:
    effects = Counter(outcome.effect for outcome in synced.values())
    done = ", ".join(f"{count:,} {effect}" for effect, count in sorted(effects.items()))
    about, people = library.describe(), list(library.list_people())
    return (
        f"\nPhotos: {done or 'none added'}.\n"
        f"Library {library.id!r} holds {counted(about.photo_count, 'photo')}, "
        f"{counted(len(people), 'person', 'people')} and {counted(about.face_count, 'face')}: "
        f"{sum(person.labelled_count for person in people):,} labelled, "
        f"{sum(person.suggested_count for person in people):,} with a suggested name."
    )


def _directions(lasting: Lasting, library_id: str, port: int, http_port: int) -> str:
    if lasting.elsewhere:
        return f"The page is on the HTTP port of the server at {lasting.elsewhere}"
    if running := options.running_on(lasting.data):
        return f"The page is at {running.page_link(library_id)}"
    command = [sys.argv[0], "serve"]
    for option, value, default in (
        ("--data", lasting.data.absolute(), options.DEFAULT_DATA),
        ("--models", lasting.models and lasting.models.absolute(), None),
        ("--recogniser", lasting.recogniser and lasting.recogniser.absolute(), None),
        ("--port", port, options.DEFAULT_PORT),
        ("--http-port", http_port, options.DEFAULT_HTTP_PORT),
    ):
        command += [option, str(value)] * (value != default)
    return (
        f"The page will be at http://{options.DEFAULT_HOST}:{http_port}/ once you run this, "
        f"which prints a link with its key:\n  {shlex.join(command)}"
    )
