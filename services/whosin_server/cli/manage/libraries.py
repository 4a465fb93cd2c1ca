"""`whosin libraries`."""

import json
import os
from datetime import timedelta
from functools import partial
from pathlib import Path
from typing import Annotated
from zipfile import ZipFile

import typer

from whosin import InvalidArgumentError, JobKind, Library, Upgrade, UpgradeState
from whosin_server.cli import options, platform_options
from whosin_server.cli.manage.common import Session, Yes, confirm, enum_word, in_session
from whosin_server.cli.terminal import counted, say, warn

libraries = typer.Typer(help="Settings, archives, upgrades and quotas.", no_args_is_help=True)

Reuse = Annotated[bool, typer.Option("--reuse-deleted-id", help="Allow a deleted library's id.")]


def _columns(library: Library) -> list[object]:
    return [
        f"{library.id} ({library.title})" if library.title else library.id,
        counted(library.photo_count, "photo"),
        counted(library.face_count, "face"),
        counted(library.person_count, "person", "people"),
        library.model,
        *(f.name for f, _ in library.settings.ListFields() if f.name != "auto_tag_threshold"),
    ]


def _upgrade_columns(upgrade: Upgrade) -> list[object]:
    scores = f"{upgrade.right_before:,} then {upgrade.right_after:,} of {upgrade.scored_faces:,}"
    return [
        f"{upgrade.previous_model} to {upgrade.model}",
        enum_word(UpgradeState.Name(upgrade.state), "UPGRADE_STATE_"),
        f"named rightly: {scores}" if upgrade.scored_faces else "",
    ]


@libraries.command("list")
@in_session
def list_libraries(session: Session) -> None:
    """List all libraries."""
    session.show(session.client.list_libraries(), _columns)


@libraries.command()
@in_session
def create(session: Session, reuse: Reuse = False) -> None:
    """Create the library that --library names."""
    created = session.client.create_library(session.library.id, reuse_deleted_id=reuse)
    session.show([created.describe()], _columns)


@libraries.command()
@in_session
def configure(
    session: Session,
    title: Annotated[str | None, typer.Option(help="A name to show it by.")] = None,
    guest_search: Annotated[
        bool | None, typer.Option(help="Let guests' tokens search by a selfie.")
    ] = None,
    keep_previews: bool | None = None,
    enrolled_only: bool | None = None,
    ignore_gender: bool | None = None,
    face_days: Annotated[
        float | None, typer.Option(min=0, max=36_500, help="Erase faces after this long; 0: never.")
    ] = None,
    auto_tag_threshold: Annotated[
        float | None,
        typer.Option(min=0.5, max=1, help="How probable a suggestion must be to become a tag."),
    ] = None,
    yes: Yes = False,
) -> None:
    """Rename a library, or change what it keeps and uses."""
    if enrolled_only or face_days:
        confirm("Erase the face data that the library may no longer keep?", yes)
    library = session.library.configure(
        title=title,
        guest_search=guest_search,
        keep_previews=keep_previews,
        enrolled_only=enrolled_only,
        ignore_gender=ignore_gender,
        face_lifetime=None if face_days is None else timedelta(days=face_days),
        auto_tag_threshold=auto_tag_threshold,
    )
    session.show([library], _columns)


@libraries.command()
@in_session
def delete(session: Session, yes: Yes = False) -> None:
    """Erase a library and all that it holds."""
    confirm(f"Erase library {session.library.id}?", yes)
    session.library.delete()


@libraries.command()
@in_session
def settle(
    session: Session,
    rebuild: Annotated[
        bool, typer.Option("--rebuild", help="Work everything out again, not only what changed.")
    ] = False,
) -> None:
    """Wait until suggestions, groups and events reflect every earlier write."""
    session.show([session.library.settle(rebuild=rebuild)], _columns)


@libraries.command("export")
@in_session
def export_archive(session: Session, file: Path) -> None:
    """Write a whole library to a new ZIP file, which only you can read."""
    try:
        with open(file, "xb", opener=partial(os.open, mode=0o600)) as archive:
            try:
                session.library.export(archive)
            except BaseException:
                file.unlink()
                raise
    except OSError as error:
        raise InvalidArgumentError(f"cannot write {file}: {error.strerror}") from error
    with ZipFile(file) as written:
        if lost := json.loads(written.read("library.json"))["lost_crops"]:
            crops = counted(len(lost), "crop")
            warn(f"The archive lacks {crops} that object storage has lost; all else is in it.")


@libraries.command("import")
@in_session
def import_archive(session: Session, file: typer.FileBinaryRead, reuse: Reuse = False) -> None:
    """Create the library that --library names from an exported file."""
    library = session.client.import_library(session.library.id, file, reuse_deleted_id=reuse)
    session.show([library.describe()], _columns)


@libraries.command()
@in_session
def jobs(session: Session) -> None:
    """List a library's unfinished long work."""
    session.show(
        session.library.list_jobs(),
        lambda job: [
            enum_word(JobKind.Name(job.kind), "JOB_KIND_"),
            f"{job.done:,} of {job.total:,}",
        ],
    )


@libraries.command()
@in_session
def upgrade(
    session: Session,
    model: Annotated[str, typer.Option(help="Start moving to this recogniser.")] = "",
    rollback: Annotated[bool, typer.Option("--rollback", help="Go back to the last one.")] = False,
    force: Annotated[bool, typer.Option("--force", help="Even if it scores worse.")] = False,
) -> None:
    """Move a library to another recogniser, or see how that stands."""
    if rollback:
        model, force = session.library.get_upgrade().previous_model, True
    if model:
        session.library.upgrade_model(model, force=force)
    session.show([session.library.get_upgrade()], _upgrade_columns)


@libraries.command()
@in_session
def quota(
    session: Session,
    limits: Annotated[list[str] | None, typer.Argument(metavar="[NAME=NUMBER]...")] = None,
) -> None:
    """Give a library its own quota; with no limits, the deployment's."""
    holds = session.library.set_quota(platform_options.quota_from(limits) if limits else None)
    session.show([holds], lambda q: [f"{f.name}={n}" for f, n in q.ListFields()] or ["No limits."])


@libraries.command()
def move(
    database: Annotated[str, typer.Option(envvar="WHOSIN_DATABASE", metavar="URL")],
    library: Annotated[str, typer.Option(envvar="WHOSIN_LIBRARY", help="Its id.")] = "local",
    new_id: Annotated[str, typer.Option(help="Its id in PostgreSQL, if another.")] = "",
    data: options.Data = options.DEFAULT_DATA,
    crops: platform_options.CropsUrl = "",
    keep: Annotated[bool, typer.Option("--keep", help="Leave it in SQLite too.")] = False,
) -> None:
    """Move a library from SQLite to PostgreSQL. No server needs to run."""
    from whosin_server.library.store.moving import move_library

    moved = move_library(data, library, database, new_id or library, crops_url=crops, keep=keep)
    say(f"Moved {counted(moved, 'photo')} with their faces and labels.")


def migrate(
    database: platform_options.DatabaseUrl = "", data: options.Data = options.DEFAULT_DATA
) -> None:
    """Bring the database to this release's format. Serving does so too."""
    from whosin_server.library.db.database import Database

    (Database.connect(database) if database else Database.open(data)).close()
    say("The database is up to date.")
