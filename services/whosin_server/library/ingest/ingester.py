"""Adding a photo, and giving one new details or pixels."""

import hashlib
import time
from collections.abc import Iterable, Mapping, Sequence, Set
from functools import partial
from typing import IO

from msgspec.structs import replace

from whosin.v1.library_photos_pb2 import (
    VISIBILITY_SHOWN,
    AddPhotoRequest,
    Photo,
    UpdatePhotoRequest,
)
from whosin.v1.photo_pb2 import Box
from whosin_server.common import validation
from whosin_server.common.limits import MAX_FACES_IN_PHOTO
from whosin_server.common.workers import Recognition
from whosin_server.library.analysis.analyser import Analyser, Analysis, FoundFace
from whosin_server.library.db import idempotency
from whosin_server.library.db.database import Database
from whosin_server.library.db.idempotency import Tombstone
from whosin_server.library.db.schema import faces, opt_out_templates, photo_albums, photos
from whosin_server.library.db.scope import Record, Scope
from whosin_server.library.ingest import detections, names, photo_store, portraits, regions
from whosin_server.library.ingest.enrolment import unenrolled_faces
from whosin_server.library.ingest.requests import DETAIL_COLUMNS, NewPhoto, details_in
from whosin_server.library.ingest.screening import Unwanted, opted_out_faces
from whosin_server.library.reading import views
from whosin_server.library.reading.snapshots import Snapshots
from whosin_server.library.reading.suggestions import Suggester
from whosin_server.library.store import address_book, listings, records, region_checks, statements
from whosin_server.library.store.quotas import Quotas
from whosin_server.library.store.region_checks import RegionCheck
from whosin_server.library.store.statements import Kind, Statement

_UPDATABLE = (*DETAIL_COLUMNS, "image", "mentioned_person_ids", "album_ids")


class Ingester:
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
        self._unenrolled = partial(unenrolled_faces, snapshots, suggester)
        self._quotas = quotas

    def add(
        self, request: AddPhotoRequest, video: IO[bytes] | None = None, *, is_admitted: bool = False
    ) -> Photo:
        """Return the photo, unranked. One that `is_admitted` met the quotas when it was queued."""
        # 1. Check the request, and read all that the later stages need.
        photo = NewPhoto.checked(request, video)
        with self._database.read(request.library_id) as scope:
            library, stored = scope.library, scope.find(photos, id=photo.id)
            is_retry = photo.is_retry(scope, stored)
            if is_retry and not photo.needs_a_second_look(scope):
                return views.photo_with_id(scope, photo.id)
            old_faces, said = _faces_and_statements(scope, stored)
            templates = scope.rows(opt_out_templates)
            references = regions.references_of(scope, regions.people_named(request.regions))
        if not is_admitted:
            self._quotas.spend(self._database, library)

        # 2. Find and describe the faces.
        analysis = self._analyser.analyse(
            video or request.image,
            library.recogniser,
            known_boxes=[*(region.box for region in request.regions), *_drawn_boxes(old_faces)],
            preview=library.keep_previews,
            background=request.backfill,
        )

        if is_retry:
            unwanted = self._unwanted(library, templates, analysis, stored, {}, said)
            return self._restore_discarded(library.id, photo, analysis, unwanted)

        # 3. Decide which faces the regions and the portrait mean.
        taken = _spoken_for(analysis, old_faces)
        check = regions.check_regions(
            self._recognition, request.regions, analysis, references, taken
        )
        found = _without_unfounded(analysis, check)
        subject = portraits.face_of(request.portrait_of, found, names.labels_in(check))

        # 4. Find the faces of which only the box may be kept.
        said += names.without_boxes(photo.id, request)
        said += names.in_regions(photo.id, replace(check, face_ids={i: str(i) for i in found}))
        unwanted = self._unwanted(library, templates, analysis, stored, photo.details, said)

        # 5. Store it all, unless the same request got there first.
        with self._database.write(request.library_id) as scope:
            stored = scope.find(photos, id=photo.id)
            if not photo.is_retry(scope, stored):
                if not (stored or is_admitted):
                    self._quotas.admit_photo(scope)
                match = photo_store.match_faces(scope, self._recognition, photo.id, stored, found)
                _store(scope, photo, stored, analysis, match, check, subject, unwanted)
            return views.photo_with_id(scope, photo.id)

    def update(self, request: UpdatePhotoRequest) -> Photo:
        fields = validation.fields_to_update(request, request.update_mask, _UPDATABLE)
        photo_id, details = request.photo_id, details_in(request, fields)
        validation.at_most(request.mentioned_person_ids, MAX_FACES_IN_PHOTO, "mentioned_person_ids")
        if "visibility" in details:
            details["visibility"] = request.visibility or VISIBILITY_SHOWN
        mentioned = request.mentioned_person_ids if "mentioned_person_ids" in fields else None
        pixels = self._analyse_again(request, details, mentioned) if "image" in fields else None
        with self._database.write(request.library_id) as scope:
            stored = scope.get(photos, "photo", photo_id)
            if idempotency.is_repeat(scope, request, request.request_id):
                return views.photo_with_id(scope, photo_id)
            if pixels:
                analysis, unwanted = pixels
                found = dict(enumerate(analysis.faces))
                match = photo_store.match_faces(scope, self._recognition, photo_id, stored, found)
                details["sha256"] = hashlib.sha256(request.image).hexdigest()
                photo_store.save_photo(scope, stored, analysis, match, details)
                photo_store.save_faces(scope, analysis, match, names.Names(), unwanted)
                region_checks.drop(scope, photo_id)
            else:
                photo_store.update_photo(scope, stored, details)
            if "album_ids" in fields:
                photo_store.save_albums(scope, photo_id, request.album_ids)
            if mentioned is not None:
                address_book.require(scope, mentioned)
                earlier = statements.about_photos(scope, [photo_id])
                statements.amend(
                    scope,
                    remove=[said for said in earlier if said.kind == Kind.MENTION],
                    add=names.mentions(photo_id, mentioned),
                )
            return views.photo_with_id(scope, photo_id)

    def _analyse_again(
        self,
        request: UpdatePhotoRequest,
        details: Mapping[str, object],
        mentioned: Iterable[str] | None,
    ) -> tuple[Analysis, Unwanted]:
        self._snapshots.current(request.library_id)  # old faces must be in today's model to match
        with self._database.read(request.library_id) as scope:
            library, stored = scope.library, scope.get(photos, "photo", request.photo_id)
            old_faces, said = _faces_and_statements(scope, stored)
            templates = scope.rows(opt_out_templates)
        self._quotas.spend(self._database, library)
        analyse = partial(
            self._analyser.analyse, request.image, library.recogniser, preview=library.keep_previews
        )
        analysis = analyse(known_boxes=_drawn_boxes(old_faces))
        if analysis.known_faces and not analysis.has_shape(stored.width, stored.height):
            analysis = analyse()
        if mentioned is not None:
            said = [each for each in said if each.kind != Kind.MENTION]
            said += names.mentions(stored.id, mentioned)
        return analysis, self._unwanted(library, templates, analysis, stored, details, said)

    def _unwanted(
        self,
        library: Record,
        templates: Sequence[Record],
        analysis: Analysis,
        stored: Record | None,
        details: Mapping[str, object],
        said: Sequence[Statement],
    ) -> Unwanted:
        return Unwanted(
            self._unenrolled(library, analysis, stored, details, said),
            opted_out_faces(self._database, self._analyser, templates, analysis),
        )

    def _restore_discarded(
        self, library_id: str, photo: NewPhoto, analysis: Analysis, unwanted: Unwanted
    ) -> Photo:
        """Keep the discarded faces that may now be kept. A repeated request changes no more."""
        with self._database.write(library_id) as scope:
            stored = scope.get(photos, "photo", photo.id)
            if photo.needs_a_second_look(scope):
                found = dict(enumerate(analysis.faces))
                match = photo_store.match_faces(scope, self._recognition, photo.id, stored, found)
                photo_store.restore_discarded(scope, stored, analysis, match, unwanted)
            return views.photo_with_id(scope, photo.id)


def _store(
    scope: Scope,
    photo: NewPhoto,
    stored: Record | None,
    analysis: Analysis,
    match: photo_store.FaceMatch,
    check: RegionCheck,
    subject: int | None,
    unwanted: Unwanted,
) -> None:
    request, check = photo.request, replace(check, face_ids=match.ids)
    details = {} if stored and request.keep_details else photo.details
    columns: dict[str, object] = {**details, "sha256": photo.sha256}
    unboxed, portrait = names.without_boxes(photo.id, request), None
    if subject is not None:
        portrait = Statement(photo.id, match.ids[subject], Kind.PERSON, request.portrait_of)
        # A restored portrait starts its face's lifetime again.
        columns |= {"added_at": time.time()} if stored else {"is_reference": True}
    if request.reuse_deleted_id:
        Tombstone.of(scope, "photo", photo.id).remove()
    accepted = names.accept(scope, photo.id, unboxed + names.in_regions(photo.id, check), portrait)

    photo_store.save_photo(scope, stored, analysis, match, columns)
    if request.album_ids:  # the same file may come once for each album that it is in
        earlier = scope.rows(photo_albums, photo_albums.c.photo_id == photo.id)
        album_ids = [*request.album_ids, *(row.album_id for row in earlier)]
        photo_store.save_albums(scope, photo.id, album_ids)
    photo_store.save_faces(scope, analysis, match, accepted, unwanted)
    added = statements.amend(scope, add=accepted.said).added
    if request.regions and not accepted.has_removals:
        stated = [said for said in added if said not in unboxed]
        check = replace(check, stated=stated, is_open=check.is_open and subject is None)
        region_checks.put(scope, photo.id, check)
    idempotency.note_written(scope, photo.request_hash)


def _faces_and_statements(
    scope: Scope, stored: Record | None
) -> tuple[Sequence[Record], list[Statement]]:
    if stored is None:
        return (), []
    present = scope.rows(faces, faces.c.photo_id == stored.id, ~faces.c.missing)
    return present, statements.about_photos(scope, [stored.id])


def _drawn_boxes(rows: Iterable[Record]) -> list[Box]:
    return [records.box_of(face) for face in rows if face.drawn]


def _spoken_for(analysis: Analysis, rows: Iterable[Record]) -> Set[int]:
    """Return the faces that a person has already drawn, or said something final of."""
    boxes = [records.box_of(face) for face in rows if face.drawn or face.state in listings.STATED]
    return detections.same_spots([face.detected.box for face in analysis.faces], boxes).keys()


def _without_unfounded(analysis: Analysis, check: RegionCheck) -> dict[int, FoundFace]:
    """Leave out what was described only for a region that is ignored, or that lies elsewhere."""
    placed = zip(check.regions, check.placement.faces, strict=True)
    wanted = {face for region, face in placed if not region.ignored}
    wanted.update(analysis.known_faces[len(check.as_drawn) :])
    return {
        index: face
        for index, face in enumerate(analysis.faces)
        if index in wanted or index not in analysis.undetected
    }
