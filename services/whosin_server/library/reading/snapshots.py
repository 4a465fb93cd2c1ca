"""Libraries in memory, kept level with the database by reading only what changed."""

import threading
import time
from collections import OrderedDict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

from whosin.errors import NotFoundError
from whosin_server.inference.album import Album
from whosin_server.inference.people.looks import SettledState
from whosin_server.inference.ranker import Ranker
from whosin_server.library.analysis.analyser import Describers
from whosin_server.library.analysis.reembedding import Reembedder, describers_of
from whosin_server.library.db import schema
from whosin_server.library.db.database import Database
from whosin_server.library.db.scope import Record, Scope
from whosin_server.library.reading import loading

MAX_CACHED_PHOTOS = 200_000
MAX_CACHED_LIBRARIES = 1_000
# Past this many libraries, those left unused for this long make way for new ones.
_IDLE_LIBRARIES, _IDLE_SECONDS = 8, 30.0


@dataclass(frozen=True)
class Snapshot:
    epoch: str
    describers: Describers
    revision: int = -1
    settled_revision: int = -1
    album: Album = field(default_factory=Album)
    settled: SettledState = field(default_factory=SettledState)
    names: Mapping[str, str] = field(default_factory=dict)
    opted_out: frozenset[str] = frozenset()
    lacks_clothes: bool = False
    """Whether some faces came while the clothing service was down, and it still is."""

    def is_of(self, library: Record) -> bool:
        return (self.epoch, self.describers) == (library.epoch, describers_of(library))


class Snapshots:
    def __init__(self, database: Database, reembedder: Reembedder, ranker: Ranker) -> None:
        self._database = database
        self._reembedder = reembedder
        self._ranker = ranker
        self._cache = OrderedDict[str, Snapshot]()
        """The least recently used first."""
        self._used_at: dict[str, float] = {}
        self._lock = threading.Lock()

    def current(self, library_id: str) -> Snapshot:
        """Return the library as of every acknowledged write, described by the models on offer."""
        known = self._cache.get(library_id)
        with self._database.read(library_id) as scope:
            if self._reembedder.is_current(library := scope.library):
                return self._load(known, scope)
        self._reembedder.reembed_stale(library)
        known = self._cache.get(library_id)
        with self._database.read(library_id) as scope:
            return self._load(known, scope)

    def _load(self, known: Snapshot | None, scope: Scope) -> Snapshot:
        if not (known and known.is_of(scope.library)):
            known = Snapshot(scope.library.epoch, describers_of(scope.library))
        self._keep(scope.library_id, snapshot := self._caught_up(known, scope))
        return snapshot

    def take_settled(self, library_id: str, snapshot: Snapshot, settled: SettledState) -> None:
        """Keep the state just stored for a snapshot, and with it what was derived from it."""
        with self._lock:
            known = self._cache.get(library_id)
            if (
                known
                and known.epoch == snapshot.epoch
                and known.settled_revision < snapshot.revision
            ):
                revision = snapshot.revision
                self._cache[library_id] = replace(known, settled=settled, settled_revision=revision)

    def purge(self, library_id: str) -> None:
        """Let go of whatever was erased from a library, without waiting for its next reader."""
        known, fresh = self._cache.get(library_id), None
        try:
            with suppress(NotFoundError), self._database.read(library_id) as scope:
                if known and known.is_of(scope.library):
                    fresh = self._caught_up(known, scope)
        finally:
            with self._lock:
                if fresh and library_id in self._cache:
                    self._cache[library_id] = fresh
                else:
                    self._drop(library_id)

    def cached_ids(self) -> list[str]:
        with self._lock:
            return list(self._cache)

    def _keep(self, library_id: str, snapshot: Snapshot) -> None:
        with self._lock:
            is_new = library_id not in self._cache
            self._cache[library_id], self._used_at[library_id] = snapshot, time.monotonic()
            self._cache.move_to_end(library_id)
            while is_new and self._is_full():
                self._drop(next(iter(self._cache)))

    def _drop(self, library_id: str) -> None:
        self._cache.pop(library_id, None)
        self._used_at.pop(library_id, None)

    def _is_full(self) -> bool:
        count, idle = len(self._cache), time.monotonic() - self._used_at[next(iter(self._cache))]
        if count > (_IDLE_LIBRARIES if idle > _IDLE_SECONDS else MAX_CACHED_LIBRARIES):
            return True
        held = sum(len(snapshot.album.photos.by_id) for snapshot in self._cache.values())
        return count > 1 and held > MAX_CACHED_PHOTOS

    def _caught_up(self, known: Snapshot, scope: Scope) -> Snapshot:
        library = scope.library
        if known.lacks_clothes != library.has_stale_faces:
            known = replace(known, lacks_clothes=library.has_stale_faces)
        if known.settled_revision != library.settled_revision:
            stored = scope.find(schema.priors)
            settled = SettledState.from_bytes(stored.packed) if stored else SettledState()
            known = replace(known, settled=settled, settled_revision=library.settled_revision)
        if known.revision == library.revision:
            return known
        everyone = scope.rows(schema.people)
        opted_out = frozenset(person.id for person in everyone if person.opted_out)
        book = loading.recognisable(everyone)
        photos = loading.photos_since(scope, known.revision, known.album.photos)
        if library.erased_revision > known.revision or opted_out != known.opted_out:
            album = Album(photos, loading.all_statements(scope, book))
        else:
            touched = loading.touched_since(scope, known.revision)
            said = loading.statements_again(scope, touched, known.album.statements, book)
            self._ranker.follow(known.album, album := Album(photos, said), touched)
        names = {person.id: person.name for person in everyone}
        return replace(
            known, revision=library.revision, album=album, names=names, opted_out=opted_out
        )
