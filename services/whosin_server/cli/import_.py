"""`whosin import`."""

import shlex
import signal
import sys
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from math import inf
from typing import TYPE_CHECKING, Annotated

import typer

from whosin import (
    Client,
    DeadlineExceededError,
    LibraryClient,
    LibrarySettings,
    NotFoundError,
    UnavailableError,
)
from whosin_server.cli import folder, options
from whosin_server.cli.connection import Connection
from whosin_server.cli.serve import until_stopped
from whosin_server.cli.terminal import one_line, say, warn
from whosin_server.transport.listening import Listening
from whosin_server.transport.services import Service

if TYPE_CHECKING:
    from whosin_server.cli.import_run import ImportRun, Result

_MOST_PRUNED = 100


def import_(
    photos: folder.Photos,
    people: folder.People = None,
    exclude: folder.Exclude = None,
    library: folder.Library = folder.DEFAULT_LIBRARY,
    show: Annotated[
        int, typer.Option(min=0, help="Print who is in at most this many photos.")
    ] = 200,
    serve: Annotated[
        bool, typer.Option("--serve", help="Serve the page meanwhile, and until Ctrl-C.")
    ] = False,
    watch: Annotated[
        bool, typer.Option("--watch", help="Go on importing what changes, until Ctrl-C.")
    ] = False,
    prune: Annotated[
        bool,
        typer.Option("--prune", help="Delete the photos whose files have gone, with their labels."),
    ] = False,
    yes: Annotated[
        bool, typer.Option("--yes", help=f"Let --prune delete more than {_MOST_PRUNED} at once.")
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
    from whosin_server.cli.import_run import ImportRun
    from whosin_server.folders.import_state import forget_erased

    connection = Connection(data, server, token, models, recogniser)
    most_pruned = (inf if yes else _MOST_PRUNED) if prune else 0
    run = ImportRun(photos.resolve(), people, exclude or [], most_pruned, show)
    with ExitStack() as cleanup:
        if watch:
            from whosin_server.folders.watching import watching

            folders = filter(None, (run.root, people))
            wait_for_change = cleanup.enter_context(watching(folders, data.resolve()))
        contents = folder.find_photos(run.root, exclude, may_be_empty=watch)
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
            result = run.run(_open_or_create(client, library), state, contents)
        with until_stopped() as wait_for_stop:
            say(_directions(connection, library, port, http_port))
            if watch:
                _keep_importing(run, connection, library, result, wait_for_change)
                return
            if is_host:
                say("Press Ctrl-C to stop serving it.")
                wait_for_stop()
    has_failed = any(map(folder.is_failure, result.failures.values())) and not (
        skip_damaged and result.has_only_damaged_files
    )
    raise typer.Exit(bool(has_failed or (prune and result.pruned < len(result.missing.gone))))


def _open_or_create(client: Client, library_id: str) -> LibraryClient:
    """One that exists keeps its settings, and a key that is limited to it is enough."""
    with suppress(NotFoundError):
        (library := client.library(library_id)).describe()
        return library
    settings = LibrarySettings(keep_previews=True)
    return client.create_library(library_id, settings=settings, reuse_deleted_id=True)


def _keep_importing(
    run: "ImportRun",
    connection: Connection,
    library_id: str,
    result: "Result",
    wait_for_change: Callable[[], None],
) -> None:
    """Each pass connects anew, so that a server may be started or stopped meanwhile."""
    from whosin_server.folders.walking import walk

    with suppress(KeyboardInterrupt):
        for number in (signal.SIGINT, signal.SIGTERM):  # an import may be stopped at any point
            signal.signal(number, signal.default_int_handler)
        say(f"Watching {one_line(run.root)}. Press Ctrl-C to stop.")
        while True:
            wait_for_change()
            try:
                with connection.client() as client, connection.import_state(library_id) as state:
                    contents = walk(run.root, run.exclude)
                    result = run.run(client.library(library_id), state, contents, result)
            except (UnavailableError, DeadlineExceededError) as error:
                warn(f"The import will be tried again: {error}")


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
