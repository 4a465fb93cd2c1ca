"""Waiting for a folder to change."""

import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from watchdog import events
from watchdog.observers import Observer

from whosin.errors import FailedPreconditionError
from whosin_server.folders import apple
from whosin_server.folders.walking import has_photo_suffix

_QUIET_SECONDS = 2
"""A copy or a move is over once nothing has changed for this long."""
_LONGEST_WAIT_SECONDS = 600
"""Network drives, linked folders and drives that were plugged in again tell of no changes."""
_CHANGES = [
    *(events.FileCreatedEvent, events.FileModifiedEvent, events.FileMovedEvent),
    *(events.FileDeletedEvent, events.DirCreatedEvent, events.DirMovedEvent),
    events.DirDeletedEvent,
]


class _Changes(events.FileSystemEventHandler):
    def __init__(self, data: Path) -> None:
        self._data = data
        self._happened = threading.Event()

    def on_any_event(self, event: events.FileSystemEvent) -> None:
        path = Path(os.fsdecode(event.dest_path or event.src_path))
        is_ours = path.parent == self._data and not has_photo_suffix(path)
        if not (is_ours or apple.is_derived(path)):
            self._happened.set()

    def wait(self) -> None:
        deadline, has_changed = time.monotonic() + _LONGEST_WAIT_SECONDS, False
        while time.monotonic() < deadline:
            if self._happened.wait(_QUIET_SECONDS):
                self._happened.clear()
                has_changed = True
            elif has_changed:
                return


@contextmanager
def watching(folders: Iterable[Path], data: Path) -> Iterator[Callable[[], None]]:
    """Yield a function that returns once they have changed since it last did, or may have."""
    changes, observer = _Changes(data), Observer()
    try:
        for folder in folders:
            observer.schedule(changes, str(folder), recursive=True, event_filter=_CHANGES)
        observer.start()
    except OSError as error:
        raise FailedPreconditionError(f"the folder cannot be watched: {error.strerror}") from error
    try:
        yield changes.wait
    finally:
        observer.stop()
        observer.join()
