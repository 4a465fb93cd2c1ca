"""`whosin profiles`."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

from whosin import Profile, Revocation
from whosin.arguments import GenderName
from whosin_server.cli.manage.common import Session, Yes, confirm, in_session
from whosin_server.cli.manage.receipts import what_goes
from whosin_server.cli.terminal import counted

profiles = typer.Typer(help="Users' portraits, and where they count.", no_args_is_help=True)

ProfileId = Annotated[str, typer.Argument(metavar="PROFILE", help="Its id.")]


def _columns(profile: Profile) -> list[object]:
    libraries = ", ".join(grant.library_id for grant in profile.grants) or "no library"
    portraits = counted(len(profile.portrait_ids), "portrait")
    return [profile.id, profile.name, portraits, f"granted to {libraries}"]


@profiles.command("list")
@in_session
def list_profiles(session: Session) -> None:
    """List the profiles, by id."""
    session.show(session.client.profiles.list(), _columns)


@profiles.command()
@in_session
def show(session: Session, profile_id: ProfileId) -> None:
    """Show a profile, with its portraits' ids."""
    profile = session.client.profiles.get(profile_id)
    session.show([profile], lambda _: [*_columns(profile), *profile.portrait_ids])


@profiles.command()
@in_session
def add(
    session: Session,
    profile_id: ProfileId,
    name: str,
    gender: GenderName = "unspecified",
    born: Annotated[str, typer.Option(metavar="YYYY-MM-DD")] = "",
    reuse_deleted_id: Annotated[
        bool, typer.Option("--reuse-deleted-id", help="Allow a deleted profile's id.")
    ] = False,
) -> None:
    """Add a profile."""
    profile = session.client.profiles.create(
        profile_id, name, gender=gender, birth_date=born, reuse_deleted_id=reuse_deleted_id
    )
    session.show([profile], _columns)


@profiles.command()
@in_session
def edit(
    session: Session,
    profile_id: ProfileId,
    name: str | None = None,
    gender: GenderName | None = None,
    born: Annotated[str | None, typer.Option(metavar="YYYY-MM-DD")] = None,
) -> None:
    """Change a profile's details, wherever it is granted."""
    profile = session.client.profiles.update(profile_id, name=name, gender=gender, birth_date=born)
    session.show([profile], _columns)


@profiles.command()
@in_session
def add_portrait(session: Session, profile_id: ProfileId, files: list[Path]) -> None:
    """Add photos of the person alone."""
    for file in files:
        session.client.profiles.add_portrait(profile_id, file)
    session.show([session.client.profiles.get(profile_id)], _columns)


@profiles.command()
@in_session
def delete_portrait(
    session: Session, profile_id: ProfileId, portrait_id: str, yes: Yes = False
) -> None:
    """Erase a portrait, wherever the profile is granted."""
    confirm(f"Erase this portrait of {profile_id}?", yes)
    session.show([session.client.profiles.delete_portrait(profile_id, portrait_id)], _columns)


@profiles.command()
@in_session
def grant(
    session: Session,
    profile_id: ProfileId,
    person: Annotated[
        str | None, typer.Option(help="Who they are, if the library has them already.")
    ] = None,
) -> None:
    """Make someone recognisable in the library."""
    person_id = session.person_id(person) if person else ""
    made = session.client.profiles.grant(profile_id, session.library.id, person_id=person_id)
    session.show([made], lambda _: [f"Granted to {made.library_id}, as {made.person_id}."])


@profiles.command()
@in_session
def revoke(session: Session, profile_id: ProfileId, yes: Yes = False) -> None:
    """Erase someone from the library, with the crops and descriptors of their faces."""
    confirm(f"Erase {profile_id} from library {session.library.id}?", yes)
    _show(session, [session.client.profiles.revoke(profile_id, session.library.id)])


@profiles.command()
@in_session
def delete(session: Session, profile_id: ProfileId, yes: Yes = False) -> None:
    """Erase a profile, and its person from every library that it is granted to."""
    confirm(f"Delete {profile_id}, and erase them from every library that they granted?", yes)
    _show(session, session.client.profiles.delete(profile_id))


def _show(session: Session, revocations: Iterable[Revocation]) -> None:
    def columns(revocation: Revocation) -> Iterable[object]:
        receipt = revocation.receipt
        yield f"{revocation.library_id}: erased {what_goes(receipt)}."
        if receipt.doubtful_face_ids:
            yield f"Doubtful, and kept: {' '.join(receipt.doubtful_face_ids)}."
        if receipt.pending:
            yield "The rest is erased in the background."

    session.show(revocations, columns)
