"""`whosin photos` and `whosin changes`."""

from typing import Annotated

import typer

from whosin import ChangeKind, Photo
from whosin_server.cli.manage.common import Session, Yes, confirm, enum_word, in_session
from whosin_server.cli.manage.faces import face_columns
from whosin_server.cli.terminal import counted, warn

photos = typer.Typer(help="Find photos by person, date, event and place.", no_args_is_help=True)


def _columns(photo: Photo) -> list[object]:
    names = ", ".join(face.name for face in photo.faces if face.name)
    return [photo.id, photo.taken_at or "undated", photo.title, names]


@photos.command("list")
@in_session
def list_photos(
    session: Session,
    person: Annotated[list[str] | None, typer.Option(help="Repeat it for people together.")] = None,
    min_probability: Annotated[
        float, typer.Option(help="Leave out suggestions less probable than this, from 0 to 1.")
    ] = 0,
    since: Annotated[str, typer.Option(metavar="DATE")] = "",
    before: Annotated[str, typer.Option(metavar="DATE")] = "",
    event: str = "",
    place: str = "",
) -> None:
    """List photos, newest first."""
    found = session.library.list_photos(
        people=list(map(session.person_id, person or ())),
        min_probability=min_probability,
        taken_from=since,
        taken_before=before,
        event_id=event,
        place_id=place,
    )
    session.show(found, _columns)


@photos.command()
@in_session
def show(session: Session, photo: str) -> None:
    """List a photo's faces, from left to right."""
    shown = session.library.get_photo(photo)
    session.show(shown.faces, face_columns)
    for note in shown.region_notes:
        warn(f"{session.library.get_person(note.region.person_id).name}: {note.message}")


@photos.command()
@in_session
def events(session: Session) -> None:
    """List the events that were found, newest first."""
    session.show(
        session.library.list_events(),
        lambda e: [e.id, e.first_taken_at, e.last_taken_at, counted(e.photo_count, "photo")],
    )


@photos.command()
@in_session
def places(session: Session) -> None:
    """List the places that were found, the most photographed first."""
    session.show(
        session.library.list_places(),
        lambda place: [
            place.id,
            f"{place.position.latitude:.4f}, {place.position.longitude:.4f}",
            counted(place.photo_count, "photo"),
        ],
    )


@photos.command()
@in_session
def delete(session: Session, photo: str, yes: Yes = False) -> None:
    """Erase a photo and its faces from the library. The file is not touched."""
    confirm(f"Erase photo {photo}?", yes)
    session.library.delete_photo(photo)


@in_session
def changes(session: Session, cursor: str = "") -> None:
    """List what finished, moved or was deleted, and then the cursor to go on from."""
    while (page := session.library.list_changes(cursor)).changes:
        session.show(
            page.changes,
            lambda change: [
                enum_word(ChangeKind.Name(change.kind), "CHANGE_KIND_"),
                change.face_id or change.photo_id or change.person_id,
            ],
        )
        cursor = page.cursor
    warn(f"Go on with --cursor '{cursor}'")
