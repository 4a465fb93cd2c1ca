"""`whosin people`."""

from collections.abc import Sequence
from functools import partial
from typing import Annotated

import typer

from whosin import Person
from whosin.arguments import GenderName
from whosin_server.cli.manage.common import DryRun, Session, Who, Yes, confirm, in_session
from whosin_server.cli.manage.receipts import tell_the_rest, what_goes
from whosin_server.cli.terminal import counted

people = typer.Typer(help="The address book.", no_args_is_help=True)

Nicknames = Annotated[list[str] | None, typer.Option(help="Repeat it for several.")]
Also = Annotated[
    list[str] | None,
    typer.Option(metavar="FACE", help="Erase this face too. Repeat it for several."),
]


def _columns(person: Person) -> list[object]:
    counts = f"{person.labelled_count:,} labelled, {person.suggested_count:,} suggested"
    if person.reference_count:
        counts += f", {counted(person.reference_count, 'portrait')}"
    marks = [mark for mark in ("favourite", "hidden") if getattr(person, mark)]
    return [person.id, person.name, "opted out" if person.opted_out else counts, *marks]


@people.command("list")
@in_session
def list_people(
    session: Session,
    prefix: Annotated[str, typer.Argument(help="The start of any word of a name.")] = "",
    by_count: Annotated[
        bool, typer.Option("--by-count", help="Favourites first, then the most photographed.")
    ] = False,
    favourites: Annotated[bool, typer.Option("--favourites", help="Only favourites.")] = False,
    hidden: Annotated[bool, typer.Option("--hidden", help="Hidden people too.")] = False,
) -> None:
    """List people, by name."""
    found = session.library.list_people(
        prefix=prefix, by_count=by_count, favourites_only=favourites, include_hidden=hidden
    )
    session.show(found, _columns)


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
    hidden: Annotated[bool | None, typer.Option(help="Leave them out of lists.")] = None,
    favourite: bool | None = None,
    cover: Annotated[
        str | None, typer.Option(metavar="FACE", help='The face to show them by; "": the clearest.')
    ] = None,
) -> None:
    """Rename someone, or change their details."""
    person = session.library.update_person(
        session.person_id(who),
        name=name,
        nicknames=nickname,
        gender=gender,
        birth_date=born,
        hidden=hidden,
        favourite=favourite,
        cover_face_id=cover,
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
        confirm(f"{what} {who}, and erase {what_goes(erase(dry_run=True))}?", yes)
    receipt = erase(dry_run=dry_run)
    session.show(
        [receipt], lambda _: [f"{'Would erase' if dry_run else 'Erased'} {what_goes(receipt)}."]
    )
    if not session.json:
        tell_the_rest(receipt, dry_run=dry_run)
