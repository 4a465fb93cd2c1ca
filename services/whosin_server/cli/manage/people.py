"""`whosin people`."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated

import typer

from whosin import ErasureReceipt, Person
from whosin.arguments import GenderName
from whosin_server.cli.manage.common import DryRun, Session, Who, Yes, confirm, in_session
from whosin_server.cli.terminal import counted, say

people = typer.Typer(help="The address book.", no_args_is_help=True)

Nicknames = Annotated[list[str] | None, typer.Option(help="Repeat it for several.")]
Also = Annotated[
    list[str] | None,
    typer.Option(metavar="FACE", help="Erase this face too. Repeat it for several."),
]


def _columns(person: Person) -> list[object]:
    counts = f"{person.labelled_count:,} labelled, {person.suggested_count:,} suggested"
    return [person.id, person.name, "opted out" if person.opted_out else counts]


@people.command("list")
@in_session
def list_people(session: Session) -> None:
    """List everyone, by name."""
    session.show(session.library.list_people(), _columns)


@people.command()
@in_session
def add(
    session: Session,
    name: str,
    nickname: Nicknames = None,
    gender: GenderName = "unspecified",
    born: Annotated[str, typer.Option(metavar="YYYY-MM-DD")] = "",
) -> None:
    """Add someone, even if another has the same name."""
    person = session.library.create_person(
        name, nicknames=nickname or (), gender=gender, birth_date=born
    )
    session.show([person], _columns)


@people.command()
@in_session
def edit(
    session: Session,
    who: Who,
    name: str | None = None,
    nickname: Nicknames = None,
    gender: GenderName | None = None,
    born: Annotated[str | None, typer.Option(metavar="YYYY-MM-DD")] = None,
) -> None:
    """Rename someone, or change their details."""
    person = session.library.update_person(
        session.person_id(who), name=name, nicknames=nickname, gender=gender, birth_date=born
    )
    session.show([person], _columns)


@people.command()
@in_session
def merge(session: Session, who: Who, into: Annotated[str, typer.Option(metavar="PERSON")]) -> None:
    """Make two people one. To split one, label some of their faces as someone else."""
    goes, stays = session.person_id(who), session.person_id(into)
    session.show_action(session.library.merge_people(goes, into=stays))


@people.command()
@in_session
def opt_out(
    session: Session, who: Who, also: Also = None, dry_run: DryRun = False, yes: Yes = False
) -> None:
    """Stop recognising someone, and erase the crops and descriptors of their faces."""
    _erase(session, who, also or (), opt_out=True, dry_run=dry_run, yes=yes)


@people.command()
@in_session
def opt_in(session: Session, who: Who) -> None:
    """Recognise someone again, from the faces labelled from now on."""
    person = session.library.update_person(session.person_id(who), opted_out=False)
    session.show([person], _columns)


@people.command()
@in_session
def delete(
    session: Session,
    who: Who,
    keep_faces: Annotated[bool, typer.Option("--keep-faces", help="Remove only the name.")] = False,
    also: Also = None,
    dry_run: DryRun = False,
    yes: Yes = False,
) -> None:
    """Erase someone, with the crops and descriptors of their faces."""
    if not keep_faces:
        _erase(session, who, also or (), opt_out=False, dry_run=dry_run, yes=yes)
    elif also or dry_run:
        raise typer.BadParameter("--keep-faces erases no face, so it takes no --also or --dry-run")
    else:
        person_id = session.person_id(who)
        confirm(f"Delete {who}, and leave their faces unnamed?", yes)
        session.library.delete_person(person_id, keep_faces=True)


def _erase(
    session: Session, who: str, also: Sequence[str], *, opt_out: bool, dry_run: bool, yes: bool
) -> None:
    erase = partial(
        session.library.erase_person, session.person_id(who), opt_out=opt_out, also=also
    )
    if not (dry_run or yes):
        what = "Opt out" if opt_out else "Delete"
        confirm(f"{what} {who}, and erase {_what_goes(erase(dry_run=True))}?", yes)
    receipt = erase(dry_run=dry_run)
    session.show(
        [receipt], lambda _: [f"{'Would erase' if dry_run else 'Erased'} {_what_goes(receipt)}."]
    )
    if session.json:
        return
    if dry_run and receipt.face_ids:
        say(f"The faces: {' '.join(receipt.face_ids)}")
    if receipt.doubtful_face_ids:
        say(f"Doubtful, and kept unless given as --also: {' '.join(receipt.doubtful_face_ids)}")
    if receipt.pending:
        say("This is not yet all: the rest is erased in the background.")


def _what_goes(receipt: ErasureReceipt) -> str:
    faces = counted(len(receipt.face_ids), "face")
    return f"{faces} and {counted(len(receipt.photo_ids), 'reference photo')}"
