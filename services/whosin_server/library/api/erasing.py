"""Deleting people and opting them out."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from google.protobuf.empty_pb2 import Empty

from whosin.errors import DeadlineExceededError, UnavailableError
from whosin.v1 import library_people_pb2 as pb
from whosin_server.common import validation
from whosin_server.library.api import Methods
from whosin_server.library.db import idempotency
from whosin_server.library.db.idempotency import Tombstone
from whosin_server.library.db.schema import pending_erasures, people
from whosin_server.library.db.scope import Record, Scope
from whosin_server.library.store import address_book, erasure, person_erasure

_MOST_PHOTOS_TO_RANK_IN_CALL = 500
_ranking_in_call = threading.Lock()


class ErasingMethods(Methods):
    def erase_person(self, request: pb.ErasePersonRequest) -> pb.ErasureReceipt:
        validation.at_most(request.also_face_ids, validation.MAX_FACES_IN_LABEL, "also_face_ids")
        if request.dry_run:
            return self._dry_run(request)
        with self._database.write(request.library_id) as scope:
            receipt = idempotency.once(
                scope,
                request,
                request.request_id,
                pb.ErasureReceipt,
                lambda: _erase(scope, request),
            )
        return self._finish_erasing(scope, receipt)

    def delete_person(self, request: pb.DeletePersonRequest) -> Empty:
        ids = {name: getattr(request, name) for name in ("library_id", "person_id", "request_id")}
        if not request.keep_faces:
            self.erase_person(pb.ErasePersonRequest(**ids))
        else:
            with self._database.write(request.library_id) as scope:
                is_repeat = idempotency.is_repeat(scope, request, request.request_id)
                if _find(scope, request.person_id) and not is_repeat:
                    person_erasure.delete(scope, request.person_id, is_erased=False)
        self._core.after_erasing(request.library_id)  # it raises if copies are left
        return Empty()

    def _dry_run(self, request: pb.ErasePersonRequest) -> pb.ErasureReceipt:
        with self._database.read(request.library_id) as scope:
            _find(scope, request.person_id)
        with _if_quick(scope.library) as is_quick:
            if is_quick:
                self._core.settler.settle(request.library_id)
        with self._database.read(request.library_id) as scope:
            receipt = person_erasure.plan(scope, request.person_id, set(request.also_face_ids))
            is_unsettled = scope.library.settled_revision < scope.revision
            receipt.pending = is_unsettled or person_erasure.has_excluded_photos(scope)
        return receipt

    def _finish_erasing(self, written: Scope, receipt: pb.ErasureReceipt) -> pb.ErasureReceipt:
        """Complete the receipt of an erasure that is already recorded."""
        finished, receipt.pending = self._finish_pending(written.library)
        rest = finished.get(written.revision)
        return erasure.completed(receipt, rest) if rest else receipt

    def _finish_pending(self, library: Record) -> tuple[dict[int, pb.ErasureReceipt], bool]:
        """Do what a call may of a library's erasures. Return those, and whether more is to come."""
        finished: dict[int, pb.ErasureReceipt] = {}
        with _if_quick(library) as is_quick:
            if is_quick:
                finished = self._core.eraser.finish_pending(library.id)
        try:
            self._core.after_erasing(library.id)
        except UnavailableError:  # a backup or the bucket holds copies, which go in the background
            return finished, True
        with self._database.read(library.id) as scope:
            return finished, bool(scope.count(pending_erasures))


@contextmanager
def _if_quick(library: Record) -> Iterator[bool]:
    """Say whether a call may rank a whole library now. Otherwise, or if a worker is down, the
    background does: a burst of erasures must hold up nobody."""
    is_small = library.photo_count <= _MOST_PHOTOS_TO_RANK_IN_CALL
    is_quick = is_small and _ranking_in_call.acquire(blocking=False)
    try:
        with suppress(UnavailableError, DeadlineExceededError):
            yield is_quick
    finally:
        if is_quick:
            _ranking_in_call.release()


def _erase(scope: Scope, request: pb.ErasePersonRequest) -> pb.ErasureReceipt:
    person_id = request.person_id
    if request.opt_out:
        scope.get(people, "person", person_id)
    person = _find(scope, person_id)
    receipt = person_erasure.erase_likeness(scope, person_id, set(request.also_face_ids))
    if person and request.opt_out:
        address_book.put(scope, person_id, address_book.details_of(person) | {"opted_out": True})
    elif person:
        person_erasure.delete(scope, person_id, is_erased=True)
    return receipt


def _find(scope: Scope, person_id: str) -> Record | None:
    """Return None for someone who was deleted before, since deleting them again is no error."""
    address_book.refuse_merged(scope, person_id)
    is_deleted = Tombstone.of(scope, "person", person_id).exists()
    return None if is_deleted else scope.get(people, "person", person_id)
