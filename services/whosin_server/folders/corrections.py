"""What a library has to say against the names that a photo's sidecar holds."""

from collections.abc import Mapping
from dataclasses import dataclass

from whosin import Face, FaceState, InvalidArgumentError, Photo
from whosin_server.common.validation import folded_name
from whosin_server.folders.people import PeopleByName
from whosin_server.folders.placeholders import is_placeholder

_NOBODY = (FaceState.FACE_STATE_IGNORED, FaceState.FACE_STATE_NOT_A_FACE)


@dataclass(frozen=True)
class Corrections:
    """Each method returns the name to write: the same one, another, or "" for none.

    A name that Whosin exported goes only for a change made since. A library that merely lacks it
    may have been restored from an older backup, and the sidecar then holds the only copy.
    """

    photo: Photo
    names: Mapping[str, str]
    """By person id."""
    people: PeopleByName
    exported_revision: int

    def for_region(self, name: str, face: Face | None, *, was_exported: bool) -> str:
        label = face.name if face and _is_labelled(face) else ""
        if is_placeholder(name) or folded_name(name) == folded_name(label):
            return label if label and is_placeholder(name) else name
        theirs = [f for f in self.photo.faces if _is_labelled(f) and self._means(name, f.person_id)]
        if face in theirs or (was_exported and self.is_deleted(name)):
            return label
        is_mentioned = any(self._means(name, who) for who in self.photo.mentioned_person_ids)
        if was_exported:
            changes = [f.label_revision for f in (face, *theirs) if f]
            changes.append(self.photo.mentions_revision if is_mentioned else 0)
            return label if max(changes) > self.exported_revision else name
        is_denied = face is not None and (
            face.state in _NOBODY or any(self._means(name, who) for who in face.rejected_person_ids)
        )
        # If the person is elsewhere in the photo, the region is from before a crop, flip or turn.
        return label if label or is_denied or theirs or is_mentioned else name

    def for_mention(self, name: str, *, was_exported: bool, was_corrected: bool) -> str:
        """`was_corrected` says that a region has just lost this name."""
        labelled = (face.person_id for face in self.photo.faces if _is_labelled(face))
        for person_id in (*self.photo.mentioned_person_ids, *labelled):
            if self._means(name, person_id):
                return self.names[person_id] if was_exported or was_corrected else name
        # A video's labels are exported as mentions.
        revision = (
            latest_revision(self.photo) if self.photo.duration else self.photo.mentions_revision
        )
        has_changed = revision > self.exported_revision
        is_withdrawn = was_exported and (has_changed or self.is_deleted(name))
        return "" if was_corrected or is_withdrawn else name

    def is_deleted(self, name: str) -> bool:
        return self.person_id(name) is None

    def person_id(self, name: str) -> str | None:
        """Return "" if it is not known who is meant, and None if they were deleted."""
        try:
            return self.people.find(name)
        except InvalidArgumentError as error:
            return None if error.reason == "DELETED" else ""

    def _means(self, name: str, person_id: str) -> bool:
        is_their_name = folded_name(self.names[person_id]) == folded_name(name)
        return is_their_name or self.person_id(name) == person_id


def latest_revision(photo: Photo) -> int:
    return max([photo.mentions_revision, *(face.label_revision for face in photo.faces)])


def _is_labelled(face: Face) -> bool:
    return face.state == FaceState.FACE_STATE_LABELLED
