"""Giving a stored photo what its file and its sidecars newly say, and undoing no correction."""

from dataclasses import dataclass

from whosin import FaceState, LibraryClient, Photo
from whosin.arguments import Image
from whosin_server.common.validation import MAX_COMMENTS
from whosin_server.folders.import_state import ImportState
from whosin_server.folders.metadata import PhotoMetadata
from whosin_server.folders.rectangles import face_at
from whosin_server.folders.tags import Tags


@dataclass
class PhotoUpdate:
    library: LibraryClient
    state: ImportState
    photo: Photo
    """Kept up to date."""
    metadata: PhotoMetadata
    """It gains notes on disagreements."""
    earlier: Tags
    """What the library has had before."""
    has_changed: bool = False

    def apply(self, image: Image, tags: Tags, *, is_reread: bool) -> Tags:
        """Return all that the library has now had. `is_reread` says that no file has changed."""
        new, total = tags.new_since(self.earlier), tags.added_to(self.earlier)
        if new.labels:
            self._add_labels(image, Tags(new.labels))
        taken_at = self._taken_at(new, is_reread=is_reread)
        if taken_at == "":
            total.taken_at = ""
        elif taken_at is None and tags.is_dated_by_name:
            total.taken_at = self.earlier.taken_at
            total.is_dated_by_name = self.earlier.is_dated_by_name
        mentions = list(dict.fromkeys((*self.photo.mentioned_person_ids, *new.mentions)))
        caption, comments = self._caption(), self._comments()
        if new.mentions or new.position or caption or comments or taken_at is not None:
            self.has_changed = True
            self.photo = self.library.update_photo(
                self.photo.id,
                taken_at=taken_at,
                position=new.position,
                mentions=mentions if new.mentions else None,
                caption=caption,
                comments=comments,
            )
        return total

    def _taken_at(self, new: Tags, *, is_reread: bool) -> str | None:
        """Return None to leave the date, and "" to go back to the file's own."""
        metadata, earlier, present = self.metadata, self.earlier, self.photo.taken_at
        own = metadata.embedded and metadata.embedded.taken_at
        is_as_imported = bool(present) and present == earlier.taken_at
        is_from_name = is_as_imported and earlier.is_dated_by_name
        if not metadata.taken_at:
            is_withdrawn = is_from_name or (is_as_imported and metadata.is_own_date_confirmed)
            return "" if own and is_withdrawn else None
        if metadata.is_dated_by_name and present and not is_from_name:
            return None
        if is_reread and not is_as_imported and present not in ("", own and own.isoformat()):
            return None  # the user's correction is the later word
        return new.taken_at or None

    def _caption(self) -> str | None:
        """One that was written in the library stands."""
        caption = self.metadata.caption
        return caption if self._is_new(caption) and not self._is_new(self.photo.caption) else None

    def _comments(self) -> list[str] | None:
        present = self.photo.comments
        added = [
            text for text in filter(self._is_new, self.metadata.comments) if text not in present
        ]
        return [*present, *added][:MAX_COMMENTS] if added else None

    def _is_new(self, text: str) -> bool:
        return bool(text) and self.state.hash(text) not in self.earlier.text_hashes

    def _add_labels(self, image: Image, new: Tags) -> None:
        """The library lets new names overrule nothing."""
        self.has_changed = True
        self.photo = self.library.add_photo(new.new_photo(image, self.photo.id, ""), strategy=None)
        misplaced = {note.region.person_id for note in self.photo.region_notes}
        for label in new.labels:
            face = face_at(label.rectangle, self.photo.faces)
            if face is None or not label.person_id or label.person_id in misplaced:
                continue
            is_labelled = face.state == FaceState.FACE_STATE_LABELLED
            if is_labelled and face.person_id == label.person_id:
                continue
            present = label._replace(person_id=face.person_id)
            is_decided = is_labelled or face.state == FaceState.FACE_STATE_IGNORED
            was_from_file = is_decided and any(map(present.repeats, self.earlier.labels))
            if was_from_file and label.person_id not in face.rejected_person_ids:
                self.library.label(face.id, label.person_id)  # so the file is the later word
            else:
                name = self.library.get_person(label.person_id).name
                self.metadata.notes.append(
                    f"left out {name}: the library says otherwise of that face"
                )
