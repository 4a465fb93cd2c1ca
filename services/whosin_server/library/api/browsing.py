"""Finding photos by person, date, event and place."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import CompoundSelect, Subquery, func, select, union_all

from whosin.v1 import library_photos_pb2 as pb
from whosin.v1.library_faces_pb2 import FACE_STATE_DOUBTFUL, FACE_STATE_NOT_A_FACE
from whosin_server.common import clocks, validation
from whosin_server.inference.context.towns import town_at
from whosin_server.library.api import Methods
from whosin_server.library.db import paging
from whosin_server.library.db.schema import UNDATED, faces, photos, statements
from whosin_server.library.db.scope import Condition, Scope
from whosin_server.library.ingest.requests import check_probability
from whosin_server.library.reading import views
from whosin_server.library.store import address_book, records, scene_ids, visibility
from whosin_server.library.store.statements import Kind

_MENTION_AMONG_FACES = 0.5
"""The probability of a mention by itself, in a photo with faces. With none, it is taken as sure."""


class BrowsingMethods(Methods):
    def list_photos(self, request: pb.ListPhotosRequest) -> pb.ListPhotosResponse:
        with self._database.read(request.library_id) as scope:
            listed = visibility.listed(
                scope,
                photos,
                album_id=request.album_id,
                visibilities=_visibilities(request),
                references=request.include_references,
            )
            query = listed.select().where(*_conditions(scope, listed, request))
            order = [listed.c.wall_clock, listed.c.id]
            rows, token = paging.page(scope.connection, query, order, request, descending=True)
            shown = views.photos_of(scope, rows)
        if request.HasField("ranking"):
            self._rank(request.library_id, shown, request.ranking)
        return pb.ListPhotosResponse(photos=shown, next_page_token=token)

    def list_events(self, request: pb.ListEventsRequest) -> pb.ListEventsResponse:
        with self._database.read(request.library_id) as scope:
            photo = visibility.listed(scope, photos, album_id=request.album_id).c
            events = (
                select(
                    photo.event_id.label("id"),
                    func.min(photo.wall_clock).label("first"),
                    func.max(photo.wall_clock).label("last"),
                    func.count().label("size"),
                    func.min(photo.id).label("cover"),
                )
                .where(photo.event_id != "", photo.wall_clock > UNDATED)
                .group_by(photo.event_id)
                .subquery()
            )
            order = [events.c.first, events.c.cover]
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
            photo = visibility.listed(scope, photos, album_id=request.album_id).c
            columns = (func.count().label("size"), func.min(photo.id).label("cover"))
            places = (
                select(photo.place_id.label("id"), *columns)
                .where(photo.place_id != "")
                .group_by(photo.place_id)
                .subquery()
            )
            order = [places.c.size, places.c.cover]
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
                name=town_at(position) if (position := positions[place.cover]) else "",
            )
            for place in rows
        ]
        return pb.ListPlacesResponse(places=shown, next_page_token=token)


def _visibilities(request: pb.ListPhotosRequest) -> set[int]:
    for each in request.visibilities:
        validation.choice(each, pb.Visibility.DESCRIPTOR, "visibilities")
    return {each or pb.VISIBILITY_SHOWN for each in request.visibilities} or {pb.VISIBILITY_SHOWN}


def _conditions(
    scope: Scope, listed: Subquery, request: pb.ListPhotosRequest
) -> Iterator[Condition]:
    photo = listed.c
    validation.at_most(request.person_ids, validation.MAX_PEOPLE_IN_SEARCH, "person_ids")
    check_probability(request.min_probability, "min_probability")
    address_book.require(scope, request.person_ids)
    are_together = len(set(request.person_ids)) > 1
    for person_id in request.person_ids:
        yield photo.id.in_(_showing(scope, person_id, request.min_probability, are_together))
    if request.owner:
        yield photo.owner == request.owner
    if start := validation.moment(request.taken_from, "taken_from"):
        since = records.wall_clock(start)
        yield (photo.wall_clock >= since) | (photo.wall_clock + photo.taken_span > since)
    if end := validation.moment(request.taken_before, "taken_before"):
        yield (photo.wall_clock > UNDATED) & (photo.wall_clock < records.wall_clock(end))
    if request.event_id:
        yield photo.event_id == scene_ids.current(scope, "event", request.event_id)
    if request.place_id:
        yield photo.place_id == scene_ids.current(scope, "place", request.place_id)


def _showing(scope: Scope, person_id: str, least: float, in_person: bool) -> CompoundSelect[Any]:
    """Someone mentioned may have their back turned; but each face may also be someone else's."""
    photo_ids = scope.query(faces, faces.c.photo_id)
    theirs = photo_ids.where(faces.c.person_id == person_id)
    tagged = photo_ids.where(faces.c.tagged_person_id == person_id)
    seen = theirs.where(faces.c.probability >= least) if least else tagged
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
    return union_all(seen, mentioned)
