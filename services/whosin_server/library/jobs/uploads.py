"""The queue of photos that are safe on disk and not yet added."""

import threading
import time
from contextlib import ExitStack, nullcontext, suppress

from sqlalchemy import func, select

from whosin.errors import (
    AlreadyExistsError,
    DeadlineExceededError,
    NotFoundError,
    ResourceExhaustedError,
    UnavailableError,
    WhosinError,
)
from whosin.transport.retries import OVERLOADED
from whosin.v1 import library_changes_pb2 as kinds
from whosin.v1 import library_photos_pb2 as states
from whosin.v1.library_photos_pb2 import AddPhotoRequest, Failure, Upload
from whosin_server.common.failures import as_whosin_error
from whosin_server.library.analysis.analyser import Analyser
from whosin_server.library.db.database import Database
from whosin_server.library.db.leases import Leases, is_held
from whosin_server.library.db.schema import opt_out_templates, photos, uploads
from whosin_server.library.db.scope import Scope
from whosin_server.library.ingest.ingester import Ingester
from whosin_server.library.ingest.requests import NewPhoto, people_in
from whosin_server.library.store import change_feed, removed_people
from whosin_server.library.store.quotas import Quotas

WAITING = uploads.c.turn.is_not(None)

_MAX_ATTEMPTS = 5
"""A photo whose processes keep dying may be what kills them."""
_LEASE_PREFIX = "upload:"


def failure_of(error: WhosinError) -> Failure:
    return Failure(code=error.code, reason=error.reason, message=error.message)


def state_of(scope: Scope, photo_id: str) -> Upload:
    found = scope.run(scope.query(uploads, uploads.c.failure).filter_by(photo_id=photo_id))
    if not found:
        scope.get(photos, "photo", photo_id)
        return Upload(photo_id=photo_id, state=states.UPLOAD_STATE_DONE)
    if failure := found[0].failure:
        state = states.UPLOAD_STATE_FAILED
        return Upload(photo_id=photo_id, state=state, failure=Failure.FromString(failure))
    return Upload(photo_id=photo_id, state=states.UPLOAD_STATE_QUEUED)


class UploadQueue:
    def __init__(
        self,
        database: Database,
        analyser: Analyser,
        ingester: Ingester,
        leases: Leases,
        quotas: Quotas,
    ) -> None:
        self._database = database
        self._analyser = analyser
        self._ingester = ingester
        self._leases = leases
        self._quotas = quotas
        self._choosing = threading.Lock()
        self._retrying = threading.Lock()
        self._workers_lost: dict[tuple[str, str], int] = {}
        """For each photo that met an outage, how often a sound worker has since gone down on it."""

    def put(self, request: AddPhotoRequest) -> Upload:
        photo = NewPhoto.checked(request)
        with self._database.write(request.library_id, unsettles=False) as scope:
            earlier = scope.find(uploads, photo_id=photo.id)
            was_there = bool(scope.count(photos, photos.c.id == photo.id))
            if earlier and earlier.request is not None:
                queued = AddPhotoRequest.FromString(earlier.request)
                was_there |= not request.request_id or request.request_id != queued.request_id
                if not _is_alike(queued, request):
                    raise AlreadyExistsError(f"another request for photo {photo.id!r} is queued")
            elif photo.needs_adding(scope):
                self._enqueue(scope, photo.id, request.SerializeToString(), request.backfill)
            upload = state_of(scope, photo.id)
        upload.was_there = was_there
        return upload

    def work_on_one(self) -> bool:
        """Add the photo whose turn it is; return whether there was one."""
        is_free = ~is_held(uploads.c.library_id, _LEASE_PREFIX + uploads.c.photo_id)
        waiting = select(*uploads.c["library_id", "photo_id"]).where(WAITING, is_free)
        with suppress(NotFoundError), ExitStack() as lease:  # its library may go meanwhile
            with self._choosing:
                with self._database.reading() as connection:
                    in_turn = waiting.order_by(uploads.c.backfill, uploads.c.turn).limit(1)
                    chosen = connection.execute(in_turn).first()
                if chosen is None:
                    return False
                name = _LEASE_PREFIX + chosen.photo_id
                attempt = lease.enter_context(self._leases.hold(chosen.library_id, name))
            if attempt:
                self._add(chosen.library_id, chosen.photo_id, attempt)
        return True

    def _enqueue(self, scope: Scope, photo_id: str, payload: bytes, backfill: bool) -> None:
        waiting = scope.count(uploads, WAITING)
        self._quotas.admit_queued(scope, waiting)
        # A library's photos take successive turns from the front of the queue, so that libraries
        # alternate and a newcomer does not wait behind another's thousands.
        peers = uploads.c.backfill == backfill
        front = scope.connection.scalar(select(func.min(uploads.c.turn)).where(peers))
        own_last = scope.connection.scalar(
            scope.query(uploads, func.max(uploads.c.turn)).where(peers)
        )
        turn = (own_last or front or 0) + 1
        scope.delete(uploads, uploads.c.photo_id == photo_id)
        row = {"photo_id": photo_id, "backfill": backfill, "turn": turn, "request": payload}
        scope.insert(uploads, [row | {"queued_at": time.time(), "owner": scope.viewer.subject}])
        scope.update_library(queued_in_run=scope.library.queued_in_run + 1 if waiting else 1)

    def _add(self, library_id: str, photo_id: str, attempt: int) -> None:
        with self._database.read(library_id) as scope:
            queued = scope.find(uploads, photo_id=photo_id)
        if queued is None or queued.request is None:
            return
        request = AddPhotoRequest.FromString(queued.request)
        request.library_id = library_id  # it may have been queued before an export and import
        failure = self._try_adding(request, photo_id, attempt)
        self._workers_lost.pop((library_id, photo_id), None)
        with self._database.write(library_id, unsettles=False) as scope:
            # The original may have faces that the library may not keep.
            has_lost_people = bool(removed_people.since_queued(scope, photo_id, people_in(request)))
            scope.has_erased = (
                scope.library.enrolled_only
                or has_lost_people
                or bool(scope.count(opt_out_templates))
            )
            this = uploads.c.photo_id == photo_id
            if failure is None:
                scope.delete(uploads, this)
            elif scope.count(uploads, this):
                failed = failure_of(failure).SerializeToString()
                scope.update(uploads, this, request=None, turn=None, failure=failed)
                change_feed.announce(scope, kinds.CHANGE_KIND_PHOTO_FAILED, photo_id=photo_id)

    def _try_adding(
        self, request: AddPhotoRequest, photo_id: str, attempt: int
    ) -> WhosinError | None:
        key = (request.library_id, photo_id)
        if attempt + self._workers_lost.get(key, 0) > _MAX_ATTEMPTS:
            return WhosinError(f"{_MAX_ATTEMPTS} processes died while adding this photo")
        # To tell a photo that kills workers from an outage, retry it alone and on sound ones.
        is_suspect = key in self._workers_lost
        with self._retrying if is_suspect else nullcontext():
            if is_suspect:
                self._analyser.probe()
            try:
                with as_whosin_error():
                    self._ingester.add(request, is_admitted=True)
            except (UnavailableError, DeadlineExceededError, ResourceExhaustedError) as error:
                if _is_worker_lost(error):
                    self._workers_lost[key] = self._workers_lost.get(key, 0) + is_suspect
                raise  # it stays queued
            except WhosinError as error:
                return error
        return None


def _is_alike(queued: AddPhotoRequest, request: AddPhotoRequest) -> bool:
    if request.keep_details:
        return queued.image == request.image
    queued.request_id = request.request_id
    return queued == request


def _is_worker_lost(error: WhosinError) -> bool:
    """Say whether a worker died or hung, and was not merely busy."""
    is_busy = isinstance(error.__cause__, WhosinError) and error.__cause__.reason == OVERLOADED
    is_hung = isinstance(error, DeadlineExceededError)
    return is_hung or (error.reason == "WORKER_UNAVAILABLE" and not is_busy)
