"""Waking those who watch the change feed.

Other replicas and processes write too, and LISTEN does not pass a pooler, so the database is
polled: by one thread for all of a process's watchers, and only while there are any.
"""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from whosin.errors import WhosinError
from whosin_server.common.failures import as_whosin_error
from whosin_server.library.db.database import Database
from whosin_server.library.store import change_feed

_POLL_SECONDS = 0.2


class ChangeNotifier:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._watchers: dict[threading.Event, str] = {}
        self._is_polling = False
        self._lock = threading.Lock()

    @contextmanager
    def watching(self, library_id: str) -> Iterator[threading.Event]:
        """Yield an event that is set after each change to a library or, with no id, to any."""
        event = threading.Event()
        with self._lock:
            if not self._is_polling:
                seen = change_feed.horizon(self._database)
                threading.Thread(target=self._poll, args=[seen], name="feed", daemon=True).start()
                self._is_polling = True
            self._watchers[event] = library_id
        try:
            yield event
        finally:
            with self._lock:
                del self._watchers[event]

    def _poll(self, seen: int) -> None:
        while True:
            time.sleep(_POLL_SECONDS)
            with self._lock:
                if not self._watchers:
                    self._is_polling = False
                    return
            with suppress(WhosinError), as_whosin_error():  # the next look makes up for it
                seen = self._wake(seen)

    def _wake(self, seen: int) -> int:
        """Return the number up to which every change has now been seen."""
        if not change_feed.libraries_changed(self._database, seen):
            return seen
        # Changes up to the horizon may have been committed since that look.
        horizon = change_feed.horizon(self._database)
        changed = change_feed.libraries_changed(self._database, seen)
        with self._lock:
            for event, library_id in self._watchers.items():
                if not library_id or library_id in changed:
                    event.set()
        return max(seen, horizon)
