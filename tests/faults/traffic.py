"""A platform's uploads and labels. It sends again only what was never acknowledged."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta
from functools import partial

import whosin
from tests.scenes import ANN, BETH, photo_of
from tests.servers import eventually
from whosin.v1.library_faces_pb2 import LabelFacesRequest

PATIENCE_SECONDS = 180
"""Only keeps a failure from hanging."""

_HEADS = {"ann": ANN, "beth": BETH}
_CASTS = [("ann",), ("beth", "ann"), ("beth",), ("ann",), ("beth",)]
_PHOTOS_PER_SENDER = 3


def photo_numbered(number):
    heads = [_HEADS[who] for who in _CASTS[number % len(_CASTS)]]
    taken_at = datetime(2024, 5, 1) + timedelta(days=number // 9, minutes=number)
    image = photo_of(*heads, shot=number, taken_at=taken_at.isoformat())
    return whosin.NewPhoto(image, photo_id=f"photo-{number}")


class Traffic:
    def __init__(self, library, same_library=None):
        """`same_library` is that library by way of another replica."""
        self.errors = []
        self._here, self._there = library, same_library or library
        self._bursts = self._sent = 0
        self._is_flowing = threading.Event()
        for person_id in _HEADS:
            library.create_person(person_id.title(), person_id=person_id)

    @contextmanager
    def burst(self):
        """Run the block while photos go in by all three ways at once, and are being labelled."""
        senders = [self._add_and_label, self._stream, self._queue]
        self._bursts += 1
        self._is_flowing.clear()
        with ThreadPoolExecutor(len(senders)) as pool:
            sending = [pool.submit(send, self._next_numbers()) for send in senders]
            eventually(lambda: self._is_flowing.is_set() or sending[0].done(), PATIENCE_SECONDS)
            yield
            for sender in sending:
                sender.result()

    def assert_same_as_undisturbed(self, library):
        """Send the same traffic to an empty `library`, and compare the two."""
        undisturbed = Traffic(library)
        for _ in range(self._bursts):
            with undisturbed.burst():
                pass
        photos = self._settled_photos()
        assert sorted(photos) == sorted(f"photo-{number}" for number in range(self._sent))
        assert self._here.describe().photo_count == self._sent
        assert photos == undisturbed._settled_photos()
        assert self._undo_everything() == self._bursts * _PHOTOS_PER_SENDER

    def _next_numbers(self):
        self._sent += _PHOTOS_PER_SENDER
        return range(self._sent - _PHOTOS_PER_SENDER, self._sent)

    def _add_and_label(self, numbers):
        for number in numbers:
            photo = self._until_acknowledged(partial(self._here.add_photo, photo_numbered(number)))
            label = LabelFacesRequest(
                library_id=self._here.id,
                face_ids=[photo.faces[0].id],
                person_id=_CASTS[number % len(_CASTS)][0],
                request_id=f"label-{number}",
            )
            self._until_acknowledged(partial(self._there.api.LabelFaces, label))

    def _stream(self, numbers):
        waiting = list(map(photo_numbered, numbers))

        def send():
            failure = None
            for photo, result in zip(waiting[:], self._there.add_photos(waiting[:]), strict=True):
                self._is_flowing.set()
                if isinstance(result, whosin.WhosinError):
                    failure = result
                else:
                    waiting.remove(photo)
            if failure:
                raise failure

        self._until_acknowledged(send)

    def _queue(self, numbers):
        for number in numbers:
            self._until_acknowledged(partial(self._here.queue_photo, photo_numbered(number)))

    def _until_acknowledged(self, call):
        """Any error but one that promises a safe retry fails the test."""
        end = time.monotonic() + PATIENCE_SECONDS
        while True:
            try:
                return call()
            except whosin.UnavailableError as error:
                if time.monotonic() > end:
                    raise
                self.errors.append(error)
                self._is_flowing.set()
                time.sleep(0.2)

    def _settled_photos(self):
        eventually(lambda: self._until_acknowledged(self._here.describe).settled, PATIENCE_SECONDS)
        return {
            photo.id: [(f.id, f.state, f.person_id, f.ranking) for f in photo.faces]
            for photo in self._here.list_photos(strategy="adaptive")
        }

    def _undo_everything(self):
        """Return the number of labels that the library has on record."""
        undone = 0
        with suppress(whosin.FailedPreconditionError, whosin.NotFoundError):
            while True:
                undone += self._here.undo().face_count
        return undone
