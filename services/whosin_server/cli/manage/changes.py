"""`whosin changes`."""

from collections.abc import Iterator
from typing import Annotated

import typer

from whosin import Change, ChangeKind, LibraryClient
from whosin.v1.library_changes_pb2 import ListChangesResponse
from whosin_server.cli.manage.common import Session, enum_word, in_session
from whosin_server.cli.terminal import warn


@in_session
def changes(
    session: Session,
    cursor: Annotated[str, typer.Option(help="Go on from where an earlier run ended.")] = "",
    follow: Annotated[
        bool, typer.Option("--follow", help="Wait for more changes, until Ctrl-C.")
    ] = False,
) -> None:
    """List what finished, moved or was deleted, and then the cursor to go on from."""
    library, shown = session.library, None
    try:
        for page in library.watch_changes(cursor) if follow else _pages(library, cursor):
            session.show(page.changes, _columns)
            shown = page
    finally:
        if shown is not None:
            warn(f"Go on with --cursor '{shown.cursor}'")


def _pages(library: LibraryClient, cursor: str) -> Iterator[ListChangesResponse]:
    while (page := library.list_changes(cursor)).changes:
        yield page
        cursor = page.cursor
    yield page


def _columns(change: Change) -> list[object]:
    kind = enum_word(ChangeKind.Name(change.kind), "CHANGE_KIND_")
    return [kind, change.face_id or change.photo_id or change.person_id]
