"""Finding photos by person, date, event and place."""

from collections.abc import Iterator

from sqlalchemy import func, union_all

from whosin.v1 import library_photos_pb2 as pb
from whosin.v1.library_faces_pb2 import FACE_STATE_DOUBTFUL, FACE_STATE_NOT_A_FACE
from whosin_server.common import clocks, validation
from whosin_server.library.api import Methods
from whosin_server.library.db import paging
from whosin_server.library.db.schema import UNDATED, faces, photos, statements
from whosin_server.library.db.scope import Condition, Scope
from whosin_server.library.ingest.requests import check_probability
from whosin_server.library.reading import views
from whosin_server.library.reading.suggestions import options_from
from whosin_server.library.store import address_book, records, scene_ids
from whosin_server.library.store.statements import Kind

_MENTION_AMONG_FACES = 0.5
"""The probability of a mention by itself, in a photo with faces. With none, it is taken as sure."""


class BrowsingMethods(Methods):
    def list_photos(self, request: pb.ListPhotosRequest) -> pb.ListPhotosResponse:
        with self._database.read(request.library_id) as scope:
            query = scope.query(photos).where(*_conditions(scope, request))
            order = [photos.c.wall_clock, photos.c.id]
            rows, token = paging.page(scope.connection, query, order, request, descending=True)
            shown = views.photos_of(scope, rows)
        if request.HasField("ranking") and not request.ranking.skip:
            snapshot = self._core.snapshots.current(request.library_id)
            views.rank_photos(shown, self._core.suggester, snapshot, options_from(request.ranking))
        return pb.ListPhotosResponse(photos=shown, next_page_token=token)

    def list_events(self, request: pb.ListEventsRequest) -> pb.ListEventsResponse:
        with self._database.read(request.library_id) as scope:
            events = (
                scope.query(
                    photos,
                    photos.c.event_id.label("id"),
                    func.min(photos.c.wall_clock).label("first"),
                    func.max(photos.c.wall_clock).label("last"),
                    func.count().label("size"),
                    func.min(photos.c.id).label("cover"),
                )
                .where(photos.c.event_id != "", photos.c.wall_clock > UNDATED)
                .group_by(photos.c.event_id)
                .subquery()
            )
            order = [events.c.first, events.c.id]
            rows, token = paging.page(
                scope.connection, events.select(), order, request, descending=True
            )
        shown = [
            pb.Event(
                id=event.id,
                first_taken_at=clocks.wall_time(event.first),
                last_taken_at=clocks.wall_time(event.last),
                photo_count=event.size,
                cover_photo_id=event.cover,
            )
            for event in rows
        ]
        return pb.ListEventsResponse(events=shown, next_page_token=token)

    def list_places(self, request: pb.ListPlacesRequest) -> pb.ListPlacesResponse:
        with self._database.read(request.library_id) as scope:
            columns = (func.count().label("size"), func.min(photos.c.id).label("cover"))
            places = (
                scope.query(photos, photos.c.place_id.label("id"), *columns)
                .where(photos.c.place_id != "")
                .group_by(photos.c.place_id)
                .subquery()
            )
            order = [places.c.size, places.c.id]
            rows, token = paging.page(
                scope.connection, places.select(), order, request, descending=True
            )
            covers = scope.rows_among(photos, "id", [place.cover for place in rows])
        positions = {photo.id: records.position_of(photo) for photo in covers}
        shown = [
            pb.Place(
                id=place.id,
                position=views.position_message(positions[place.cover]),
                photo_count=place.size,
                cover_photo_id=place.cover,
            )
            for place in rows
        ]
        return pb.ListPlacesResponse(places=shown, next_page_token=token)


def _conditions(scope: Scope, request: pb.ListPhotosRequest) -> Iterator[Condition]:
    validation.at_most(request.person_ids, validation.MAX_PEOPLE_IN_SEARCH, "person_ids")
    check_probability(request.min_probability, "min_probability")
    address_book.require(scope, request.person_ids)
    are_together = len(set(request.person_ids)) > 1
    for person_id in request.person_ids:
        yield _shows(scope, person_id, request.min_probability, in_person=are_together)
    if start := validation.moment(request.taken_from, "taken_from"):
        since = records.wall_clock(start)
        yield (photos.c.wall_clock >= since) | (photos.c.wall_clock + photos.c.taken_span > since)
    if end := validation.moment(request.taken_before, "taken_before"):
        yield (photos.c.wall_clock > UNDATED) & (photos.c.wall_clock < records.wall_clock(end))
    if request.event_id:
        yield photos.c.event_id == scene_ids.current(scope, "event", request.event_id)
    if request.place_id:
        yield photos.c.place_id == scene_ids.current(scope, "place", request.place_id)


def _shows(scope: Scope, person_id: str, least: float, *, in_person: bool) -> Condition:
    """Someone mentioned may have their back turned; but each face may also be someone else's."""
    photo_ids = scope.query(faces, faces.c.photo_id)
    theirs = photo_ids.where(faces.c.person_id == person_id)
    seen = theirs.where(faces.c.probability >= least)
    mentioned = scope.query(statements, statements.c.photo_id).filter_by(
        kind=Kind.MENTION, subject=person_id
    )
    in_that_photo = faces.c.photo_id == statements.c.photo_id
    if least > _MENTION_AMONG_FACES:
        is_real = faces.c.state.not_in([FACE_STATE_NOT_A_FACE, FACE_STATE_DOUBTFUL])
        others = photo_ids.where(in_that_photo, is_real, ~faces.c.missing)
        mentioned = mentioned.where(~others.exists())
    if in_person:
        seen = seen.where(~faces.c.is_picture)
        mentioned = mentioned.where(~theirs.where(in_that_photo, faces.c.is_picture).exists())
    return photos.c.id.in_(union_all(seen, mentioned))
