"""Where crops live: in the database, and in the end in object storage if there is any.

A crop is always committed to the database with its face, and moved out afterwards, so an outage of
the storage loses nothing and delays no upload. Each object has a row, written before the object
itself; once a row points to no crop, its object is deleted.
"""

import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from typing import TYPE_CHECKING, NamedTuple

import msgspec
from sqlalchemy import select

from whosin.errors import FailedPreconditionError, NotFoundError, UnavailableError
from whosin_server.library.db.database import Database
from whosin_server.library.db.schema import crops, objects
from whosin_server.library.db.scope import Record

if TYPE_CHECKING:
    from obstore.store import S3Store

_CROPS_IN_BATCH = 32
_SECONDS_TO_UPLOAD = 600.0
"""How long an object that no crop points to yet is spared."""


class Crops(NamedTuple):
    face: bytes
    torso: bytes | None


def open_bucket(url: str) -> "S3Store":
    """The endpoint and credentials come from the usual AWS_* variables."""
    from obstore.store import S3Store

    return S3Store.from_url(url, retry_config={"retry_timeout": timedelta(seconds=5)})


class CropStore:
    def __init__(self, database: Database, bucket: "S3Store | None" = None) -> None:
        self._database = database
        self._bucket = bucket

    def read(self, library_id: str, face_ids: Iterable[str]) -> dict[str, Crops]:
        """Return the crops of those faces that have any."""
        with self._database.read(library_id) as scope:
            rows = scope.rows_among(crops, "face_id", face_ids)
        return {row.face_id: self.crops_of(row) for row in rows}

    def crops_of(self, row: Record) -> Crops:
        if row.object_key is None:
            return Crops(row.face, row.torso)
        with self._reaching() as bucket:
            return msgspec.msgpack.decode(bucket.get(row.object_key).bytes(), type=Crops)

    def move_some_out(self) -> bool:
        """Move a batch of crops to the bucket; return whether there were any."""
        if self._bucket is None:
            return False
        with self._database.reading() as connection:
            waiting = select(crops.c.library_id).where(crops.c.object_key.is_(None)).limit(1)
            library_id = connection.scalar(waiting)
        if library_id is not None:
            with suppress(NotFoundError):
                self._move_out(library_id)
        return library_id is not None

    def delete_unwanted(self) -> None:
        unwanted = (objects.c.face_id.is_(None), objects.c.spared_until < time.time())
        while self._bucket is not None:
            with self._database.reading() as connection:
                keys = connection.scalars(select(objects.c.key).where(*unwanted).limit(1000)).all()
            if not keys:
                return
            with self._reaching() as bucket:
                bucket.delete(list(keys))
            with self._database.writing("objects") as connection:
                connection.execute(objects.delete().where(objects.c.key.in_(keys)))

    def _move_out(self, library_id: str) -> None:
        with self._database.write(library_id, unsettles=False) as scope:
            waiting = scope.query(crops).where(crops.c.object_key.is_(None))
            rows = {uuid.uuid4().hex: row for row in scope.run(waiting.limit(_CROPS_IN_BATCH))}
            until = time.time() + _SECONDS_TO_UPLOAD
            scope.insert(objects, ({"key": key, "spared_until": until} for key in rows))
        for key, row in rows.items():
            with self._reaching() as bucket:
                bucket.put(key, msgspec.msgpack.encode(self.crops_of(row)))
        try:
            with self._database.write(library_id, unsettles=False) as scope:
                for key, row in rows.items():
                    # The face may have been erased, or given new pixels, meanwhile.
                    this = (crops.c.face_id == row.face_id, crops.c.face == row.face)
                    if scope.count(crops, *this):
                        scope.update(crops, *this, face=None, torso=None, object_key=key)
                        scope.update(objects, objects.c.key == key, face_id=row.face_id)
        finally:
            with self._database.writing("objects") as connection:
                done = objects.update().where(objects.c.key.in_(rows))
                connection.execute(done.values(spared_until=0))

    @contextmanager
    def _reaching(self) -> Iterator["S3Store"]:
        if self._bucket is None:
            raise FailedPreconditionError(
                "crops were moved to object storage; start the server with --crops"
            )
        from obstore.exceptions import BaseError

        try:
            yield self._bucket
        except (BaseError, FileNotFoundError) as error:
            raise UnavailableError(
                f"object storage failed ({type(error).__name__})", reason="OBJECT_STORAGE"
            ) from error
