"""`whosin consent`."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated

import typer

from whosin import DiscardedPhoto, LibraryClient, NewPhoto, PortraitErasure, WhosinError
from whosin.limits import MAX_VIDEO_BYTES
from whosin_server.cli.manage.common import DryRun, Session, Who, Yes, confirm, in_session
from whosin_server.cli.manage.people import Also
from whosin_server.cli.manage.receipts import tell_the_rest, what_goes
from whosin_server.cli.options import existing_path
from whosin_server.cli.terminal import counted, say, warn
from whosin_server.common.videos import sha256_of
from whosin_server.folders import files, walking

consent = typer.Typer(help="Erasing by portrait, late consent and opt-outs.", no_args_is_help=True)

Portrait = Annotated[Path, typer.Argument(help="A photo of the person alone.")]


@consent.command()
@in_session
def erase(
    session: Session,
    portrait: Portrait,
    libraries: Annotated[
        list[str] | None,
        typer.Option("--from", metavar="LIBRARY", help="In place of --library. Repeat it."),
    ] = None,
    also: Also = None,
    dry_run: DryRun = False,
    yes: Yes = False,
) -> None:
    """Erase whoever a portrait shows from some libraries, also where they were never named."""
    chosen = list(map(session.client.library, dict.fromkeys(libraries or [session.library.id])))
    if also and len(chosen) > 1:
        raise typer.BadParameter("--also names faces of one library, so give only that one")
    for library in chosen:
        library.describe()  # a mistyped id must stop it before anything is erased
    if not (dry_run or yes):
        for library in chosen:
            plan = library.erase_by_portrait(portrait, dry_run=True, also=also or ())
            warn(f"{library.id}: would erase {_whom_and_what(plan)}.")
        confirm("Erase all this?", yes)
    for library in chosen:
        erased = library.erase_by_portrait(portrait, dry_run=dry_run, also=also or ())
        _show(session, erased, dry_run=dry_run)


@consent.command()
@in_session
def discarded(session: Session) -> None:
    """List the photos with faces that were discarded for showing nobody enrolled."""
    session.show(
        session.library.list_discarded_photos(),
        lambda photo: [photo.photo_id, photo.title, counted(photo.face_count, "face")],
    )


@consent.command()
@in_session
def look_again(
    session: Session, photos: Annotated[Path, typer.Argument(callback=existing_path)]
) -> None:
    """Send those of a folder's photos that have discarded faces, to find newcomers."""
    before = list(session.library.list_discarded_photos())
    results = list(session.library.add_photos(_wanted(photos, before)))
    failures = [result for result in results if isinstance(result, WhosinError)]
    for failure in failures:
        warn(str(failure))
    found = sum(photo.face_count for photo in before) - _discarded_faces(session.library)
    (warn if session.json else say)(
        f"Looked again at {len(results) - len(failures):,} of {counted(len(before), 'photo')}, "
        f"and kept {counted(max(found, 0), 'more face')}."
    )
    if failures:
        raise typer.Exit(1)


@consent.command()
@in_session
def set_template(session: Session, who: Who, portrait: Portrait) -> None:
    """Keep one face of someone who opted out, only to discard their faces as they arrive."""
    session.library.set_opt_out_template(session.person_id(who), portrait)


@consent.command()
@in_session
def delete_template(session: Session, who: Who) -> None:
    """Erase someone's template. They stay opted out."""
    session.library.delete_opt_out_template(session.person_id(who))


@consent.command()
@in_session
def templates(session: Session) -> None:
    """List the people who have left a template."""
    people = map(session.library.get_person, session.library.list_opt_out_templates())
    session.show(people, lambda person: [person.id, person.name])


def _whom_and_what(erased: PortraitErasure) -> str:
    whom = f"person {erased.person_id}, with " if erased.person_id else ""
    return whom + what_goes(erased.receipt)


def _show(session: Session, erased: PortraitErasure, *, dry_run: bool) -> None:
    done = "would erase" if dry_run else "erased"
    session.show([erased], lambda _: [f"{erased.library_id}: {done} {_whom_and_what(erased)}."])
    if not session.json:
        tell_the_rest(erased.receipt, dry_run=dry_run)
        if erased.doubtful_person_ids:
            say(f"It may show these people, who are kept: {' '.join(erased.doubtful_person_ids)}")


def _wanted(folder: Path, photos: Iterable[DiscardedPhoto]) -> Iterator[NewPhoto]:
    """Yield the folder's files that are among these photos, whatever they are called now."""
    unsent = defaultdict[str, list[DiscardedPhoto]](list)
    for photo in photos:
        unsent[photo.sha256].append(photo)
    for path in walking.walk(folder).photos if unsent else ():
        try:
            with files.opened(path, MAX_VIDEO_BYTES) as file:
                sha256 = sha256_of(file)
        except WhosinError as error:
            warn(f"{path}: {error}")
            continue
        for photo in unsent.pop(sha256, ()):
            yield NewPhoto(path, photo_id=photo.photo_id, title=photo.title, backfill=True)


def _discarded_faces(library: LibraryClient) -> int:
    return sum(photo.face_count for photo in library.list_discarded_photos())
