"""Erasing someone by portrait, finding those who consent late, and opt-out templates."""

from dataclasses import replace

from google.protobuf.empty_pb2 import Empty
from sqlalchemy import func

from whosin.v1 import library_consent_pb2 as pb
from whosin.v1.library_faces_pb2 import FACE_STATE_LABELLED, FACE_STATE_NOT_A_FACE
from whosin_server.common import validation
from whosin_server.library.analysis.analyser import Analysis
from whosin_server.library.api.erasing import ErasingMethods
from whosin_server.library.db import idempotency, paging, schema
from whosin_server.library.db.schema import faces, people, photos
from whosin_server.library.db.scope import Scope
from whosin_server.library.ingest import portraits
from whosin_server.library.jobs import portrait_search
from whosin_server.library.reading.suggestions import unstored_photo
from whosin_server.library.store import erasure, opt_out_templates, person_erasure, retention, undo


class ConsentMethods(ErasingMethods):
    def erase_by_portrait(self, request: pb.EraseByPortraitRequest) -> pb.PortraitErasure:
        validation.at_most(request.also_face_ids, validation.MAX_FACES_IN_LABEL, "also_face_ids")
        core, library_id = self._core, request.library_id
        core.snapshots.current(library_id)  # which may change its recogniser
        portrait = unstored_photo(self._portrait(library_id, request.image), "", None)
        core.settler.settle(library_id)
        snapshot = core.snapshots.current(library_id)
        found = portrait_search.search(
            self._database,
            core.suggester,
            core.trials,
            core.workers.recognition,
            snapshot,
            portrait,
        )
        if request.dry_run:
            with self._database.read(library_id) as scope:
                return _plan(scope, request, found)
        with self._database.write(library_id) as scope:
            erased = idempotency.once(
                scope,
                request,
                request.request_id,
                pb.PortraitErasure,
                lambda: _erase(scope, _plan(scope, request, found)),
            )
        self._finish_erasing(scope, erased.receipt)
        return erased

    def list_discarded_photos(
        self, request: pb.ListDiscardedPhotosRequest
    ) -> pb.ListDiscardedPhotosResponse:
        with self._database.read(request.library_id) as scope:
            columns = photos.c["id", "title", "sha256"]
            query = scope.query(photos, *columns, func.count().label("size")).join(faces)
            query = query.where(*retention.may_come_back(scope)).group_by(*columns)
            rows, token = paging.page(scope.connection, query, [photos.c.id], request)
        shown = [
            pb.DiscardedPhoto(
                photo_id=row.id, title=row.title, sha256=row.sha256, face_count=row.size
            )
            for row in rows
        ]
        return pb.ListDiscardedPhotosResponse(photos=shown, next_page_token=token)

    def set_opt_out_template(self, request: pb.SetOptOutTemplateRequest) -> Empty:
        with self._database.read(request.library_id) as scope:
            opt_out_templates.require_opted_out(scope, request.person_id)
        (face,) = self._portrait(request.library_id, request.image).faces
        with self._database.write(request.library_id, unsettles=False) as scope:
            if not idempotency.is_repeat(scope, request, request.request_id):
                opt_out_templates.put(scope, request.person_id, face.look, face.packed_face)
        return Empty()

    def delete_opt_out_template(self, request: pb.DeleteOptOutTemplateRequest) -> Empty:
        with self._database.write(request.library_id, unsettles=False) as scope:
            scope.get(people, "person", request.person_id)
            if not idempotency.is_repeat(scope, request, request.request_id):
                opt_out_templates.drop(scope, request.person_id)
        self._database.finish_erasing()
        return Empty()

    def list_opt_out_templates(
        self, request: pb.ListOptOutTemplatesRequest
    ) -> pb.ListOptOutTemplatesResponse:
        ids = schema.opt_out_templates.c.person_id
        with self._database.read(request.library_id) as scope:
            query = scope.query(schema.opt_out_templates, ids)
            rows, token = paging.page(scope.connection, query, [ids], request)
        person_ids = [row.person_id for row in rows]
        return pb.ListOptOutTemplatesResponse(person_ids=person_ids, next_page_token=token)

    def _portrait(self, library_id: str, image: bytes) -> Analysis:
        """Analyse a portrait with the library's recogniser, and keep only its subject."""
        with self._database.read(library_id) as scope:
            library = scope.library
        self._core.quotas.spend(self._database, library)
        analysis = self._core.analyser.analyse(image, library.recogniser)
        return replace(analysis, faces=[portraits.subject_in(analysis)])


def _plan(
    scope: Scope, request: pb.EraseByPortraitRequest, found: portrait_search.Found
) -> pb.PortraitErasure:
    still_open = {
        face.id: found.probabilities[face.id]
        for face in scope.rows_among(faces, "id", found.probabilities)
        if not (face.erased or face.state in (FACE_STATE_LABELLED, FACE_STATE_NOT_A_FACE))
    }
    sure, doubtful = person_erasure.sure_and_doubtful(still_open)
    if not found.is_certain:
        sure, doubtful = [], sure + doubtful
    if found.person_id:
        scope.get(people, "person", found.person_id)  # they may have been merged meanwhile
    receipt = person_erasure.plan(scope, found.person_id, {*sure, *request.also_face_ids})
    kept = dict.fromkeys([*doubtful, *receipt.doubtful_face_ids])
    going = set(receipt.face_ids)
    receipt.doubtful_face_ids[:] = [face_id for face_id in kept if face_id not in going]
    return pb.PortraitErasure(
        library_id=scope.library_id,
        receipt=receipt,
        person_id=found.person_id,
        doubtful_person_ids=found.doubtful_person_ids,
    )


def _erase(scope: Scope, plan: pb.PortraitErasure) -> pb.PortraitErasure:
    if plan.person_id:
        person_erasure.erase_likeness(scope, plan.person_id, set(plan.receipt.face_ids))
        person_erasure.delete(scope, plan.person_id, is_erased=True)
    elif plan.receipt.face_ids:
        erasure.erase_faces(scope, scope.rows_among(faces, "id", plan.receipt.face_ids))
        undo.note_erasure(scope)
    return plan
