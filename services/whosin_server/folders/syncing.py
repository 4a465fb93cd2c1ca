"""Bringing a lasting library up to date with a folder."""

import hashlib
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path

from whosin import FaceState, LibraryClient, WhosinError
from whosin.arguments import path_text
from whosin.limits import MAX_PHOTO_BYTES
from whosin_server.folders import files, identity
from whosin_server.folders.areas import Area
from whosin_server.folders.details import details_of
from whosin_server.folders.importing import Report, each
from whosin_server.folders.ledger import Ledger, stamp_of
from whosin_server.folders.names import Names
from whosin_server.folders.offers import Offer, offer_from
from whosin_server.folders.sidecars import Sidecars, sidecars_of


class Effect(StrEnum):
    ADDED = "added"
    UPDATED = "updated"
    UNCHANGED = "already there"
    DELETED = "deleted earlier and left out"


@dataclass(frozen=True)
class Synced:
    effect: Effect
    photo_id: str


class Sync:
    """One run. It may be stopped at any point; the next does what is left."""

    def __init__(self, library: LibraryClient, ledger: Ledger, report: Report) -> None:
        self.names = Names(library, ledger.people)
        self.stored = {photo.id: photo for photo in library.list_photos()}
        self._library = library
        self._ledger = ledger
        self._report = report
        imported = ledger.imported()
        self._offered = {entry.photo_id: entry.offer for entry in imported.values()}
        self._path_by_title = {path_text(path): path for path in imported}

    def run(self, hashes: Mapping[Path, str]) -> Iterator[tuple[Path, Synced | WhosinError]]:
        """Take in files, given by absolute path with their SHA-256."""
        photos = identity.files_by_photo(hashes, self.stored, self._ledger)
        sidecars = sidecars_of(hashes)

        def take(photo_id: str) -> list[Effect]:
            self._retitle(photo_id, photos[photo_id], hashes)
            # Copies go one after another, since each may have sidecars of its own.
            return [self._take(photo_id, path, sidecars[path]) for path in photos[photo_id]]

        for (photo_id, paths), result in zip(photos.items(), each(take, photos), strict=True):
            for index, path in enumerate(paths):
                if not isinstance(result, WhosinError):
                    yield path, Synced(result[index], photo_id)
                else:
                    is_deleted = result.reason == "DELETED"
                    yield path, Synced(Effect.DELETED, photo_id) if is_deleted else result
        self._ledger.forget_deleted(self.stored)

    def _retitle(self, photo_id: str, paths: Sequence[Path], present: Container[Path]) -> None:
        """Let a title that is a path follow its file."""
        if photo := self.stored.get(photo_id):
            old = self._path_by_title.get(photo.title) or Path(photo.title)
            if old.is_absolute() and old not in paths and (old in present or not stamp_of([old])):
                self._library.update_photo(photo_id, title=path_text(paths[0]))

    def _take(self, photo_id: str, path: Path, sidecars: Sidecars) -> Effect:
        entry, sidecars_stamp = self._ledger[path], stamp_of(sidecars.paths)
        photo = self.stored.get(photo_id)
        is_known = entry.photo_id == photo_id
        is_current = (
            entry.imported_sha256 == entry.sha256 and entry.sidecars_stamp == sidecars_stamp
        )
        if photo and is_known and is_current and photo.sha256 == entry.sha256:
            return Effect.UNCHANGED

        image = files.read(path, MAX_PHOTO_BYTES)
        sha256, details = hashlib.sha256(image).hexdigest(), details_of(image, sidecars)
        offer = offer_from(details, image, self._library, self.names)
        if photo is None:
            new = offer.with_photo(image, photo_id, path_text(path))
            self.stored[photo_id] = self._library.add_photo(new, strategy=None)
            effect = Effect.ADDED
        else:
            earlier = entry.offer if is_known else self._offered.get(photo_id, Offer())
            news, offer = offer.beyond(earlier), offer.after(earlier)
            if photo.sha256 != sha256:
                self.stored[photo_id] = self._library.update_photo(photo_id, image=image)
            if news != Offer():
                details.notes += self._amend(photo_id, image, news, earlier)
            is_changed = photo.sha256 != sha256 or news != Offer()
            effect = Effect.UPDATED if is_changed else Effect.UNCHANGED

        clock, ending = identity.traits_of(image)
        self._offered[photo_id] = offer
        self._ledger[path] = replace(
            entry,
            photo_id=photo_id,
            imported_sha256=sha256,
            sidecars_stamp=sidecars_stamp,
            clock=clock,
            ending=ending,
            offer=offer,
        )
        for note in details.notes:
            self._report(path, note)
        return effect

    def _amend(self, photo_id: str, image: bytes, news: Offer, earlier: Offer) -> Sequence[str]:
        """Add new names, which the library lets overrule nothing. Return notes on disagreements."""
        photo = self._library.add_photo(news.with_photo(image, photo_id, ""), strategy=None)
        notes = []
        for label in news.labels:
            face = next((f for f in photo.faces if label.area.is_same_face(Area.of(f.box))), None)
            is_labelled = face is not None and face.state == FaceState.FACE_STATE_LABELLED
            if face is None or (is_labelled and face.person_id == label.person_id):
                continue
            present = label._replace(person_id=face.person_id)
            was_from_file = is_labelled and any(map(present.repeats, earlier.labels))
            if was_from_file and label.person_id not in face.rejected_person_ids:
                self._library.label(face.id, label.person_id)  # so the file is the later word
            else:
                name = self._library.get_person(label.person_id).name
                notes.append(f"left out {name}: the library says otherwise of that face")
        return notes
