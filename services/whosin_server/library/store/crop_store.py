"""Where crops live: in the database, and in the end in object storage if there is any.

A crop is always committed to the database with its face, and moved out afterwards, so an outage of
the storage loses nothing and delays no upload. Each object has a row, written before the object
itself; once a row points to no crop, its object is deleted.
"""

import logging
import time
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from typing import TYPE_CHECKING, NamedTuple

import msgspec
from sqlalchemy import select

from whosin.errors import (
    FailedPreconditionError,
    NotFoundError,
    UnavailableError,
)
from whosin_server.common.object_storage import cause_of
from whosin_server.library.db.database import Database
from whosin_server.library.db.schema import crops, objects
from whosin_server.library.db.scope import Record

if TYPE_CHECKING:
    from obstore.store import S3Store

logger = logging.getLogger(__name__)

_CROPS_IN_BATCH = 32
_SECONDS_TO_UPLOAD = 600.0
"""How long an object that no crop points to yet is spared."""


class Crops(NamedTuple):
    face: bytes
    torso: bytes | None


def _download(bucket: "S3Store", key: str) -> bytes | None:
    try:
        return bytes(bucket.get(key).bytes())
    except FileNotFoundError as error:
        if "NoSuchBucket" in str(error):  # which has the same status as a missing object
            raise
        return None


class CropStore:
    def __init__(self, database: Database, bucket: "S3Store | None" = None) -> None:
        self._database = database
        self._bucket = bucket

    def check_bucket(self) -> None:
        """Raise if the bucket refuses what will be asked of it. An outage is only logged."""
        if self._bucket is None:
            return
        from obstore.exceptions import GenericError, PermissionDeniedError

        key = f"probe-{uuid.uuid4().hex}"
        try:
            with self._reaching() as bucket:
                # First, since some servers make a bucket that is written to. S3 denies this to
                # those who may not list.
                with suppress(PermissionDeniedError):
                    _download(bucket, key)
                bucket.put(key, b"probe")
                _download(bucket, key)
                bucket.delete(key)
        except UnavailableError as error:
            if not isinstance(error.__cause__, GenericError):
                raise FailedPreconditionError(
                    f"check --crops and the AWS_* variables: {error.message}", reason=error.reason
                ) from error

    def read(self, library_id: str, face_ids: Iterable[str]) -> dict[str, Crops]:
        """Return the crops of those faces that have any, leaving out what the bucket has lost."""
        with self._database.read(library_id) as scope:
            rows = scope.rows_among(crops, "face_id", face_ids)
        found = {}
        for row in rows:
            with suppress(NotFoundError):
                found[row.face_id] = self.crops_of(row)
        return found

    def crops_of(self, row: Record) -> Crops:
        if row.object_key is None:
            return Crops(row.face, row.torso)
        with self._reaching() as bucket:
            packed = _download(bucket, row.object_key)
        try:
            return msgspec.msgpack.decode(packed or b"", type=Crops)
        except msgspec.DecodeError as error:
            logger.warning("Object storage has lost or damaged %s", row.object_key)
            raise NotFoundError(
                f"object storage has lost the crop of face {row.face_id!r}", reason="CROP_LOST"
            ) from error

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
            logger.warning("Object storage failed: %s", cause_of(error))
            raise UnavailableError(
                f"object storage failed: {cause_of(error)}", reason="OBJECT_STORAGE"
            ) from error
