"""`whosin backfill`: a platform's existing photos, with its own ids, times and tags."""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import groupby, islice
from pathlib import Path
from typing import Annotated, Literal

import msgspec
import typer

import whosin
from whosin import Client, LibraryClient, NewPhoto, UploadState, WhosinError
from whosin_server.cli import options
from whosin_server.cli.terminal import say, warn

_ITEMS_IN_BATCH = 200

Id = Annotated[str, msgspec.Meta(min_length=1)] | int


class Box(msgspec.Struct, forbid_unknown_fields=True):
    x: float
    y: float
    width: float
    height: float


class Tag(msgspec.Struct, forbid_unknown_fields=True):
    person: Id
    name: str | None = None
    box: Box | None = None
    by: Literal["person", "machine"] = "person"


class Item(msgspec.Struct, forbid_unknown_fields=True):
    library: Id
    id: Id
    file: str
    taken_at: str | None = None
    latitude: float | None = None
    longitude: float | None = None
    tags: list[Tag] | None = None


Outcome = Literal["added", "present"] | WhosinError


def backfill(
    manifest: Annotated[
        Path, typer.Argument(exists=True, dir_okay=False, help="A line of JSON for each photo.")
    ],
    data: options.Data = options.DEFAULT_DATA,
    server: options.Server = None,
    token: options.Token = None,
) -> None:
    """Import photos in bulk, yielding to live traffic. Run it again to resume."""
    totals = Counter[str]()
    with options.client_from(data, server, token) as client:
        for number, item, outcome in _import(client, manifest):
            report: dict[str, object] = {"line": number}
            report |= {"library": item.library, "id": item.id} if item else {}
            if isinstance(outcome, WhosinError):
                report |= {"status": "failed", "reason": outcome.reason, "error": outcome.message}
            else:
                report["status"] = outcome
            totals[str(report["status"])] += 1
            say(json.dumps(report))
    if not totals:
        raise whosin.InvalidArgumentError(f"{manifest} lists no photos")
    warn(", ".join(f"{count:,} {status}" for status, count in sorted(totals.items())))
    if totals["failed"]:
        raise typer.Exit(1)


def _import(client: Client, manifest: Path) -> Iterator[tuple[int, Item | None, Outcome]]:
    def library_of(line: tuple[int, Item | WhosinError]) -> str | None:
        return str(line[1].library) if isinstance(line[1], Item) else None

    for library_id, lines in groupby(_read(manifest), library_of):
        while batch := dict(islice(lines, _ITEMS_IN_BATCH)):
            yield from ((n, None, e) for n, e in batch.items() if isinstance(e, WhosinError))
            if items := {n: item for n, item in batch.items() if isinstance(item, Item)}:
                outcomes = _add(client, str(library_id), list(items.values()), manifest.parent)
                yield from zip(items, items.values(), outcomes, strict=True)


def _read(manifest: Path) -> Iterator[tuple[int, Item | WhosinError]]:
    with manifest.open(encoding="utf-8-sig", errors="surrogateescape") as lines:
        for number, line in enumerate(lines, 1):
            try:
                if line.strip():
                    # Databases export decimals as text, and data frames ids as 17.0.
                    yield number, msgspec.json.decode(line, type=Item, strict=False)
            except (msgspec.DecodeError, UnicodeError) as error:
                yield number, whosin.InvalidArgumentError(f"{manifest}, line {number}: {error}")


def _add(client: Client, library_id: str, items: Sequence[Item], folder: Path) -> Iterator[Outcome]:
    try:
        library = _opened(client, library_id)
    except (whosin.InvalidArgumentError, whosin.FailedPreconditionError) as error:
        yield from [error] * len(items)
        return
    known: set[str] = set()
    plans = [_plan(library, item, folder, known) for item in items]
    results = library.add_photos([plan for plan in plans if isinstance(plan, NewPhoto)])
    for plan in plans:
        if not isinstance(plan, NewPhoto):
            yield plan
        elif isinstance(result := next(results), WhosinError):
            yield result
        else:
            yield "added"


def _opened(client: Client, library_id: str) -> LibraryClient:
    try:
        client.library(library_id).describe()
    except whosin.NotFoundError:
        client.create_library(library_id)
    return client.library(library_id)


def _plan(library: LibraryClient, item: Item, folder: Path, known: set[str]) -> NewPhoto | Outcome:
    """Return the photo to send, having added its people to `known` and to the address book."""
    with suppress(whosin.NotFoundError):
        if library.get_upload(str(item.id)).state == UploadState.UPLOAD_STATE_DONE:
            return "present"
    if (item.latitude is None) != (item.longitude is None):
        return whosin.InvalidArgumentError("give both latitude and longitude, or neither")
    tags = []
    for tag in item.tags or ():
        try:
            if str(tag.person) not in known:
                with suppress(whosin.AlreadyExistsError):
                    library.create_person(tag.name or str(tag.person), person_id=str(tag.person))
                known.add(str(tag.person))
            tags.append(tag)
        except whosin.FailedPreconditionError as error:
            if error.reason != "DELETED":  # an erased person's tags must not bring them back
                return error
        except (whosin.InvalidArgumentError, whosin.ResourceExhaustedError) as error:
            return error
    return NewPhoto(
        folder / item.file,
        photo_id=str(item.id),
        taken_at=item.taken_at or "",
        position=(item.latitude or 0, item.longitude or 0),
        regions=[
            whosin.Region(
                box=whosin.Box(**msgspec.structs.asdict(tag.box)),
                person_id=str(tag.person),
                by_machine=tag.by == "machine",
            )
            for tag in tags
            if tag.box
        ],
        mentions=[str(tag.person) for tag in tags if not tag.box and tag.by == "person"],
        guesses=[str(tag.person) for tag in tags if not tag.box and tag.by == "machine"],
        backfill=True,
    )
