"""Reading faces, and saying who they are."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial

from sqlalchemy import true

from whosin.errors import InvalidArgumentError
from whosin.v1 import library_faces_pb2 as pb
from whosin.v1.library_photos_pb2 import VISIBILITY_HIDDEN, VISIBILITY_SHOWN
from whosin_server.common import validation
from whosin_server.inference.evidence.caller import in_library_frame
from whosin_server.library.api import Methods
from whosin_server.library.db import idempotency, paging
from whosin_server.library.db.schema import faces
from whosin_server.library.ingest.drawing import draw_face
from whosin_server.library.reading import views
from whosin_server.library.reading.suggestions import options_from
from whosin_server.library.store import address_book, labels, listings, undo, visibility


class FaceMethods(Methods):
    def get_face(self, request: pb.GetFaceRequest) -> pb.Face:
        with self._database.read(request.library_id) as scope:
            address_book.require(scope, request.evidence_person_ids)
            (face,) = views.faces_of(scope, [scope.get(faces, "face", request.face_id)])
        if not request.ranking.skip:
            snapshot = self._core.snapshots.current(request.library_id)
            options = options_from(request.ranking)
            if request.evidence:
                evidence = in_library_frame(request, sorted(snapshot.people))
                options = replace(options, evidence={face.id: evidence})
            rankings = self._core.suggester.rank(snapshot, [face.photo_id], options)
            views.show_rankings([face], rankings)
            self._hide_witnesses(request.library_id, [face])
        return face

    def list_faces(self, request: pb.ListFacesRequest) -> pb.ListFacesResponse:
        with self._database.read(request.library_id) as scope:
            listed = visibility.listed(
                scope,
                faces,
                listings.IS_COUNTED if request.states else true(),
                album_id=request.album_id,
                visibilities=[VISIBILITY_SHOWN] + [VISIBILITY_HIDDEN] * request.include_hidden,
                references=request.include_references,
            )
            query = listed.select()
            if request.person_id:
                address_book.require(scope, [request.person_id])
                query = query.filter_by(person_id=request.person_id)
            if request.group_id:
                query = query.filter_by(group_id=request.group_id)
            if request.states:
                query = query.where(listed.c.state.in_(set(request.states)))
            order = [listed.c.probability, listed.c.id]
            rows, token = paging.page(scope.connection, query, order, request, descending=True)
            return pb.ListFacesResponse(faces=views.faces_of(scope, rows), next_page_token=token)

    def label_faces(self, request: pb.LabelFacesRequest) -> pb.Action:
        _check(request)
        spared = self._suggested_in_photo(request) if request.verdict == pb.VERDICT_IGNORE else ()
        with self._database.write(request.library_id) as scope:
            write = partial(labels.label, scope, self._core.quotas, request, spared)
            action = idempotency.once(scope, request, request.request_id, pb.Action, write)
        if not action.id:
            self._core.after_erasing(request.library_id)
        return action

    def draw_face(self, request: pb.DrawFaceRequest) -> pb.Face:
        face_id = draw_face(self._database, self._core.analyser, self._core.quotas, request)
        if request.allow_erasing:
            self._core.after_erasing(request.library_id)
        return self.get_face(pb.GetFaceRequest(library_id=request.library_id, face_id=face_id))

    def undo(self, request: pb.UndoRequest) -> pb.Action:
        if request.dry_run:
            with self._database.read(request.library_id) as scope:
                return undo.latest(scope, request)
        described = pb.Action()

        def take_back() -> pb.Action:
            described.CopyFrom(action := undo.latest(scope, request))
            undo.take_back(scope, action.id)
            action.ClearField("description")  # the receipt must hold no name
            return action

        with self._database.write(request.library_id) as scope:
            action = idempotency.once(scope, request, request.request_id, pb.Action, take_back)
        action.description = described.description
        return action

    def _suggested_in_photo(self, request: pb.LabelFacesRequest) -> Collection[str]:
        if not request.photo_id:
            return ()
        snapshot = self._core.snapshots.current(request.library_id)
        options = options_from(pb.RankingOptions())
        rankings = self._core.suggester.rank(snapshot, [request.photo_id], options)
        return {face_id for face_id, ranking in rankings.items() if ranking.candidates[0].person_id}


def _check(request: pb.LabelFacesRequest) -> None:
    validation.choice(request.verdict, pb.Verdict.DESCRIPTOR, "verdict")
    for field in ("face_ids", "rejected_face_ids"):
        validation.at_most(getattr(request, field), validation.MAX_FACES_IN_LABEL, field)
    verdict = pb.Verdict.Name(request.verdict or pb.VERDICT_PERSON)
    is_naming = request.verdict in labels.NAMING
    if not is_naming and request.new_person_name:
        raise InvalidArgumentError(f"{verdict} takes no new_person_name")
    if request.verdict in (pb.VERDICT_NOT_PERSON, pb.VERDICT_CLEAR) and request.rejected_face_ids:
        raise InvalidArgumentError(f"{verdict} takes no rejected_face_ids")
    needs_person = is_naming or request.verdict == pb.VERDICT_NOT_PERSON
    if needs_person != bool(request.person_id or request.new_person_name):
        raise InvalidArgumentError(f"{verdict} takes {'a' if needs_person else 'no'} person_id")
    if not (request.face_ids or request.group_id or request.photo_id):
        raise InvalidArgumentError("give face_ids, a group_id or a photo_id")
