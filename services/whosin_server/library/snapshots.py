"""Libraries in memory, kept level with the database by reading only what changed."""

import threading
from collections import OrderedDict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace

from whosin.errors import NotFoundError
from whosin_server.library import loading
from whosin_server.library.album import Album
from whosin_server.library.analysis import Describers
from whosin_server.library.ranking import Priors
from whosin_server.library.redescribing import Redescriber, describers_of
from whosin_server.library.storage.database import Database
from whosin_server.library.storage.schema import people
from whosin_server.library.storage.scope import Record, Scope

MAX_CACHED_PHOTOS = 200_000
MAX_CACHED_LIBRARIES = 1_000


@dataclass(frozen=True)
class Snapshot:
    epoch: str
    describers: Describers
    revision: int = -1
    priors_revision: int = -1
    album: Album = field(default_factory=Album)
    priors: Priors = field(default_factory=Priors)
    names: Mapping[str, str] = field(default_factory=dict)
    opted_out: frozenset[str] = frozenset()
    lacks_clothes: bool = False
    """Whether some faces came while the clothing service was down, and it still is."""

    def is_of(self, library: Record) -> bool:
        return (self.epoch, self.describers) == (library.epoch, describers_of(library))


class Snapshots:
    def __init__(self, database: Database, redescriber: Redescriber) -> None:
        self._database = database
        self._redescriber = redescriber
        self._cache = OrderedDict[str, Snapshot]()
        self._lock = threading.Lock()

    def current(self, library_id: str) -> Snapshot:
        """Return the library as of every acknowledged write, described by the models on offer."""
        with self._database.read(library_id) as scope:
            library = scope.library
        self._redescriber.level(library)
        known = self._cache.get(library_id)
        with self._database.read(library_id) as scope:
            if not (known and known.is_of(scope.library)):
                known = Snapshot(scope.library.epoch, describers_of(scope.library))
            snapshot = _caught_up(known, scope)
        self._keep(library_id, snapshot)
        return snapshot

    def purge(self, library_id: str) -> None:
        """Let go of whatever was erased from a library, without waiting for its next reader."""
        with self._lock:
            known = self._cache.pop(library_id, None)
        with suppress(NotFoundError), self._database.read(library_id) as scope:
            if known and known.is_of(scope.library):
                self._keep(library_id, _caught_up(known, scope))

    def cached_ids(self) -> list[str]:
        with self._lock:
            return list(self._cache)

    def _keep(self, library_id: str, snapshot: Snapshot) -> None:
        with self._lock:
            is_new = self._cache.pop(library_id, None) is None
            self._cache[library_id] = snapshot
            while is_new and self._is_full():
                self._cache.popitem(last=False)

    def _is_full(self) -> bool:
        held = sum(len(snapshot.album.photos.by_id) for snapshot in self._cache.values())
        count = len(self._cache)
        return count > MAX_CACHED_LIBRARIES or (count > 1 and held > MAX_CACHED_PHOTOS)


def _caught_up(known: Snapshot, scope: Scope) -> Snapshot:
    library = scope.library
    if known.lacks_clothes != library.has_stale_faces:
        known = replace(known, lacks_clothes=library.has_stale_faces)
    if known.priors_revision != library.settled_revision:
        priors = Priors.from_bytes(library.priors) if library.priors else Priors()
        known = replace(known, priors=priors, priors_revision=library.settled_revision)
    if known.revision == library.revision:
        return known
    everyone = scope.rows(people)
    opted_out = frozenset(person.id for person in everyone if person.opted_out)
    book = loading.recognisable(everyone)
    if library.erased_revision > known.revision or opted_out != known.opted_out:
        said = loading.all_statements(scope, book)
    else:
        said = loading.statements_since(scope, known.revision, known.album.statements, book)
    return replace(
        known,
        revision=library.revision,
        album=Album(loading.photos_since(scope, known.revision, known.album.photos), said),
        names={person.id: person.name for person in everyone},
        opted_out=opted_out,
    )
