"""Correcting cameras' clocks, whenever one of them has taken enough new photos to tell more."""

from collections.abc import Sequence
from contextlib import suppress

from whosin.v1.clothing_pb2 import ClothesDescriptor
from whosin.v1.library_photos_pb2 import VISIBILITY_EXCLUDED
from whosin_server.common.workers import Clothing
from whosin_server.inference.camera_clocks import Sighting, estimate_offsets
from whosin_server.library.analysis.outages import ClothingDownError
from whosin_server.library.db.database import Database
from whosin_server.library.db.schema import cameras, descriptors, faces, photos
from whosin_server.library.db.scope import Record, Scope
from whosin_server.library.store import cameras as camera_store
from whosin_server.library.store import records

_GROWTH = 1.2
_LATEST_FACES = 3000


def are_due(scope: Scope) -> bool:
    found = scope.rows(cameras)
    return len(found) > 1 and any(c.additions > _GROWTH * c.additions_estimated for c in found)


def correct_clocks(database: Database, clothing: Clothing, library_id: str) -> None:
    """This goes by the groups, so it waits for a time when the library is settled."""
    with database.read(library_id) as scope:
        if scope.library.settled_revision < scope.revision or not are_due(scope):
            return
        before, rows = scope.rows(cameras), _latest_faces(scope)
    known = {camera.id: camera.clock_offset for camera in before if camera.is_given}
    # A phone, which records its place and its zone, sets its clock by the network.
    known = {row.clock: 0.0 for row in rows if _is_networked(row)} | known
    sightings = [
        Sighting(
            row.clock,
            row.wall_clock - row.clock_offset,
            row.group_id,
            ClothesDescriptor.FromString(row.clothes),
        )
        for row in rows
    ]
    with suppress(ClothingDownError):
        offsets = estimate_offsets(clothing, sightings, known) if sightings else {}
        _store(database, library_id, before, offsets)


def _latest_faces(scope: Scope) -> Sequence[Record]:
    times = photos.c["wall_clock", "clock_offset", "file_taken_at", "file_position"]
    columns = (camera_store.CLOCK.label("clock"), *times, faces.c.group_id, descriptors.c.clothes)
    query = scope.query(faces, *columns).join(descriptors).join(photos)
    query = query.where(
        camera_store.CLOCK != "",
        photos.c.visibility != VISIBILITY_EXCLUDED,
        faces.c.group_id != "",
        faces.c.clothes_model == scope.library.clothes_model,
        descriptors.c.clothes.is_not(None),
    )
    return scope.run(query.order_by(photos.c.added_at.desc(), faces.c.id).limit(_LATEST_FACES))


def _is_networked(photo: Record) -> bool:
    moment = records.parse_moment(photo.file_taken_at)
    return bool(photo.file_position and moment and moment.tzinfo)


def _store(
    database: Database, library_id: str, before: Sequence[Record], offsets: dict[str, float]
) -> None:
    changed = [c.id for c in before if abs(offsets.get(c.id, c.clock_offset) - c.clock_offset) > 60]
    with database.write(library_id, unsettles=bool(changed)) as scope:
        scope.update_each(cameras, {c.id: {"additions_estimated": c.additions} for c in before})
        for camera in scope.rows_among(cameras, "id", changed):
            if not camera.is_given:
                camera_store.set_offset(scope, camera.id, offsets[camera.id])
