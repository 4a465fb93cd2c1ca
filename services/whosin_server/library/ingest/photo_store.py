"""Writing an analysed photo, so that the faces it had keep their ids and what was said of them."""

import hashlib
import time
from collections.abc import Collection, Iterable, Mapping, Sequence, Set

from whosin.v1 import library_changes_pb2 as kinds
from whosin.v1.library_faces_pb2 import FACE_STATE_LABELLED
from whosin.v1.recognition_pb2 import FaceDescriptor
from whosin_server.common.workers import Recognition
from whosin_server.library.analysis.analyser import Analysis
from whosin_server.library.analysis.reembedding import describers_of
from whosin_server.library.db.schema import crops, descriptors, faces, photos, previews
from whosin_server.library.db.scope import Record, Scope
from whosin_server.library.ingest.rematching import rematch
from whosin_server.library.store import (
    address_book,
    change_feed,
    erasure,
    listings,
    records,
    statements,
)
from whosin_server.library.store.statements import Kind, Statement


def face_id(photo_id: str, number: int) -> str:
    return hashlib.blake2b(f"{number}:{photo_id}".encode(), digest_size=10).hexdigest()


def create(
    scope: Scope,
    photo_id: str,
    analysis: Analysis,
    given: Mapping[str, object],
    withheld: Set[int],
) -> list[str]:
    """Store a new photo and return its faces' ids. Faces in `withheld` keep only their box."""
    face_ids = [face_id(photo_id, number) for number in range(len(analysis.faces))]
    row = {
        **_from_file(analysis),
        **given,
        "id": photo_id,
        "wall_clock": records.wall_clock(str(given.get("given_taken_at") or analysis.taken_at)),
        "faces_made": len(face_ids),
        "added_at": time.time(),
        "revision": scope.revision,
    }
    scope.insert(photos, [row])
    scope.update_library(photo_count=scope.library.photo_count + 1)
    _insert_faces(scope, photo_id, analysis, dict(enumerate(face_ids)), withheld)
    _store_preview(scope, photo_id, analysis)
    change_feed.announce(scope, kinds.CHANGE_KIND_PHOTO_STORED, photo_id=photo_id)
    return face_ids


def replace_pixels(
    scope: Scope,
    recognition: Recognition,
    photo: Record,
    analysis: Analysis,
    withheld: Set[int],
    *,
    named: Collection[int] = (),
) -> list[str]:
    """Store a photo's new analysis, and return its faces' ids."""
    old = scope.rows(faces, faces.c.photo_id == photo.id)
    matches = _match(scope, recognition, old, analysis)
    fresh = [index for index in range(len(analysis.faces)) if index not in matches]
    matched = {face.id for face in matches.values()}
    gone = [face for face in old if face.id not in matched]
    erased, awaited = _still_erased(matches, fresh, gone, named)
    enrolled = {index for index, face in matches.items() if face.state == FACE_STATE_LABELLED}
    withheld = (withheld - enrolled) | erased
    new_ids = add_faces(scope, photo, analysis, fresh, withheld)
    refresh_faces(scope, analysis, matches, withheld)

    kept = awaited | {said.face_id for said in statements.about_photos(scope, [photo.id])}
    scope.update_each(faces, {face.id: {"missing": True} for face in gone})
    erasure.delete_faces(scope, [face for face in gone if face.id not in kept])

    scope.delete(previews, previews.c.photo_id == photo.id)
    _store_preview(scope, photo.id, analysis)
    change(scope, photo.id, _from_file(analysis))
    scope.has_erased = True
    face_ids = new_ids | {index: face.id for index, face in matches.items()}
    return [face_ids[index] for index in range(len(analysis.faces))]


def add_faces(
    scope: Scope, photo: Record, analysis: Analysis, indices: Sequence[int], withheld: Set[int]
) -> dict[int, str]:
    numbered = enumerate(indices, photo.faces_made)
    face_ids = {index: face_id(photo.id, number) for number, index in numbered}
    _insert_faces(scope, photo.id, analysis, face_ids, withheld)
    made = photo.faces_made + len(indices)
    scope.update(photos, photos.c.id == photo.id, faces_made=made, revision=scope.revision)
    return face_ids


def refresh_faces(
    scope: Scope, analysis: Analysis, matches: Mapping[int, Record], withheld: Set[int]
) -> None:
    """Give stored faces the boxes, crops and descriptors of the found faces that match them."""
    erasure.erase_faces(scope, [face for index, face in matches.items() if index in withheld])
    for table in (descriptors, crops):
        scope.delete_among(table, "face_id", [face.id for face in matches.values()])
    scope.update_each(
        faces,
        {
            face.id: {**_as_found(analysis, index, withheld), "missing": False}
            for index, face in matches.items()
        },
    )
    _describe(scope, analysis, {i: face.id for i, face in matches.items()}, withheld)


def change(scope: Scope, photo_id: str, values: Mapping[str, object]) -> None:
    this = photos.c.id == photo_id
    scope.update(photos, this, **values, revision=scope.revision)
    taken_at = records.taken_at_of(scope.get(photos, "photo", photo_id))
    scope.update(photos, this, wall_clock=records.wall_clock(taken_at))
    change_feed.announce(scope, kinds.CHANGE_KIND_PHOTO_STORED, photo_id=photo_id)


def mentions(scope: Scope, photo_id: str, person_ids: Collection[str]) -> list[Statement]:
    address_book.require(scope, person_ids)
    return [Statement(photo_id, "", Kind.MENTION, person_id) for person_id in person_ids]


def _match(
    scope: Scope, recognition: Recognition, old: Sequence[Record], analysis: Analysis
) -> dict[int, Record]:
    recogniser = analysis.describers.recogniser
    index_of = {face.id: i for i, face in enumerate(old) if face.recogniser == recogniser}
    looks = {
        index_of[row.face_id]: FaceDescriptor.FromString(row.look)
        for row in scope.rows_among(descriptors, "face_id", index_of)
    }
    matches = rematch(recognition, list(map(records.box_of, old)), looks, analysis.faces)
    return {new_index: old[old_index] for new_index, old_index in matches.items()}


def _still_erased(
    matches: Mapping[int, Record],
    fresh: Collection[int],
    gone: Iterable[Record],
    named: Collection[int],
) -> tuple[set[int], set[str]]:
    """Return the found faces that stay erased, and the ids of erased ones that may yet return.

    What was erased stays so, unless someone names that very face again. One that moved cannot be
    recognised, so any fresh face may be it; with too few of those, it is remembered.
    """
    erased = {index for index, face in matches.items() if face.erased}
    if lost := {face.id for face in gone if face.erased}:
        erased.update(fresh)
    return erased.difference(named), lost if len(fresh) < len(lost) else set()


def _from_file(analysis: Analysis) -> dict[str, object]:
    return {
        "width": analysis.width,
        "height": analysis.height,
        "model": analysis.model,
        "file_taken_at": analysis.taken_at,
        "file_position": analysis.position,
    }


def _as_found(analysis: Analysis, index: int, withheld: Set[int]) -> dict[str, object]:
    box = analysis.faces[index].detected.box
    return {
        "x": box.x,
        "y": box.y,
        "width": box.width,
        "height": box.height,
        **analysis.describers._asdict(),
        "drawn": index in analysis.undetected,
        "erased": index in withheld,
    }


def _insert_faces(
    scope: Scope, photo_id: str, analysis: Analysis, face_ids: Mapping[int, str], withheld: Set[int]
) -> None:
    rows: Iterable[dict[str, object]] = (
        {"id": new_id, "photo_id": photo_id, **_as_found(analysis, i, withheld), **listings.UNNAMED}
        for i, new_id in face_ids.items()
    )
    scope.insert(faces, rows)
    _describe(scope, analysis, face_ids, withheld)


def _describe(
    scope: Scope, analysis: Analysis, face_ids: Mapping[int, str], withheld: Set[int]
) -> None:
    found = {face_ids[index]: analysis.faces[index] for index in face_ids.keys() - withheld}
    if not scope.library.recogniser:
        scope.update_library(**analysis.describers._asdict())
    if analysis.describers != describers_of(scope.library) or not all(analysis.describers):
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


def _store_preview(scope: Scope, photo_id: str, analysis: Analysis) -> None:
    if analysis.preview and scope.library.keep_previews:
        scope.insert(previews, [{"photo_id": photo_id, "jpeg": analysis.preview}])
