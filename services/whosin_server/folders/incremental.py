"""Bringing a library up to date with a folder that may have been imported before."""

import hashlib
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path

from whosin import LibraryClient, NewPhoto, WhosinError
from whosin.arguments import path_text
from whosin_server.folders import files, matching, videos
from whosin_server.folders.import_state import ImportState
from whosin_server.folders.importing import Report, try_each
from whosin_server.folders.metadata import PhotoMetadata, metadata_of
from whosin_server.folders.people import PeopleByName
from whosin_server.folders.sidecars import Sidecars, sidecars_of
from whosin_server.folders.tags import Tags
from whosin_server.folders.updating import PhotoUpdate

_READER_VERSION = 2
"""Raise it when more is read from metadata, so that unchanged files are read again."""


class Effect(StrEnum):
    ADDED = "added"
    UPDATED = "updated"
    UNCHANGED = "already there"
    DELETED = "deleted earlier and left out"


@dataclass(frozen=True)
class Imported:
    effect: Effect
    photo_id: str


class IncrementalImport:
    """One run. It may be stopped at any point; the next does what is left."""

    def __init__(self, library: LibraryClient, state: ImportState, report: Report) -> None:
        self.people = PeopleByName(library, state)
        self.stored = {
            photo.id: photo
            for photo in library.list_photos(visibility="any", include_references=True)
        }
        self._library = library
        self._state = state
        self._report = report
        imported = state.imported()
        self._earlier_tags = {record.photo_id: record.tags for record in imported.values()}
        self._path_by_title = {path_text(path): path for path in imported}

    def import_files(
        self, hashes: Mapping[Path, str]
    ) -> Iterator[tuple[Path, Imported | WhosinError]]:
        """Import files, given by absolute path with their SHA-256."""
        photos = matching.files_by_photo(hashes, self.stored, self._state)
        sidecars = sidecars_of(hashes)

        def import_copies(photo_id: str) -> list[Effect]:
            self._retitle(photo_id, photos[photo_id], hashes)
            # Copies go one after another, since each may have sidecars of its own.
            return [self._import(photo_id, path, sidecars[path]) for path in photos[photo_id]]

        results = try_each(import_copies, photos)
        for (photo_id, paths), result in zip(photos.items(), results, strict=True):
            for index, path in enumerate(paths):
                if not isinstance(result, WhosinError):
                    yield path, Imported(result[index], photo_id)
                else:
                    is_deleted = result.reason == "DELETED"
                    yield path, Imported(Effect.DELETED, photo_id) if is_deleted else result

    def _retitle(self, photo_id: str, paths: Sequence[Path], present: Container[Path]) -> None:
        """Let a title that is a path follow its file."""
        if photo := self.stored.get(photo_id):
            old = self._path_by_title.get(photo.title) or Path(photo.title)
            has_left = old not in paths and (old in present or not files.stamp_of([old]))
            if old.is_absolute() and has_left:
                self._library.update_photo(photo_id, title=path_text(paths[0]))

    def _import(self, photo_id: str, path: Path, sidecars: Sidecars) -> Effect:
        record, sidecars_stamp = self._state[path], files.stamp_of(sidecars.paths)
        photo = self.stored.get(photo_id)
        is_known = record.photo_id == photo_id
        is_same_file = photo and photo.sha256 == record.sha256 == record.imported_sha256
        is_current = is_known and not record.is_deleted and record.sidecars_stamp == sidecars_stamp
        if is_same_file and is_current and record.reader_version == _READER_VERSION:
            return Effect.UNCHANGED

        with videos.loaded(path) as image:
            metadata = metadata_of(image, sidecars)
            # A photo may have changed since it was hashed. A video is too long to hash twice.
            sha256 = (
                hashlib.sha256(image).hexdigest() if isinstance(image, bytes) else record.sha256
            )
            time_hash, tail_hash = matching.time_and_tail_hashes(
                image, metadata.embedded, self._state
            )
            tags, texts = self.people.tags_from(metadata), (metadata.caption, *metadata.comments)
            tags.text_hashes = [self._state.hash(text) for text in texts if text]
            has_same_pixels = photo is not None and photo.sha256 == sha256
            if photo is None:
                self._add(tags.new_photo(image, photo_id, path_text(path)), metadata)
                effect = Effect.ADDED
            else:
                earlier = record.tags if is_known else self._earlier_tags.get(photo_id, Tags())
                if not has_same_pixels:
                    photo = self._library.update_photo(photo_id, image=image)
                update = PhotoUpdate(self._library, self._state, photo, metadata, earlier)
                tags = update.apply(image, tags, is_reread=bool(is_same_file and is_current))
                self.stored[photo_id] = update.photo
                is_updated = update.has_changed or not has_same_pixels
                effect = Effect.UPDATED if is_updated else Effect.UNCHANGED

        self._earlier_tags[photo_id] = tags
        self._state[path] = replace(
            record,
            photo_id=photo_id,
            imported_sha256=sha256,
            time_hash=time_hash,
            tail_hash=tail_hash,
            sidecars_stamp=sidecars_stamp,
            tags=tags,
            # Regions that were exported for other pixels need checking again.
            exported_revision=record.exported_revision if has_same_pixels else 0,
            is_deleted=False,
            reader_version=_READER_VERSION,
        )
        for note in metadata.notes:
            self._report(path, note)
        return effect

    def _add(self, new: NewPhoto, metadata: PhotoMetadata) -> None:
        was_pruned = self._state.was_pruned(new.photo_id)
        new = replace(
            new, caption=metadata.caption, comments=metadata.comments, reuse_deleted_id=was_pruned
        )
        self.stored[new.photo_id] = self._library.add_photo(new, strategy=None)
        if was_pruned:
            self._state.set_pruned(new.photo_id, False)
