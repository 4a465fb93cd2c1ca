"""What became of people who were merged or deleted while a photo that names them was queued."""

import hashlib
import json
from collections.abc import Iterable
from typing import NamedTuple

from whosin_server.library.db import idempotency
from whosin_server.library.db.idempotency import Tombstone
from whosin_server.library.db.schema import receipts, uploads
from whosin_server.library.db.scope import Scope


class Removal(NamedTuple):
    merged_into: str = ""
    """The person whom they were merged into; empty if they were deleted."""
    is_erased: bool = False
    """Their faces went with them."""


def record(scope: Scope, person_id: str, removal: Removal) -> None:
    """Leave a receipt, which each queued photo reads in its turn: rewriting a queue is slow."""
    forget(scope, person_id)
    idempotency.note_written(scope, _key(person_id), json.dumps(removal).encode())


def forget(scope: Scope, person_id: str) -> None:
    scope.delete(receipts, receipts.c.request_hash == _key(person_id))


def since_queued(scope: Scope, photo_id: str, person_ids: Iterable[str]) -> dict[str, Removal]:
    """Return the removals of those who have left. A photo that is not in the queue has none."""
    if not (wanted := set(person_ids) - {""}):
        return {}
    this = (uploads.c.photo_id == photo_id, uploads.c.turn.is_not(None))
    queued_at = scope.connection.scalar(scope.query(uploads, uploads.c.queued_at).where(*this))
    if queued_at is None:
        return {}
    return {who: removal for who in wanted if (removal := _removal(scope, who, queued_at))}


def _removal(scope: Scope, person_id: str, since: float) -> Removal | None:
    is_gone = Tombstone.of(scope, "person", person_id).exists()
    receipt = scope.find(receipts, request_hash=_key(person_id))
    if receipt is None:  # it may have expired, and then erasing is the safe guess
        return Removal(is_erased=True) if is_gone else None
    if not is_gone and receipt.written_at <= since:
        return None  # it is about an earlier holder of this id
    removal = Removal(*json.loads(receipt.response))
    return (
        removal.merged_into and _removal(scope, removal.merged_into, receipt.written_at)
    ) or removal


def _key(person_id: str) -> str:
    return hashlib.sha256(f"departure:{person_id}".encode()).hexdigest()
