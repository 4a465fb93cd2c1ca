"""Taking photos in: new ones, and new details or pixels for old ones."""

import hashlib
from collections.abc import Collection
from functools import partial

from whosin.v1.library_photos_pb2 import AddPhotoRequest, UpdatePhotoRequest
from whosin.v1.photo_pb2 import Box
from whosin.v1.ranking_pb2 import Ranking
from whosin_server.common import validation
from whosin_server.common.limits import MAX_FACES_IN_PHOTO
from whosin_server.common.workers import Recognition
from whosin_server.inference.ranking import Options
from whosin_server.library.analysis.analyser import Analyser, Analysis
from whosin_server.library.db import idempotency
from whosin_server.library.db.database import Database
from whosin_server.library.db.idempotency import Tombstone
from whosin_server.library.db.schema import faces, photos
from whosin_server.library.db.scope import Record, Scope
from whosin_server.library.ingest import additions, photo_store
from whosin_server.library.reading.snapshots import Snapshots
from whosin_server.library.reading.suggestions import Suggester, unstored_photo
from whosin_server.library.store import records, statements
from whosin_server.library.store.quotas import Quotas
from whosin_server.library.store.statements import Kind

_UPDATABLE = (*additions.GIVEN_COLUMNS, "image", "mentioned_person_ids")


class Intake:
    def __init__(
        self,
        database: Database,
        analyser: Analyser,
        recognition: Recognition,
        snapshots: Snapshots,
        suggester: Suggester,
        quotas: Quotas,
    ) -> None:
        self._database = database
        self._analyser = analyser
        self._recognition = recognition
        self._snapshots = snapshots
        self._suggester = suggester
        self._quotas = quotas

    def add(self, request: AddPhotoRequest, *, is_admitted: bool = False) -> str:
        """Return the photo's id. One that `is_admitted` has met the quotas, when it was queued."""
        addition = additions.check_addition(request)
        photo_id, receipt = addition.photo_id, addition.receipt
        given = {**addition.given, "sha256": addition.sha256}
        with self._database.read(request.library_id) as scope:
            library, stored = scope.library, scope.find(photos, id=photo_id)
            if additions.is_added(scope, addition, stored):
                return photo_id
            drawn = _drawn_boxes(scope, photo_id) if stored else []
        if not is_admitted:
            self._quotas.spend(self._database, library)

        boxes = [*(region.box for region in request.regions), *drawn]
        analysis = self._analyser.analyse(
            request.image,
            library.recogniser,
            known_boxes=boxes,
            preview=library.keep_previews,
            background=request.backfill,
        )
        labels = additions.labels_in(request, analysis)
        withheld = self._withheld(library, analysis, labels)

        with self._database.write(request.library_id) as scope:
            stored = scope.find(photos, id=photo_id)
            if additions.is_added(scope, addition, stored):
                return photo_id
            if stored:
                face_ids = photo_store.replace_pixels(
                    scope, self._recognition, stored, analysis, withheld, named=labels
                )
                photo_store.change(scope, photo_id, given)
            else:
                if not is_admitted:
                    self._quotas.admit_photo(scope)
                if request.reuse_deleted_id:
                    Tombstone.of(scope, "photo", photo_id).remove()
                given["is_reference"] = bool(request.portrait_of)
                face_ids = photo_store.create(scope, photo_id, analysis, given, withheld)
            named = {face_ids[index]: person_id for index, person_id in labels.items()}
            additions.state_with_photo(
                scope, photo_id, named, additions.tags_in(request, photo_id, analysis, face_ids)
            )
            if stored:  # a region may have described an erased face again
                statements.honour_opt_outs(scope)
            idempotency.note_written(scope, receipt)
        return photo_id

    def update(self, request: UpdatePhotoRequest) -> None:
        fields = validation.fields_to_update(request, request.update_mask, _UPDATABLE)
        given, photo_id = additions.given_columns(request, fields), request.photo_id
        validation.at_most(request.mentioned_person_ids, MAX_FACES_IN_PHOTO, "mentioned_person_ids")
        if pixels := self._analyse_again(request) if "image" in fields else None:
            given["sha256"] = hashlib.sha256(request.image).hexdigest()
        with self._database.write(request.library_id) as scope:
            stored = scope.get(photos, "photo", photo_id)
            if idempotency.is_repeat(scope, request, request.request_id):
                return
            if pixels:
                photo_store.replace_pixels(scope, self._recognition, stored, *pixels)
            if "mentioned_person_ids" in fields:
                earlier = statements.about_photos(scope, [photo_id])
                statements.amend(
                    scope,
                    remove=[said for said in earlier if said.kind == Kind.MENTION],
                    add=photo_store.mentions(scope, photo_id, request.mentioned_person_ids),
                )
            photo_store.change(scope, photo_id, given)

    def _analyse_again(self, request: UpdatePhotoRequest) -> tuple[Analysis, set[int]]:
        self._snapshots.current(request.library_id)  # old faces must be in today's model to match
        with self._database.read(request.library_id) as scope:
            library, stored = scope.library, scope.get(photos, "photo", request.photo_id)
            drawn = _drawn_boxes(scope, stored.id)
        self._quotas.spend(self._database, library)
        analyse = partial(
            self._analyser.analyse, request.image, library.recogniser, preview=library.keep_previews
        )
        analysis = analyse(known_boxes=drawn)
        if drawn and not analysis.has_shape(stored.width, stored.height):
            analysis = analyse()
        return analysis, self._withheld(library, analysis, {})

    def _withheld(self, library: Record, analysis: Analysis, labels: Collection[int]) -> set[int]:
        """Return the faces whose crops and descriptors the library may not keep."""
        if not library.enrolled_only:
            return set()
        rankings = enumerate(self._rank_unstored(library.id, analysis))
        return {i for i, r in rankings if not r.candidates[0].person_id and i not in labels}

    def _rank_unstored(self, library_id: str, analysis: Analysis) -> list[Ranking]:
        photo = unstored_photo(analysis, "", None)
        snapshot = self._suggester.with_photo(self._snapshots.current(library_id), photo)
        rankings = self._suggester.rank(snapshot, [photo.id], Options())
        return [rankings[face.id] for face in photo.faces]


def _drawn_boxes(scope: Scope, photo_id: str) -> list[Box]:
    drawn = scope.rows(faces, faces.c.photo_id == photo_id, faces.c.drawn)
    return [records.box_of(face) for face in drawn if not face.missing]
