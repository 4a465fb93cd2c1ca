"""Reading faces, and saying who they are."""

from dataclasses import replace

from whosin.errors import InvalidArgumentError
from whosin.v1 import library_faces_pb2 as pb
from whosin_server.common import validation
from whosin_server.inference.caller_evidence import in_library_frame
from whosin_server.library.api import Methods
from whosin_server.library.db import idempotency, paging
from whosin_server.library.db.schema import faces, photos
from whosin_server.library.db.scope import Record, Scope
from whosin_server.library.ingest.drawing import draw_face
from whosin_server.library.reading import views
from whosin_server.library.reading.suggestions import options_from
from whosin_server.library.store import address_book, statements, undo
from whosin_server.library.store.statements import VERDICTS, Kind, Statement

_KIND_OF_VERDICT = {
    pb.VERDICT_UNSPECIFIED: Kind.PERSON,
    pb.VERDICT_PERSON: Kind.PERSON,
    pb.VERDICT_NOT_PERSON: Kind.NOT_PERSON,
    pb.VERDICT_IGNORE: Kind.STRANGER,
    pb.VERDICT_NOT_A_FACE: Kind.NOT_A_FACE,
}


class FaceMethods(Methods):
    def get_face(self, request: pb.GetFaceRequest) -> pb.Face:
        with self._database.read(request.library_id) as scope:
            address_book.require(scope, request.evidence_person_ids)
            (face,) = views.faces_of(scope, [scope.get(faces, "face", request.face_id)])
        if not request.ranking.skip:
            snapshot = self._core.snapshots.current(request.library_id)
            options = options_from(request.ranking)
            if request.evidence:
                evidence = in_library_frame(request, sorted(snapshot.album.statements.people))
                options = replace(options, evidence={face.id: evidence})
            rankings = self._core.suggester.rank(snapshot, [face.photo_id], options)
            views.show_rankings([face], rankings)
        return face

    def list_faces(self, request: pb.ListFacesRequest) -> pb.ListFacesResponse:
        with self._database.read(request.library_id) as scope:
            query = scope.query(faces)
            if request.person_id:
                address_book.require(scope, [request.person_id])
                query = query.filter_by(person_id=request.person_id)
            if request.group_id:
                query = query.filter_by(group_id=request.group_id)
            if request.states:
                query = query.where(faces.c.state.in_(set(request.states)))
            order = [faces.c.probability, faces.c.id]
            rows, token = paging.page(scope.connection, query, order, request, descending=True)
            return pb.ListFacesResponse(faces=views.faces_of(scope, rows), next_page_token=token)

    def label_faces(self, request: pb.LabelFacesRequest) -> pb.Action:
        validation.choice(request.verdict, pb.Verdict.DESCRIPTOR, "verdict")
        validation.at_most(request.face_ids, validation.MAX_FACES_IN_LABEL, "face_ids")
        needs_person = _KIND_OF_VERDICT.get(request.verdict) in statements.ABOUT_A_PERSON
        if needs_person != bool(request.person_id):
            verdict = pb.Verdict.Name(request.verdict or pb.VERDICT_PERSON)
            raise InvalidArgumentError(f"{verdict} takes {'a' if needs_person else 'no'} person_id")
        if not (request.face_ids or request.group_id or request.photo_id):
            raise InvalidArgumentError("give face_ids, a group_id or a photo_id")
        with self._database.write(request.library_id) as scope:
            return idempotency.once(
                scope, request, request.request_id, pb.Action, lambda: _label(scope, request)
            )

    def draw_face(self, request: pb.DrawFaceRequest) -> pb.Face:
        face_id = draw_face(self._database, self._core.analyser, self._core.quotas, request)
        return self.get_face(pb.GetFaceRequest(library_id=request.library_id, face_id=face_id))

    def undo(self, request: pb.UndoRequest) -> pb.Action:
        with self._database.write(request.library_id) as scope:
            return idempotency.once(
                scope,
                request,
                request.request_id,
                pb.Action,
                lambda: undo.take_back(scope, request.action_id),
            )


def _label(scope: Scope, request: pb.LabelFacesRequest) -> pb.Action:
    address_book.require(scope, {request.person_id} - {""})
    chosen, swept = _chosen(scope, request), _swept(scope, request)
    if request.verdict == pb.VERDICT_CLEAR:
        earlier = statements.about_faces(scope, [face.id for face in (*chosen, *swept)])
        return undo.record(scope, "label", statements.amend(scope, remove=earlier))

    kind = _KIND_OF_VERDICT[request.verdict]
    # Naming a whole group leaves out the faces already said not to be that person.
    earlier = statements.about_faces(scope, [face.id for face in swept])
    rejected = {
        s.face_id for s in earlier if (s.kind, s.subject) == (Kind.NOT_PERSON, request.person_id)
    }
    targets = [*chosen, *(face for face in swept if face.id not in rejected)]
    said = [Statement(face.photo_id, face.id, kind, request.person_id) for face in targets]
    return undo.record(scope, "label", statements.amend(scope, add=said))


def _chosen(scope: Scope, request: pb.LabelFacesRequest) -> list[Record]:
    rows = scope.rows_among(faces, "id", set(request.face_ids))
    if missing := set(request.face_ids) - {face.id for face in rows}:
        raise scope.not_found("face", min(missing))
    return rows


def _swept(scope: Scope, request: pb.LabelFacesRequest) -> list[Record]:
    """Return the faces of the request's group and photo on which there is no verdict yet."""
    rows: list[Record] = []
    if request.group_id:
        rows += scope.rows(faces, faces.c.group_id == request.group_id)
        if not rows:
            raise scope.not_found("group", request.group_id)
    if request.photo_id:
        scope.get(photos, "photo", request.photo_id)
        rows += scope.rows(faces, faces.c.photo_id == request.photo_id)
    return [face for face in rows if face.state not in VERDICTS.values()]
