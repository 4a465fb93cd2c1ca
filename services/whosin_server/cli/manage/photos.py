"""`whosin photos`."""

from typing import Annotated, Literal

import typer

from whosin import Photo
from whosin.arguments import VisibilityName, given
from whosin_server.cli.manage.common import Album, Session, Yes, confirm, in_session
from whosin_server.cli.manage.faces import face_columns
from whosin_server.cli.terminal import counted, warn

photos = typer.Typer(help="Find photos, and change their details.", no_args_is_help=True)


def _columns(photo: Photo) -> list[object]:
    names = ", ".join(face.name for face in photo.faces if face.name)
    return [photo.id, photo.taken_at or "undated", photo.title, names]


@photos.command("list")
@in_session
def list_photos(
    session: Session,
    person: Annotated[list[str] | None, typer.Option(help="Repeat it for people together.")] = None,
    min_probability: Annotated[
        float, typer.Option(help="Count suggestions this probable, in place of the auto-tags.")
    ] = 0,
    since: Annotated[str, typer.Option(metavar="DATE")] = "",
    before: Annotated[str, typer.Option(metavar="DATE")] = "",
    event: str = "",
    place: str = "",
    album: Album = "",
    owner: Annotated[str, typer.Option(help="Only the photos of this user.")] = "",
    visibility: Literal["shown", "hidden", "excluded", "any"] = "shown",
    references: Annotated[bool, typer.Option("--references", help="Reference photos too.")] = False,
) -> None:
    """List photos, newest first."""
    found = session.library.list_photos(
        people=list(map(session.person_id, person or ())),
        min_probability=min_probability,
        taken_from=since,
        taken_before=before,
        event_id=event,
        place_id=place,
        album_id=album,
        owner=owner,
        visibility=visibility,
        include_references=references,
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
def edit(
    session: Session,
    photo_ids: Annotated[list[str], typer.Argument(metavar="PHOTO...")],
    date: Annotated[
        str | None,
        typer.Option(help='A time, day, month or year in ISO 8601; "unknown"; or "" to reset it.'),
    ] = None,
    title: str | None = None,
    caption: str | None = None,
    owner: str | None = None,
    album: Annotated[
        list[str] | None, typer.Option(help='Repeat it for all that they are in; "" for none.')
    ] = None,
    visibility: Annotated[
        VisibilityName | None,
        typer.Option(help="Hidden photos still count as evidence, and excluded ones do not."),
    ] = None,
) -> None:
    """Change the details of some photos. Their files are not touched."""
    changes = given(
        taken_at=date,
        title=title,
        caption=caption,
        owner=owner,
        albums=[each for each in album if each] if album else None,
        visibility=visibility,
    )
    if not changes:
        raise typer.BadParameter("give something to change, such as --date or --visibility")
    session.show((session.library.update_photo(each, **changes) for each in photo_ids), _columns)


@photos.command()
@in_session
def albums(session: Session) -> None:
    """List the albums that have a shown photo."""
    session.show(
        session.library.list_albums(), lambda album: [album.id, counted(album.photo_count, "photo")]
    )


@photos.command()
@in_session
def events(session: Session, album: Album = "") -> None:
    """List the events that were found, newest first."""
    session.show(
        session.library.list_events(album_id=album),
        lambda e: [e.id, e.first_taken_at, e.last_taken_at, counted(e.photo_count, "photo")],
    )


@photos.command()
@in_session
def places(session: Session, album: Album = "") -> None:
    """List the places that were found, the most photographed first."""
    session.show(
        session.library.list_places(album_id=album),
        lambda place: [
            place.id,
            place.name,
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
