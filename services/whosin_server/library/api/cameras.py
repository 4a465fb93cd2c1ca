"""Listing cameras, and correcting their clocks."""

from sqlalchemy import func

from whosin.errors import InvalidArgumentError
from whosin.v1 import library_cameras_pb2 as pb
from whosin_server.library.api import Methods
from whosin_server.library.db import idempotency, paging
from whosin_server.library.db.schema import cameras, photos
from whosin_server.library.db.scope import Record, Scope
from whosin_server.library.store import cameras as camera_store

_MAX_OFFSET_YEARS = 200


class CameraMethods(Methods):
    def list_cameras(self, request: pb.ListCamerasRequest) -> pb.ListCamerasResponse:
        with self._database.read(request.library_id) as scope:
            query = scope.query(cameras)
            rows, token = paging.page(scope.connection, query, [cameras.c.id], request)
            return pb.ListCamerasResponse(cameras=_views(scope, *rows), next_page_token=token)

    def set_clock_offset(self, request: pb.SetClockOffsetRequest) -> pb.Camera:
        if not abs(request.clock_offset) <= _MAX_OFFSET_YEARS * 366 * 86_400:
            raise InvalidArgumentError(f"clock_offset must be within {_MAX_OFFSET_YEARS} years")
        with self._database.write(request.library_id) as scope:
            camera = scope.get(cameras, "camera", request.camera_id)
            if not idempotency.is_repeat(scope, request, request.request_id):
                is_given = request.HasField("clock_offset")
                scope.update(
                    cameras, cameras.c.id == camera.id, is_given=is_given, additions_estimated=0
                )
                camera_store.set_offset(scope, camera.id, request.clock_offset)
            return _views(scope, scope.get(cameras, "camera", camera.id))[0]


def _views(scope: Scope, *rows: Record) -> list[pb.Camera]:
    clocks = scope.query(photos, camera_store.CLOCK.label("id")).subquery()
    counted = clocks.select().add_columns(func.count()).group_by(clocks.c.id)
    counts = {row.id: row[1] for row in scope.run(counted)}
    return [
        pb.Camera(
            id=row.id,
            photo_count=counts.get(row.id, 0),
            clock_offset=row.clock_offset,
            is_given=row.is_given,
        )
        for row in rows
    ]
