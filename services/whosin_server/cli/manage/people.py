"""`whosin people`."""

from typing import Annotated

import typer

from whosin import Person
from whosin.arguments import GenderName
from whosin_server.cli.manage.common import Session, Who, Yes, confirm, in_session

people = typer.Typer(help="The address book.", no_args_is_help=True)

Nicknames = Annotated[list[str] | None, typer.Option(help="Repeat it for several.")]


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
def opt_out(session: Session, who: Who, yes: Yes = False) -> None:
    """Stop recognising someone, and erase the crops and descriptors of their faces."""
    person_id = session.person_id(who)
    confirm(f"Erase the face data of {who}?", yes)
    session.show([session.library.update_person(person_id, opted_out=True)], _columns)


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
    yes: Yes = False,
) -> None:
    """Erase someone, with the crops and descriptors of their faces."""
    person_id = session.person_id(who)
    confirm(f"Erase {who}?", yes)
    session.library.delete_person(person_id, keep_faces=keep_faces)
