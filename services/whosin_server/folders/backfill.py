"""Adding the photos that a platform lists in a manifest, a line of JSON for each."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import groupby, islice
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

import msgspec

import whosin
from whosin import Client, LibraryClient, NewPhoto, Person, UploadState, WhosinError
from whosin_server.folders.placeholders import is_placeholder, means_ignored

_ITEMS_IN_BATCH = 200
_ABOUT_ONE_ITEM = (
    whosin.InvalidArgumentError,
    whosin.FailedPreconditionError,
    whosin.ResourceExhaustedError,
)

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
    probability: Annotated[float, msgspec.Meta(ge=0, le=1)] | None = None

    def __post_init__(self) -> None:
        if self.probability is not None and self.by != "machine":
            raise ValueError('only a tag with "by": "machine" has a probability')


class Item(msgspec.Struct, forbid_unknown_fields=True):
    library: Id
    id: Id
    file: str
    taken_at: str | None = None
    latitude: float | None = None
    longitude: float | None = None
    tags: list[Tag] | None = None


class Result(NamedTuple):
    line_number: int
    item: Item | None
    outcome: Literal["added", "present"] | WhosinError
    notes: tuple[str, ...] = ()


def backfill_from(client: Client, manifest: Path) -> Iterator[Result]:
    def library_of(line: tuple[int, Item | WhosinError]) -> str | None:
        return str(line[1].library) if isinstance(line[1], Item) else None

    for library_id, lines in groupby(_read(manifest), library_of):
        while batch := dict(islice(lines, _ITEMS_IN_BATCH)):
            yield from (Result(n, None, e) for n, e in batch.items() if isinstance(e, WhosinError))
            if items := {n: item for n, item in batch.items() if isinstance(item, Item)}:
                yield from _add(client, str(library_id), items, manifest.parent)


def _read(manifest: Path) -> Iterator[tuple[int, Item | WhosinError]]:
    with manifest.open(encoding="utf-8-sig", errors="surrogateescape") as lines:
        for number, line in enumerate(lines, 1):
            if "\0" in line:
                raise whosin.InvalidArgumentError(f"{manifest} is not UTF-8 text; save it as UTF-8")
            try:
                if line.strip():
                    # Databases export decimals as text, and data frames ids as 17.0.
                    yield number, msgspec.json.decode(line, type=Item, strict=False)
            except (msgspec.DecodeError, UnicodeError) as error:
                cause = "save the file as UTF-8" if isinstance(error, UnicodeError) else error
                yield number, whosin.InvalidArgumentError(f"{manifest}, line {number}: {cause}")


def _add(
    client: Client, library_id: str, items: Mapping[int, Item], folder: Path
) -> Iterator[Result]:
    try:
        batch = _Batch(_open_or_create(client, library_id), folder)
    except (whosin.InvalidArgumentError, whosin.FailedPreconditionError) as error:
        yield from (Result(number, item, error) for number, item in items.items())
        return
    plans = [batch.plan(number, item) for number, item in items.items()]
    added = batch.library.add_photos([new for _, new in plans if new])
    for result, new in plans:
        photo = next(added) if new else None
        if isinstance(photo, WhosinError):
            yield result._replace(outcome=photo)
        else:
            notes = photo.region_notes if photo else ()
            texts = (f"person {note.region.person_id}: {note.message}" for note in notes)
            yield result._replace(notes=(*result.notes, *texts))


def _open_or_create(client: Client, library_id: str) -> LibraryClient:
    try:
        client.library(library_id).describe()
    except whosin.NotFoundError:
        client.create_library(library_id)
    return client.library(library_id)


class _Batch:
    def __init__(self, library: LibraryClient, folder: Path) -> None:
        self.library = library
        self._folder = folder
        self._people: dict[str, Person] = {}

    def plan(self, number: int, item: Item) -> tuple[Result, NewPhoto | None]:
        """Add the item's people. Return its result if all goes well, and the photo to send."""
        notes: list[str] = []
        try:
            tags = [(tag, self._person_id(tag, notes)) for tag in item.tags or ()]
            with suppress(whosin.NotFoundError):
                if self.library.get_upload(str(item.id)).state == UploadState.UPLOAD_STATE_DONE:
                    return Result(number, item, "present"), None
            photo = self._new_photo(item, [(tag, who) for tag, who in tags if who is not None])
        except _ABOUT_ONE_ITEM as error:
            return Result(number, item, error), None
        return Result(number, item, "added", tuple(notes)), photo

    def _person_id(self, tag: Tag, notes: list[str]) -> str | None:
        """Return "" for a face to ignore, and None for a tag that is left out."""
        person_id, name = str(tag.person), (tag.name or "").strip() or str(tag.person)
        try:
            person = self._people.get(person_id) or self._find(person_id, name)
        except whosin.FailedPreconditionError as error:
            if error.reason not in ("DELETED", "MERGED"):
                raise
            notes.append(f"left out person {person_id}: they are no longer in the library")
            return None
        if person is None and tag.box and tag.by == "person" and means_ignored(name):
            return ""
        if person is None:
            notes.append(f"left out person {person_id}: {name!r} is nobody's name")
            return None
        if person.name == person.id == person_id and name != person_id and not is_placeholder(name):
            person = self.library.update_person(person_id, name=name)
        self._people[person_id] = person
        return person.id

    def _find(self, person_id: str, name: str) -> Person | None:
        try:
            return self.library.get_person(person_id, follow_merges=True)
        except whosin.NotFoundError:
            if is_placeholder(name):
                return None
        except whosin.FailedPreconditionError as error:
            # All that is left of a merge under release 0.1.0 may be the nickname that it gave.
            called = list(self.library.list_people(name=name)) if error.reason == "MERGED" else []
            if len(called) != 1:
                raise
            return called[0]
        with suppress(whosin.AlreadyExistsError):  # another backfill may be running
            return self.library.create_person(name, person_id=person_id)
        return self.library.get_person(person_id)

    def _new_photo(self, item: Item, tags: list[tuple[Tag, str]]) -> NewPhoto:
        if (item.latitude is None) != (item.longitude is None):
            raise whosin.InvalidArgumentError("give both latitude and longitude, or neither")
        return NewPhoto(
            # A URL stays one, for the SDK to refuse as such.
            item.file if "://" in item.file else self._folder / item.file,
            photo_id=str(item.id),
            taken_at=item.taken_at or "",
            position=(item.latitude or 0, item.longitude or 0),
            regions=[
                whosin.Region(
                    box=whosin.Box(**msgspec.structs.asdict(tag.box)),
                    person_id=who,
                    ignored=not who,
                    by_machine=tag.by == "machine",
                    probability=tag.probability,
                )
                for tag, who in tags
                if tag.box
            ],
            mentions=[who for tag, who in tags if not tag.box and tag.by == "person"],
            guesses={who: t.probability for t, who in tags if not t.box and t.by == "machine"},
            backfill=True,
        )
