"""Finding one person's faces, by a selfie or by a face of the library."""

import hashlib
import logging
from collections.abc import Iterator, Mapping, Sequence
from itertools import islice

from sqlalchemy import select

from whosin.errors import InvalidArgumentError, PermissionDeniedError
from whosin.v1 import library_search_pb2 as pb
from whosin.v1.library_faces_pb2 import Face
from whosin_server.inference.album import Photo
from whosin_server.library.api import Methods
from whosin_server.library.db import paging
from whosin_server.library.db.schema import faces, photos
from whosin_server.library.db.scope import Record, Scope, batches
from whosin_server.library.db.viewer import current_viewer
from whosin_server.library.ingest import portraits
from whosin_server.library.ingest.requests import check_probability
from whosin_server.library.reading import group_views, views
from whosin_server.library.store import guests, records, scene_ids, visibility

DEFAULT_MIN_PROBABILITY = 0.5

logger = logging.getLogger(__name__)
logger.setLevel(logging.INFO)

_FACES_IN_QUERY = 2000
_SELFIE_FAULTS = {
    "NO_FACE": "no face was found in this picture",
    "SEVERAL_FACES": "this picture shows several people; give one of the person alone",
}


class SearchMethods(Methods):
    def search_faces(self, request: pb.SearchFacesRequest) -> pb.SearchFacesResponse:
        viewer, library_id = current_viewer.get(), request.library_id
        least = _checked_threshold(request)
        if viewer.is_guest:
            with self._database.write(library_id, unsettles=False) as scope:
                guests.admit_search(scope)
        probabilities = self._probabilities(request, least)
        with self._database.read(library_id) as scope:
            rows, token = _page(scope, probabilities, request)
            found = views.faces_of(scope, rows)
        if viewer.is_guest:
            with self._database.write(library_id, unsettles=False) as scope:
                stored = {face.id for face in scope.rows_among(faces, "id", [f.id for f in found])}
                found = [_for_guest(face) for face in found if face.id in stored]
                guests.keep_matches(scope, found)
        # A subject may be a name or an address, which logs never hold.
        who = viewer.subject and hashlib.sha256(viewer.subject.encode()).hexdigest()[:16]
        logger.info(
            "Searched library %r for %s %s: %d matches",
            *(library_id, "guest" if viewer.is_guest else "caller", who or "-", len(found)),
        )
        matches = [pb.SearchMatch(face=face, probability=probabilities[face.id]) for face in found]
        return pb.SearchFacesResponse(matches=matches, next_page_token=token)

    def _probabilities(self, request: pb.SearchFacesRequest, least: float) -> Mapping[str, float]:
        selfie = self._selfie(request) if request.image else None
        overview = self._core.overviews.current(request.library_id)
        search = group_views.search_in(overview)
        if selfie:
            return search.by_picture(selfie, least)
        row = group_views.row_of(self._database, request.library_id, overview, request.face_id)
        return search.by_face(row, least)

    def _selfie(self, request: pb.SearchFacesRequest) -> Photo:
        recogniser = self._core.snapshots.current(request.library_id).model_versions.recogniser
        with self._database.read(request.library_id) as scope:
            library = scope.library
        self._core.quotas.spend(self._database, library)
        analysis = self._core.analyser.analyse(request.image, recogniser)
        try:
            face = portraits.subject_in(analysis)
        except InvalidArgumentError as error:
            raise InvalidArgumentError(_SELFIE_FAULTS[error.reason], reason=error.reason) from None
        taken_at = records.parse_moment(analysis.taken_at)
        return Photo("", (face.with_id(""),), taken_at, is_reference=True)


def _checked_threshold(request: pb.SearchFacesRequest) -> float:
    if bool(request.image) == bool(request.face_id):
        raise InvalidArgumentError("give either an image or a face_id")
    check_probability(request.min_probability, "min_probability")
    least = request.min_probability or DEFAULT_MIN_PROBABILITY
    if current_viewer.get().is_guest and (request.face_id or least < DEFAULT_MIN_PROBABILITY):
        raise PermissionDeniedError(
            f"a guest searches by an image, with a min_probability of {DEFAULT_MIN_PROBABILITY} "
            "or more",
            reason="WRONG_ROLE",
        )
    return least


def _page(
    scope: Scope, probabilities: Mapping[str, float], request: pb.SearchFacesRequest
) -> tuple[Sequence[Record], str]:
    def key(face_id: str) -> tuple[float, str]:
        return -probabilities[face_id], face_id

    limit = paging.page_limit(request.page_size)
    remaining = paging.remaining(probabilities, key, request)
    page = list(islice(_listed(scope, remaining, request), limit + 1))
    rows = sorted(scope.rows_among(faces, "id", page[:limit]), key=lambda face: key(face.id))
    return rows, paging.make_token(key(page[limit - 1])) if len(page) > limit else ""


def _listed(scope: Scope, face_ids: Sequence[str], request: pb.SearchFacesRequest) -> Iterator[str]:
    """Yield, in order, those faces that the caller may see and that lie where they asked."""
    listed = visibility.listed(scope, faces, faces.c.erased.is_not(True), album_id=request.album_id)
    query = select(listed.c.id)
    if request.event_id:
        event_id = scene_ids.current(scope, "event", request.event_id)
        in_event = scope.query(photos).filter_by(id=listed.c.photo_id, event_id=event_id)
        query = query.where(in_event.exists())
    first = paging.page_limit(request.page_size) + 1  # which is all, unless some are left out
    for batch in (face_ids[:first], *batches(face_ids[first:], _FACES_IN_QUERY)):
        allowed = set(scope.connection.scalars(query.where(listed.c.id.in_(batch))))
        yield from (face_id for face_id in batch if face_id in allowed)


def _for_guest(face: Face) -> Face:
    return Face(id=face.id, photo_id=face.photo_id, box=face.box, appearances=face.appearances)
