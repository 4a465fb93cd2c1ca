"""Adding the photos that a platform lists in a manifest."""

from collections.abc import Iterator, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import groupby, islice
from pathlib import Path
from typing import Literal, NamedTuple, NoReturn

import msgspec

import whosin
from whosin import Client, LibraryClient, NewPhoto, Person, UploadState, WhosinError
from whosin_server.common.streams import parallel_map
from whosin_server.folders.backfill_manifest import Item, Tag, read_manifest
from whosin_server.folders.backfill_update import update_present
from whosin_server.folders.downloads import Downloader, is_url, without_secrets
from whosin_server.folders.placeholders import is_placeholder, means_ignored

_ITEMS_IN_BATCH = 200
_DOWNLOADS_AT_ONCE = 4
_ABOUT_ONE_ITEM = (
    whosin.InvalidArgumentError,
    whosin.FailedPreconditionError,
    whosin.NotFoundError,
    whosin.ResourceExhaustedError,
)


class Result(NamedTuple):
    line_number: int
    item: Item | None
    outcome: Literal["added", "present", "updated"] | WhosinError
    notes: tuple[str, ...] = ()


def backfill_from(client: Client, manifest: Path, *, update: bool) -> Iterator[Result]:
    def library_of(line: tuple[int, Item | WhosinError]) -> str | None:
        return str(line[1].library) if isinstance(line[1], Item) else None

    with closing(Downloader()) as downloader:
        run = _Run(client, manifest.parent, downloader, update)
        for library_id, lines in groupby(read_manifest(manifest), library_of):
            while batch := dict(islice(lines, _ITEMS_IN_BATCH)):
                yield from (Result(n, None, e) for n, e in batch.items() if not isinstance(e, Item))
                if items := {n: item for n, item in batch.items() if isinstance(item, Item)}:
                    yield from _add(run, str(library_id), items)


class _Run(NamedTuple):
    client: Client
    folder: Path
    downloader: Downloader
    update: bool


def _add(run: _Run, library_id: str, items: Mapping[int, Item]) -> Iterator[Result]:
    try:
        batch = _Batch(_open_or_create(run.client, library_id), run)
    except (whosin.InvalidArgumentError, whosin.FailedPreconditionError) as error:
        yield from (Result(number, item, error) for number, item in items.items())
        return
    plans = [batch.plan(number, item) for number, item in items.items()]
    photos, download = [new for _, new in plans if new], partial(_downloaded, run.downloader)
    added = batch.library.add_photos(parallel_map(download, photos, _DOWNLOADS_AT_ONCE))
    for result, new in plans:
        photo = next(added) if new else None
        if isinstance(photo, WhosinError):
            yield result._replace(outcome=photo)
        else:
            notes = photo.region_notes if photo else ()
            texts = (f"person {note.region.person_id}: {note.message}" for note in notes)
            yield result._replace(notes=(*result.notes, *texts))


@dataclass(frozen=True)
class _FailedDownload(NewPhoto):
    """Keeps its place among the answers, as a file that cannot be read does."""

    error: WhosinError = field(kw_only=True)

    def request(self, library_id: str, strategy: object) -> NoReturn:
        raise self.error


def _downloaded(downloader: Downloader, photo: NewPhoto) -> NewPhoto:
    if not isinstance(url := photo.image, str):
        return photo
    try:
        title = without_secrets(url).rpartition("/")[2]
        return replace(photo, image=downloader.download(url), title=title)
    except WhosinError as error:
        return _FailedDownload(b"", error=error)


def _open_or_create(client: Client, library_id: str) -> LibraryClient:
    try:
        client.library(library_id).describe()
    except whosin.NotFoundError:
        client.create_library(library_id)
    return client.library(library_id)


class _Batch:
    def __init__(self, library: LibraryClient, run: _Run) -> None:
        self.library = library
        self._run = run
        self._people: dict[str, Person] = {}

    def plan(self, number: int, item: Item) -> tuple[Result, NewPhoto | None]:
        """Add the item's people. Return its result if all goes well, and the photo to send."""
        notes: list[str] = []
        try:
            tags = [(t, self._person_id(t, notes)) for t in item.tags or () if not t.removed]
            photo = self._new_photo(item, [(tag, who) for tag, who in tags if who is not None])
            if not self._is_present(photo.photo_id):
                return Result(number, item, "added", tuple(notes)), photo
            if not self._run.update:
                return Result(number, item, "present"), None
            needs_file = update_present(self.library, photo, item.details(), self._removed(item))
        except _ABOUT_ONE_ITEM as error:
            return Result(number, item, error), None
        return Result(number, item, "updated", tuple(notes)), photo if needs_file else None

    def _is_present(self, photo_id: str) -> bool:
        with suppress(whosin.NotFoundError):
            return self.library.get_upload(photo_id).state == UploadState.UPLOAD_STATE_DONE
        return False

    def _removed(self, item: Item) -> set[str]:
        found = set()
        for person_id in (str(tag.person) for tag in item.tags or () if tag.removed):
            with suppress(whosin.NotFoundError, whosin.FailedPreconditionError):  # has no tags
                found.add(self.library.get_person(person_id, follow_merges=True).id)
        return found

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
        return NewPhoto(
            item.file if is_url(item.file) else self._run.folder / item.file,
            photo_id=str(item.id),
            **item.details(),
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
