"""Faces that a person draws where the detector missed or doubted them."""

import hashlib
from collections.abc import Set
from dataclasses import replace

from whosin.errors import FailedPreconditionError, InvalidArgumentError
from whosin.v1.evidence_pb2 import MassFunction
from whosin.v1.library_faces_pb2 import FACE_STATE_DOUBTFUL, DrawFaceRequest, Face
from whosin_server.common import validation
from whosin_server.library.analysis.analyser import Analyser, Analysis
from whosin_server.library.db import idempotency
from whosin_server.library.db.database import Database
from whosin_server.library.db.schema import descriptors, faces, opt_out_templates, photos, previews
from whosin_server.library.db.scope import Record, Scope
from whosin_server.library.ingest import detections, photo_store
from whosin_server.library.ingest.names import Names
from whosin_server.library.ingest.screening import Unwanted, opted_out_faces
from whosin_server.library.store import labels, listings, records, statements, undo
from whosin_server.library.store.quotas import Quotas
from whosin_server.library.store.statements import Kind, Statement

_UNDOUBTED = 0.9


def draw_face(
    database: Database, analyser: Analyser, quotas: Quotas, request: DrawFaceRequest
) -> str:
    """Return the face's id. A box over a face that is already there is that face."""
    validation.box(request.box, "box")
    with database.read(request.library_id) as scope:
        library, stored = scope.library, scope.get(photos, "photo", request.photo_id)
        image = request.image or _preview_of(scope, stored)
        templates = scope.rows(opt_out_templates)
    sha256 = hashlib.sha256(request.image).hexdigest() if request.image else stored.sha256
    quotas.spend(database, library)
    analysis = analyser.analyse(image, library.recogniser, known_boxes=[request.box])
    opted_out = opted_out_faces(database, analyser, templates, analysis)
    with database.write(request.library_id) as scope:
        return idempotency.once(
            scope,
            request,
            request.request_id,
            Face,
            lambda: _draw(scope, quotas, request, sha256, analysis, opted_out),
        ).id


def require_own_file(photo: Record, sha256: str) -> None:
    if sha256 != photo.sha256:
        raise InvalidArgumentError(
            f"image is not photo {photo.id!r}; send the very file that was added, "
            "or first give the photo this one with UpdatePhoto",
            reason="WRONG_FILE",
        )


def _draw(
    scope: Scope,
    quotas: Quotas,
    request: DrawFaceRequest,
    sha256: str,
    analysis: Analysis,
    opted_out: Set[int],
) -> Face:
    photo, (index,) = scope.get(photos, "photo", request.photo_id), analysis.known_faces
    require_own_file(photo, sha256)
    present = scope.rows(faces, faces.c.photo_id == photo.id)
    spots = detections.same_spots(
        [analysis.faces[index].detected.box], list(map(records.box_of, present))
    )
    old = present[spots[0]] if spots else None
    face_id = old.id if old else photo_store.face_id(photo.id, photo.faces_made)
    person_id = labels.person_named(scope, quotas, request)
    erases = labels.confirm_erasing(scope, request, person_id, [old] if old else [])
    said = [Statement(photo.id, face_id, Kind.PERSON, person_id)] if person_id else []

    doubt = _doubt_of(scope, old) if old else None
    was_hidden = doubt is not None
    if was_hidden:  # it is now a drawn face, and stays one when the photo is analysed again
        analysis = replace(analysis, undetected={index})
    # A preview's crop is poorer than the one that is stored.
    if old is None or was_hidden or old.erased or old.missing or request.image:
        match = photo_store.FaceMatch(photo.id, {index: face_id}, {index: old} if old else {})
        unwanted = Unwanted({index} if scope.library.enrolled_only else set(), opted_out)
        photo_store.save_faces(scope, analysis, match, Names(said), unwanted)
    if old and old.state == FACE_STATE_DOUBTFUL:
        listings.withdraw_suggestions(scope, [old])
    photo_store.update_photo(scope, photo, {"faces_made": photo.faces_made + (old is None)})

    drawn = undo.Drawn(face_id, doubt) if old is None or doubt else undo.NOTHING_DRAWN
    denial = Statement(photo.id, face_id, Kind.NOT_A_FACE)
    amendment = statements.amend(scope, add=said, remove=[denial])
    labels.record(
        scope,
        "draw_face",
        request,
        amendment,
        person_id,
        has_erased=erases,
        drawn=drawn,
    )
    return Face(id=face_id)


def _doubt_of(scope: Scope, face: Record) -> bytes | None:
    """Return what the detector said of a face, if it or settling doubts the face."""
    described = scope.find(descriptors, face_id=face.id)
    if described is None:
        return None
    (probability,) = detections.face_probabilities([MassFunction.FromString(described.detection)])
    is_doubted = probability < _UNDOUBTED or face.state == FACE_STATE_DOUBTFUL
    return bytes(described.detection) if is_doubted else None


def _preview_of(scope: Scope, photo: Record) -> bytes:
    preview = scope.find(previews, photo_id=photo.id)
    if preview is None:
        raise FailedPreconditionError(
            f"the library keeps no preview of photo {photo.id!r}; send its file as `image`",
            reason="NO_PREVIEW",
        )
    return bytes(preview.jpeg)
