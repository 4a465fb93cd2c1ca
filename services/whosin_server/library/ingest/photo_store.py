"""Writing an analysed photo, so that the faces it had keep their ids and what was said of them."""

import hashlib
import time
from collections.abc import Iterable, Mapping, Sequence
from enum import Enum, auto
from typing import Any, NamedTuple

from whosin.v1.library_changes_pb2 import CHANGE_KIND_PHOTO_STORED
from whosin.v1.library_faces_pb2 import FACE_STATE_LABELLED
from whosin.v1.library_photos_pb2 import VISIBILITY_EXCLUDED
from whosin.v1.photo_pb2 import Box
from whosin.v1.recognition_pb2 import FaceDescriptor
from whosin_server.common import clocks
from whosin_server.common.workers import Recognition
from whosin_server.library.analysis.analyser import Analysis, FoundFace
from whosin_server.library.analysis.reembedding import model_versions_of
from whosin_server.library.db.schema import (
    UNDATED,
    crops,
    descriptors,
    faces,
    people,
    photo_albums,
    photos,
    previews,
)
from whosin_server.library.db.scope import Record, Scope
from whosin_server.library.ingest.names import Names
from whosin_server.library.ingest.rematching import rematch
from whosin_server.library.ingest.screening import Unwanted
from whosin_server.library.ingest.zones import local_time
from whosin_server.library.store import (
    cameras,
    change_feed,
    erasure,
    listings,
    records,
    retention,
    scene_ids,
    statements,
)
from whosin_server.library.store.statements import Kind

_TIME_AND_PLACE = ("given_taken_at", "file_taken_at", "given_position", "file_position")


class Fate(Enum):
    KEPT = auto()
    DISCARDED = auto()
    """Only its box is stored, until its photo comes again after the person has been enrolled."""
    ERASED = auto()


class FaceMatch(NamedTuple):
    """Which stored face each face of an analysis is. Faces go by their index in the analysis."""

    photo_id: str
    ids: dict[int, str]
    """Of all that are to be stored, old and new."""
    old: Mapping[int, Record]
    gone: Sequence[Record] = ()
    """The stored faces that were not found again."""

    @property
    def new(self) -> list[int]:
        return [index for index in self.ids if index not in self.old]


def face_id(photo_id: str, number: int) -> str:
    return hashlib.blake2b(f"{number}:{photo_id}".encode(), digest_size=10).hexdigest()


def match_faces(
    scope: Scope,
    recognition: Recognition,
    photo_id: str,
    stored: Record | None,
    found: Mapping[int, FoundFace],
) -> FaceMatch:
    rows = scope.rows(faces, faces.c.photo_id == photo_id) if stored else ()
    models = {face.look.model for face in found.values()}
    row_of = {face.id: row for row, face in enumerate(rows) if face.recogniser in models}
    described = {
        row_of[each.face_id]: FaceDescriptor.FromString(each.look)
        for each in scope.rows_among(descriptors, "face_id", row_of)
    }
    matches = rematch(recognition, list(map(records.box_of, rows)), described, [*found.values()])
    old = {index: rows[matches[place]] for place, index in enumerate(found) if place in matches}
    numbered = enumerate((i for i in found if i not in old), stored.faces_made if stored else 0)
    ids = {index: face_id(photo_id, number) for number, index in numbered}
    gone = [face for row, face in enumerate(rows) if row not in matches.values()]
    return FaceMatch(photo_id, ids | {index: face.id for index, face in old.items()}, old, gone)


def save_photo(
    scope: Scope,
    stored: Record | None,
    analysis: Analysis,
    match: FaceMatch,
    columns: Mapping[str, object],
) -> None:
    """Store a photo's own row and its preview."""
    row = {
        "width": analysis.width,
        "height": analysis.height,
        "model": analysis.model,
        "file_taken_at": local_time(scope, analysis),
        "file_position": analysis.position,
        "file_camera": analysis.camera,
        "duration": analysis.duration,
        "faces_made": (stored.faces_made if stored else 0) + len(match.new),
        **columns,
    }
    if stored:
        update_photo(scope, stored, row)
        scope.delete(previews, previews.c.photo_id == stored.id)
        scope.has_erased = True
    else:
        row |= {"id": match.photo_id, "added_at": time.time(), "revision": scope.revision}
        scope.insert(photos, [{**row, **_derived(row)}])
        cameras.note_photo(scope, match.photo_id, row)
        scope.update_library(photo_count=scope.library.photo_count + 1)
        change_feed.announce(scope, CHANGE_KIND_PHOTO_STORED, photo_id=match.photo_id)
    if analysis.preview and scope.library.keep_previews:
        scope.insert(previews, [{"photo_id": match.photo_id, "jpeg": analysis.preview}])


def update_photo(scope: Scope, stored: Record, columns: Mapping[str, object]) -> None:
    if not columns.keys().isdisjoint(_TIME_AND_PLACE):
        scene_ids.hand_over(scope, stored.id)
    derived = _derived({**stored._asdict(), **columns})
    this = photos.c.id == stored.id
    scope.update(photos, this, **columns, **derived, revision=scope.revision)
    if columns.get("visibility") == VISIBILITY_EXCLUDED:
        listings.withdraw_suggestions(scope, scope.rows(faces, faces.c.photo_id == stored.id))
    cameras.note_photo(scope, stored.id, {**stored._asdict(), **columns})
    cameras.drop_unused(scope, stored.camera, stored.file_camera)
    change_feed.announce(scope, CHANGE_KIND_PHOTO_STORED, photo_id=stored.id)


def save_albums(scope: Scope, photo_id: str, album_ids: Iterable[str]) -> None:
    scope.delete(photo_albums, photo_albums.c.photo_id == photo_id)
    scope.insert(photo_albums, [{"photo_id": photo_id, "album_id": each} for each in {*album_ids}])


def save_faces(
    scope: Scope, analysis: Analysis, match: FaceMatch, names: Names, unwanted: Unwanted
) -> None:
    """Store each face's box, and its crops and descriptors if the library may keep them."""
    fate_of = _fates(scope, match, names, unwanted)
    kept = [index for index, fate in fate_of.items() if fate is Fate.KEPT]
    rows = {
        index: _columns(analysis, index, match.old.get(index))
        | {"erased": fate is not Fate.KEPT, "discarded": fate is Fate.DISCARDED}
        for index, fate in fate_of.items()
    }
    erasure.erase_faces(scope, [face for index, face in match.old.items() if index not in kept])
    for table in (descriptors, crops):
        scope.delete_among(table, "face_id", [face.id for face in match.old.values()])
    scope.update_each(faces, {face.id: rows[index] for index, face in match.old.items()})
    unnamed = {"photo_id": match.photo_id, **listings.UNNAMED}
    scope.insert(faces, [{"id": match.ids[index], **unnamed, **rows[index]} for index in match.new])
    _save_descriptors(scope, analysis, {match.ids[index]: analysis.faces[index] for index in kept})
    if match.gone:
        _drop_gone(scope, match)


def restore_discarded(
    scope: Scope, stored: Record, analysis: Analysis, match: FaceMatch, unwanted: Unwanted
) -> None:
    """Store what may now be kept of a photo's discarded faces, and leave its others alone."""
    fate_of = _fates(scope, match, Names(), unwanted)
    old = {i: f for i, f in match.old.items() if f.discarded and fate_of[i] is Fate.KEPT}
    if old:
        ids = {index: face.id for index, face in old.items()}
        save_faces(scope, analysis, FaceMatch(stored.id, ids, old), Names(), unwanted)
        update_photo(scope, stored, {})


def add_box(scope: Scope, photo_id: str, box: Box) -> str:
    """Store a drawn face of which there are no pixels to describe, and return its id."""
    photo = scope.get(photos, "photo", photo_id)
    row = {"id": face_id(photo_id, photo.faces_made), "photo_id": photo_id, **_box_columns(box)}
    models = model_versions_of(scope.library)._asdict()
    scope.insert(faces, [{**row, **models, **listings.UNNAMED, "drawn": True, "erased": True}])
    update_photo(scope, photo, {"faces_made": photo.faces_made + 1})
    return face_id(photo_id, photo.faces_made)


def _fates(scope: Scope, match: FaceMatch, names: Names, unwanted: Unwanted) -> dict[int, Fate]:
    """Decide of which faces the library may hold crops and descriptors."""
    named_now = {said.face_id: said.subject for said in names.said if said.kind == Kind.PERSON}
    labels = {f.id: f.person_id for f in match.old.values() if f.state == FACE_STATE_LABELLED}
    labels |= named_now
    opted_out = {p.id for p in scope.rows_among(people, "id", {*labels.values()}) if p.opted_out}
    # An erased face that has moved cannot be recognised, so any new face may be it.
    has_lost_erased = any(face.erased and not face.discarded for face in match.gone)
    may_come_back, rejected = set[str](), set[str]()
    if discarded := [face.id for face in match.old.values() if face.discarded]:
        may_come_back.update(
            scope.ids(faces, faces.c.id.in_(discarded), *retention.may_come_back(scope))
        )
        said = statements.about_faces(scope, discarded if scope.library.enrolled_only else ())
        rejected.update(each.face_id for each in said if each.kind == Kind.NOT_PERSON)

    def fate(index: int) -> Fate:
        this, old = match.ids[index], match.old.get(index)
        if labels.get(this) in opted_out or (this in names.of_deleted and this not in labels):
            return Fate.ERASED
        if this in named_now or (old and not old.erased):
            return Fate.KEPT
        if old and this not in may_come_back:
            return Fate.DISCARDED if old.discarded else Fate.ERASED
        if has_lost_erased or (index in unwanted.opted_out and this not in labels):
            return Fate.ERASED
        is_nobody = this not in labels and (index in unwanted.unenrolled or this in rejected)
        return Fate.DISCARDED if is_nobody else Fate.KEPT

    return {index: fate(index) for index in match.ids}


def _columns(analysis: Analysis, index: int, old: Record | None) -> dict[str, object]:
    detected = analysis.faces[index].detected
    is_still_drawn = bool(old and old.drawn) and index in analysis.known_faces
    return {
        **_box_columns(detected.box),
        **analysis.model_versions._asdict(),
        "drawn": index in analysis.undetected or is_still_drawn,
        "missing": False,
        "clarity": _clarity(analysis, analysis.faces[index]),
        "appearances": [(span.start, span.end) for span in detected.appearances] or None,
    }


def _clarity(analysis: Analysis, face: FoundFace) -> float:
    """Return a face's quality, less so as its nose is further from midway between its eyes."""
    points = [complex(p.x * analysis.width, p.y * analysis.height) for p in face.detected.landmarks]
    if not points or points[0] == points[1]:
        return 0.0
    right_eye, left_eye, nose, *_ = points
    turn = abs(((nose - right_eye) / (left_eye - right_eye)).real - 0.5)
    return face.look.quality * max(1 - turn, 0)


def _box_columns(box: Box) -> dict[str, float]:
    return {"x": box.x, "y": box.y, "width": box.width, "height": box.height}


def _save_descriptors(scope: Scope, analysis: Analysis, found: Mapping[str, FoundFace]) -> None:
    if not scope.library.recogniser:
        scope.update_library(**analysis.model_versions._asdict())
    if analysis.model_versions != model_versions_of(scope.library) or not all(
        analysis.model_versions
    ):
        scope.update_library(has_stale_faces=True)
    scope.insert(
        descriptors,
        (
            {
                "face_id": stored_id,
                "detection": face.detected.evidence.SerializeToString(),
                "look": face.look.SerializeToString(),
                "clothes": face.clothes and face.clothes.SerializeToString(),
            }
            for stored_id, face in found.items()
        ),
    )
    scope.insert(
        crops,
        ({"face_id": i, "face": f.packed_face, "torso": f.packed_torso} for i, f in found.items()),
    )


def _drop_gone(scope: Scope, match: FaceMatch) -> None:
    """Keep those of which something was said, and erased ones that no new face accounts for."""
    awaited = {said.face_id for said in statements.about_photos(scope, [match.photo_id])}
    erased = {face.id for face in match.gone if face.erased and not face.discarded}
    if len(erased) > len(match.new):
        awaited |= erased
    scope.update_each(faces, {face.id: {"missing": True} for face in match.gone})
    erasure.delete_faces(scope, [face for face in match.gone if face.id not in awaited])


def _derived(row: Mapping[str, Any]) -> dict[str, object]:
    """Return the columns that follow from a photo's time."""
    period = clocks.parse_period(row.get("given_taken_at") or row["file_taken_at"])
    if period is None:
        return {"wall_clock": UNDATED, "taken_span": 0.0, "clock_offset": 0.0}
    wall_clock = clocks.wall_seconds(period.start) + row.get("clock_offset", 0.0)
    return {"wall_clock": wall_clock, "taken_span": period.seconds}
