"""Bringing a library up to date with a folder that may have been imported before."""

import hashlib
from collections.abc import Container, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path

from whosin import FaceState, LibraryClient, NewPhoto, Photo, WhosinError
from whosin.arguments import path_text
from whosin.limits import MAX_PHOTO_BYTES
from whosin_server.common.validation import MAX_COMMENTS
from whosin_server.folders import files, matching
from whosin_server.folders.dates import date_in_name
from whosin_server.folders.import_state import ImportState
from whosin_server.folders.importing import Report, try_each
from whosin_server.folders.metadata import PhotoMetadata, metadata_of
from whosin_server.folders.people import PeopleByName
from whosin_server.folders.rectangles import face_at
from whosin_server.folders.sidecars import Sidecars, sidecars_of
from whosin_server.folders.tags import Tags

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

        image = files.read(path, MAX_PHOTO_BYTES)
        sha256, metadata = hashlib.sha256(image).hexdigest(), metadata_of(image, sidecars)
        texts = filter(None, (metadata.caption, *metadata.comments))
        tags = self.people.tags_from(metadata)
        tags.text_hashes = list(map(self._state.hash, texts))
        has_same_pixels = photo is not None and photo.sha256 == sha256
        if photo is None:
            self._add(tags.new_photo(image, photo_id, path_text(path)), metadata)
            effect = Effect.ADDED
        else:
            earlier = record.tags if is_known else self._earlier_tags.get(photo_id, Tags())
            if not has_same_pixels:
                self.stored[photo_id] = self._library.update_photo(photo_id, image=image)
            if metadata.is_dated_by_name and photo.taken_at:
                tags.taken_at = ""
            new_tags, tags = tags.new_since(earlier), tags.added_to(earlier)
            if is_same_file and is_current and _was_redated(photo, metadata):
                new_tags.taken_at = ""  # the sidecar is older than the user's correction
            if is_known and _is_date_withdrawn(photo, path, metadata, earlier):
                self._library.update_photo(photo_id, taken_at="")
                tags.taken_at = ""
            if new_tags != Tags():
                metadata.notes += self._add_tags(photo_id, image, new_tags, earlier)
                self._add_texts(photo_id, metadata, earlier)
            is_unchanged = (
                has_same_pixels and new_tags == Tags() and tags.taken_at == earlier.taken_at
            )
            effect = Effect.UNCHANGED if is_unchanged else Effect.UPDATED

        time_hash, tail_hash = matching.time_and_tail_hashes(image, metadata.embedded, self._state)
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

    def _add_texts(self, photo_id: str, metadata: PhotoMetadata, earlier: Tags) -> None:
        """A caption that was written in the library stands, and comments are only added to."""

        def is_new(text: str) -> bool:
            return bool(text) and self._state.hash(text) not in earlier.text_hashes

        photo = self.stored[photo_id]
        caption = (
            metadata.caption if is_new(metadata.caption) and not is_new(photo.caption) else None
        )
        added = [text for text in metadata.comments if is_new(text) and text not in photo.comments]
        if caption or added:
            comments = [*photo.comments, *added][:MAX_COMMENTS]
            self.stored[photo_id] = self._library.update_photo(
                photo_id, caption=caption, comments=comments
            )

    def _add_tags(self, photo_id: str, image: bytes, new: Tags, earlier: Tags) -> list[str]:
        """The library lets new names overrule nothing. Return notes on disagreements."""
        photo = self._library.add_photo(new.new_photo(image, photo_id, ""), strategy=None)
        misplaced = {note.region.person_id for note in photo.region_notes}
        notes = []
        for label in new.labels:
            face = face_at(label.rectangle, photo.faces)
            if face is None or not label.person_id or label.person_id in misplaced:
                continue
            is_labelled = face.state == FaceState.FACE_STATE_LABELLED
            if is_labelled and face.person_id == label.person_id:
                continue
            present = label._replace(person_id=face.person_id)
            is_decided = is_labelled or face.state == FaceState.FACE_STATE_IGNORED
            was_from_file = is_decided and any(map(present.repeats, earlier.labels))
            if was_from_file and label.person_id not in face.rejected_person_ids:
                self._library.label(face.id, label.person_id)  # so the file is the later word
            else:
                name = self._library.get_person(label.person_id).name
                notes.append(f"left out {name}: the library says otherwise of that face")
        return notes


def _was_redated(photo: Photo, metadata: PhotoMetadata) -> bool:
    own = metadata.embedded and metadata.embedded.taken_at
    return photo.taken_at not in ("", own and own.isoformat())


def _is_date_withdrawn(photo: Photo, path: Path, metadata: PhotoMetadata, earlier: Tags) -> bool:
    """Say whether the file's own date now replaces one that its name or its sidecar gave."""
    if metadata.taken_at or not earlier.taken_at or photo.taken_at != earlier.taken_at:
        return False
    was_from_name = earlier.taken_at == date_in_name(path.stem)
    has_own = bool(metadata.embedded and metadata.embedded.taken_at)
    return metadata.is_own_date_confirmed or (was_from_name and has_own)
