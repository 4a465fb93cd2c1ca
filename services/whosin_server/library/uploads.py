"""The queue of photos that are safe on disk and not yet added."""

import threading
import time

from sqlalchemy import select

from whosin.errors import (
    AlreadyExistsError,
    DeadlineExceededError,
    NotFoundError,
    UnavailableError,
    WhosinError,
)
from whosin.v1 import library_changes_pb2 as kinds
from whosin.v1 import library_photos_pb2 as states
from whosin.v1.library_photos_pb2 import AddPhotoRequest, Failure, Upload
from whosin_server.failures import as_whosin_error
from whosin_server.library import feed
from whosin_server.library.intake import Intake, check_addition, is_added
from whosin_server.library.storage import retries
from whosin_server.library.storage.database import Database
from whosin_server.library.storage.schema import photos, uploads
from whosin_server.library.storage.scope import Scope

WAITING = uploads.c.request.is_not(None)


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
    def __init__(self, database: Database, intake: Intake) -> None:
        self._database = database
        self._intake = intake
        self._taken: set[tuple[str, str]] = set()
        self._lock = threading.Lock()

    def put(self, request: AddPhotoRequest) -> Upload:
        photo_id, payload = check_addition(request), request.SerializeToString()
        with self._database.write(request.library_id, unsettles=False) as scope:
            if not is_added(scope, request, photo_id, retries.request_hash(request)):
                waiting = scope.find(uploads, photo_id=photo_id)
                if waiting and waiting.request not in (None, payload):
                    raise AlreadyExistsError(f"another request for photo {photo_id!r} is queued")
                scope.delete(uploads, uploads.c.photo_id == photo_id)
                row = {"photo_id": photo_id, "queued_at": time.time(), "request": payload}
                scope.insert(uploads, [row])
            return state_of(scope, photo_id)

    def work_on_one(self) -> bool:
        """Add the photo that has waited longest; return whether there was one."""
        key = self._take()
        if key is None:
            return False
        try:
            self._add(*key)
        except NotFoundError:
            pass  # the library was deleted meanwhile
        finally:
            self._taken.discard(key)
        return True

    def _take(self) -> tuple[str, str] | None:
        oldest = select(*uploads.c["library_id", "photo_id"]).where(WAITING)
        with self._lock, self._database.reading() as connection:
            query = oldest.order_by(uploads.c.queued_at).limit(len(self._taken) + 1)
            for library_id, photo_id in connection.execute(query).all():
                if (library_id, photo_id) not in self._taken:
                    self._taken.add((library_id, photo_id))
                    return library_id, photo_id
        return None

    def _add(self, library_id: str, photo_id: str) -> None:
        with self._database.read(library_id) as scope:
            waiting = scope.find(uploads, photo_id=photo_id)
        if waiting is None or waiting.request is None:
            return
        request, failure = AddPhotoRequest.FromString(waiting.request), None
        request.library_id = library_id  # it may have been queued before an export and import
        try:
            with as_whosin_error():
                self._intake.add(request)
        except (UnavailableError, DeadlineExceededError):
            raise  # it stays queued
        except WhosinError as error:
            failure = failure_of(error).SerializeToString()
        with self._database.write(library_id, unsettles=False) as scope:
            this = uploads.c.photo_id == photo_id
            if failure is None:
                scope.delete(uploads, this)
            elif scope.count(uploads, this):
                scope.update(uploads, this, request=None, failure=failure)
                feed.announce(scope, kinds.CHANGE_KIND_PHOTO_FAILED, photo_id=photo_id)
