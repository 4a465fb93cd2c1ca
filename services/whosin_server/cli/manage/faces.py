"""`whosin faces` and `whosin undo`."""

from itertools import islice
from pathlib import Path
from typing import Annotated

import typer

from whosin import Box, Face, FaceState, explain, name_of
from whosin_server.cli.manage.common import Album, DryRun, Session, Who, Yes, enum_word, in_session

faces = typer.Typer(help="See who faces are, and say so.", no_args_is_help=True)

FaceIds = Annotated[list[str], typer.Argument(metavar="FACE...")]


def face_columns(face: Face) -> list[object]:
    state = enum_word(FaceState.Name(face.state), "FACE_STATE_")
    if face.erased and not face.name:
        state = "erased"
    return [face.id, f"{state:<10}", f"{face.name} {face.probability:.0%}" if face.name else ""]


@faces.command("list")
@in_session
def list_faces(
    session: Session,
    person: str = "",
    group: str = "",
    album: Album = "",
    hidden: Annotated[bool, typer.Option("--hidden", help="Those of hidden photos too.")] = False,
    references: Annotated[bool, typer.Option("--references", help="Portraits too.")] = False,
) -> None:
    """List the faces of a person or a group, the likeliest first."""
    person_id = person and session.person_id(person)
    found = session.library.list_faces(
        person_id=person_id,
        group_id=group,
        album_id=album,
        include_hidden=hidden,
        include_references=references,
    )
    session.show(found, face_columns)


@faces.command()
@in_session
def search(
    session: Session,
    selfie: Annotated[Path | None, typer.Argument(help="A picture of one person.")] = None,
    face: Annotated[str, typer.Option(help="Search by this face of the library instead.")] = "",
    album: Album = "",
    event: Annotated[str, typer.Option(help="Only the photos of this event.")] = "",
    min_probability: Annotated[float, typer.Option(min=0, max=1, help="0 for the default.")] = 0,
) -> None:
    """Find one person's faces, the likeliest first. Nothing of the selfie is stored."""
    if bool(selfie) == bool(face):
        raise typer.BadParameter("give either a selfie or --face")
    found = session.library.search_faces(
        selfie or b"", face_id=face, album_id=album, event_id=event, min_probability=min_probability
    )
    session.show(
        found, lambda m: [m.face.id, f"{m.probability:4.0%}", m.face.photo_id, m.face.name]
    )


@faces.command()
@in_session
def show(session: Session, face: str) -> None:
    """Rank who a face may be, with the reasons."""
    candidates = session.library.get_face(face).ranking.candidates
    session.show(candidates, lambda c: [f"{name_of(c):<24}", f"{c.probability:4.0%}", explain(c)])


@faces.command()
@in_session
def similar(session: Session, face: str, most: Annotated[int, typer.Option(min=1)] = 20) -> None:
    """List the faces most like one face."""
    found = islice(session.library.find_similar_faces(face), most)
    session.show(found, lambda alike: face_columns(alike.face))


@faces.command()
@in_session
def label(
    session: Session,
    who: Who,
    face_ids: FaceIds,
    picture: Annotated[
        bool, typer.Option("--picture", help="They are only pictures of the person.")
    ] = False,
    yes: Yes = False,
) -> None:
    """Say who some faces are. A new name adds a person."""
    naming = session.naming(who, yes)
    session.show_action(session.library.label(face_ids, as_picture=picture, **naming))


@faces.command()
@in_session
def reject(session: Session, who: Who, face_ids: FaceIds) -> None:
    """Say who some faces are not."""
    session.show_action(session.library.reject(face_ids, session.person_id(who)))


@faces.command()
@in_session
def ignore(
    session: Session,
    face_ids: Annotated[list[str] | None, typer.Argument(metavar="[FACE]...")] = None,
    photo: Annotated[str, typer.Option(help="All of this photo's unnamed faces.")] = "",
) -> None:
    """Say that some faces are strangers."""
    session.show_action(session.library.ignore(face_ids or (), photo_id=photo))


@faces.command()
@in_session
def not_a_face(session: Session, face_ids: FaceIds) -> None:
    """Say that what was found is no face."""
    session.show_action(session.library.mark_not_a_face(face_ids))


@faces.command()
@in_session
def unlabel(session: Session, face_ids: FaceIds) -> None:
    """Forget all that was said of some faces."""
    session.show_action(session.library.unlabel(face_ids))


@faces.command()
@in_session
def draw(
    session: Session,
    photo: str,
    box: Annotated[
        tuple[float, float, float, float],
        typer.Option(metavar="X Y WIDTH HEIGHT", help="In fractions of the upright photo."),
    ],
    person: str = "",
    file: Annotated[Path | None, typer.Option(help="The photo, if no preview is kept.")] = None,
    yes: Yes = False,
) -> None:
    """Add a face that was missed."""
    x, y, width, height = box
    face = session.library.draw_face(
        photo,
        Box(x=x, y=y, width=width, height=height),
        image=file or b"",
        **session.naming(person, yes),
    )
    session.show([face], face_columns)


@in_session
def undo(
    session: Session,
    action: Annotated[int, typer.Option(min=0, help="Only if this action is the latest.")] = 0,
    dry_run: DryRun = False,
) -> None:
    """Take back the latest label, merge, split or rename."""
    verb = "Would undo" if dry_run else "Undid"
    undone = session.library.undo(action, dry_run=dry_run)
    session.show([undone], lambda it: [f"{verb} action {it.id}: {it.description}."])
