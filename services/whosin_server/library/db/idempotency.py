"""What makes a retried write happen once, and keeps a late one from reviving what was erased."""

import hashlib
import time
from collections.abc import Callable
from typing import TypeVar

from google.protobuf.message import Message
from sqlalchemy import Connection

from whosin.errors import FailedPreconditionError
from whosin.v1.library_photos_pb2 import AddPhotoRequest
from whosin_server.library.db.schema import receipts, tombstones
from whosin_server.library.db.scope import Condition, Record, Scope, select_by

RECEIPT_LIFETIME_SECONDS = 30 * 24 * 3600

_Response = TypeVar("_Response", bound=Message)


def request_hash(request: Message) -> str:
    digest = hashlib.sha256(request.DESCRIPTOR.full_name.encode())
    digest.update(request.SerializeToString(deterministic=True))
    return digest.hexdigest()


def addition_hash(request: AddPhotoRequest, image_sha256: str) -> str:
    """Let the image's hash stand in for it, so that megabytes are not hashed again."""
    fields = {field.name: value for field, value in request.ListFields()}
    fields["image"] = image_sha256.encode()
    return request_hash(AddPhotoRequest(**fields))


def was_written(scope: Scope, request_hash: str) -> bool:
    return scope.find(receipts, request_hash=request_hash) is not None


def note_written(scope: Scope, request_hash: str, response: bytes = b"") -> None:
    receipt = {"request_hash": request_hash, "response": response, "written_at": time.time()}
    scope.insert(receipts, [receipt])


def is_repeat(scope: Scope, request: Message, request_id: str) -> bool:
    """Say whether a request with an id was already written, and if not, note that it now is."""
    if not request_id:
        return False
    key = request_hash(request)
    if was_written(scope, key):
        return True
    note_written(scope, key)
    return False


def once(
    scope: Scope,
    request: Message,
    request_id: str,
    response_type: type[_Response],
    write: Callable[[], _Response],
) -> _Response:
    """Write, or return the first try's response. That is stored, so it must hold only ids."""
    if not request_id:
        return write()
    key = request_hash(request)
    if receipt := scope.find(receipts, request_hash=key):
        return response_type.FromString(receipt.response)
    response = write()
    note_written(scope, key, response.SerializeToString())
    return response


def drop_old_receipts(scope: Scope) -> None:
    scope.delete(receipts, receipts.c.written_at < time.time() - RECEIPT_LIFETIME_SECONDS)


class Tombstone:
    """The mark left by a deleted id. Only a hash is kept, since an id may be a name."""

    def __init__(self, connection: Connection, library_id: str, noun: str, deleted_id: str) -> None:
        self._connection = connection
        self._description = f"{noun} {deleted_id!r}"
        id_hash = hashlib.sha256(f"{noun}:{deleted_id}".encode()).hexdigest()
        self._row = {"library_id": library_id, "id_hash": id_hash}

    @classmethod
    def of(cls, scope: Scope, noun: str, deleted_id: str) -> "Tombstone":
        return cls(scope.connection, scope.library_id, noun, deleted_id)

    def find(self) -> Record | None:
        return self._connection.execute(select_by(tombstones, *self._row), self._row).first()

    def exists(self) -> bool:
        return self.find() is not None

    def place(self, merged_into: str = "") -> None:
        self._connection.execute(tombstones.insert(), {**self._row, "merged_into": merged_into})

    def remove(self) -> None:
        self._connection.execute(tombstones.delete().where(*self._key()))

    def refuse(self) -> None:
        if self.exists():
            raise FailedPreconditionError(
                f"{self._description} was deleted; set reuse_deleted_id to use its id again",
                reason="DELETED",
            )

    def clear_or_refuse(self, *, reuse: bool) -> None:
        if reuse:
            self.remove()
        else:
            self.refuse()

    def _key(self) -> list[Condition]:
        return [tombstones.c[column] == value for column, value in self._row.items()]
