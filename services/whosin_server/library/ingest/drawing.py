"""Faces that a person draws where the detector missed them."""

from whosin.errors import FailedPreconditionError, InvalidArgumentError
from whosin.v1.library_faces_pb2 import FACE_STATE_LABELLED, DrawFaceRequest, Face
from whosin_server.common import validation
from whosin_server.library.analysis.analyser import Analyser, Analysis
from whosin_server.library.db import idempotency
from whosin_server.library.db.database import Database
from whosin_server.library.db.schema import faces, photos, previews
from whosin_server.library.db.scope import Record, Scope
from whosin_server.library.ingest import photo_store
from whosin_server.library.ingest.rematching import overlaps
from whosin_server.library.store import address_book, records, statements, undo
from whosin_server.library.store.quotas import Quotas
from whosin_server.library.store.statements import Kind, Statement

_SAME_FACE_OVERLAP = 0.4


def draw_face(
    database: Database, analyser: Analyser, quotas: Quotas, request: DrawFaceRequest
) -> str:
    """Return the face's id. A box over a face that is already there is that face."""
    validation.box(request.box, "box")
    with database.read(request.library_id) as scope:
        library, stored = scope.library, scope.get(photos, "photo", request.photo_id)
        image = request.image or _preview_of(scope, stored)
    quotas.spend(database, library)
    analysis = analyser.analyse(image, library.recogniser, known_boxes=[request.box])
    if not analysis.has_shape(stored.width, stored.height):
        raise InvalidArgumentError(
            f"image is {analysis.width} x {analysis.height}, so it is not photo "
            f"{stored.id!r}, which is {stored.width} x {stored.height}"
        )
    with database.write(request.library_id) as scope:
        return idempotency.once(
            scope, request, request.request_id, Face, lambda: _draw(scope, request, analysis)
        ).id


def _draw(scope: Scope, request: DrawFaceRequest, analysis: Analysis) -> Face:
    stored, (index,) = scope.get(photos, "photo", request.photo_id), analysis.known_faces
    present = scope.rows(faces, faces.c.photo_id == stored.id)
    overlap = overlaps([analysis.faces[index].detected.box], list(map(records.box_of, present)))[0]
    withheld = {index} if scope.library.enrolled_only and not request.person_id else set()
    if is_new := not (overlap > _SAME_FACE_OVERLAP).any():
        face_id = photo_store.add_faces(scope, stored, analysis, [index], withheld)[index]
    else:
        face = present[int(overlap.argmax())]
        face_id = face.id
        if face.state == FACE_STATE_LABELLED:
            withheld.clear()
        elif face.erased and not request.person_id:
            withheld.add(index)
        if face.erased or face.missing or request.image:  # a preview's crop would be the poorer
            photo_store.refresh_faces(scope, analysis, {index: face}, withheld)
    photo_store.change(scope, stored.id, {})

    said = [Statement(stored.id, face_id, Kind.PERSON, request.person_id)] * bool(request.person_id)
    address_book.require(scope, [label.subject for label in said])
    denial = Statement(stored.id, face_id, Kind.NOT_A_FACE)
    amendment = statements.amend(scope, add=said, remove=[denial])
    statements.honour_opt_outs(scope)
    undo.record(scope, "draw_face", amendment, drawn_face_id=face_id if is_new else "")
    return Face(id=face_id)


def _preview_of(scope: Scope, photo: Record) -> bytes:
    preview = scope.find(previews, photo_id=photo.id)
    if preview is None:
        raise FailedPreconditionError(
            f"the library keeps no preview of photo {photo.id!r}; send its file as `image`",
            reason="NO_PREVIEW",
        )
    return bytes(preview.jpeg)
