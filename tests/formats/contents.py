"""All that users put into a library, as plain data that every release must give alike."""

import hashlib
import io
import json
import zipfile

from whosin import FaceState

ADMIN_KEY = "the-admin-key-of-the-stored-formats"
QUEUED = "queued"
"""The id of a photo that is stored while still in the queue, and so left out of the contents."""

_STATED = (
    FaceState.FACE_STATE_LABELLED,
    FaceState.FACE_STATE_IGNORED,
    FaceState.FACE_STATE_NOT_A_FACE,
)


def contents_of(library):
    everything = library.list_photos(visibility="any", include_references=True)
    photos = [photo for photo in everything if photo.id != QUEUED]
    faces = [face for photo in photos for face in photo.faces]
    described = library.describe()
    return {
        "settings": [described.settings.keep_previews, described.quota.max_photos],
        "people": {
            p.id: [p.name, list(p.nicknames), p.gender, p.birth_date, p.opted_out]
            for p in library.list_people(include_hidden=True)
        },
        "photos": {photo.id: _photo(library, photo) for photo in photos},
        "faces": {face.id: _face(library, face) for face in faces},
        "statements": _statements(library),
    }


def _photo(library, photo):
    return {
        "title": photo.title,
        "sha256": photo.sha256,
        "taken_at": photo.taken_at,
        "position": [photo.position.latitude, photo.position.longitude],
        "mentions": sorted(photo.mentioned_person_ids),
        "is_reference": photo.is_reference,
        "preview": _digest(library.get_preview(photo.id)),
    }


def _face(library, face):
    return {
        "box": [round(getattr(face.box, side), 5) for side in ("x", "y", "width", "height")],
        "stated": [face.state, face.person_id] if face.state in _STATED else None,
        "rejected": sorted(face.rejected_person_ids),
        "crop": None if face.erased else _digest(library.get_crop(face.id)),
    }


def _statements(library):
    """Pins, splits and machine tags show in full only in an export."""
    library.export(file := io.BytesIO())
    with zipfile.ZipFile(file) as archive:
        rows = map(json.loads, archive.read("statements.jsonl").splitlines())
    return sorted(
        " ".join(row[column] for column in ("kind", "photo_id", "face_id", "subject"))
        for row in rows
        if row["photo_id"] != QUEUED
    )


def _digest(data):
    return hashlib.sha256(data).hexdigest()[:16]
