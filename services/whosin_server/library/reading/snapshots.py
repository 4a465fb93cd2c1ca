"""What every ranking needs of a library: its models and its people."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial

from whosin.errors import NotFoundError
from whosin_server.inference.album import Album, Person
from whosin_server.library.analysis.analyser import ModelVersions
from whosin_server.library.analysis.reembedding import Reembedder, model_versions_of
from whosin_server.library.db import schema
from whosin_server.library.db.database import Database
from whosin_server.library.db.scope import Scope
from whosin_server.library.reading import loading
from whosin_server.library.reading.cache import Cache

_BYTES_OF_A_PERSON = 800


@dataclass(frozen=True)
class Snapshot:
    library_id: str
    revision: int
    model_versions: ModelVersions
    people: Mapping[str, Person]
    """Those who may be recognised."""
    names: Mapping[str, str]
    lacks_clothes: bool
    """Whether some faces came while the clothing service was down, and it still is."""
    _read_album: Callable[[], Album]
    unstored: Album | None = None
    """One more photo, to be ranked as if the library had it."""
    is_outdated: bool = False
    """Whether its recogniser is no longer on offer here, so that nothing can be ranked."""

    @cached_property
    def album(self) -> Album:
        """The whole library, for the accuracy report. No call to a server reads it."""
        return self._read_album()


class Snapshots:
    def __init__(self, database: Database, reembedder: Reembedder, cache: Cache) -> None:
        self._database = database
        self._reembedder = reembedder
        self._cache = cache

    def current(self, library_id: str) -> Snapshot:
        """Return the library as of every acknowledged write."""
        with self._database.read(library_id) as scope:
            if self._reembedder.is_current(library := scope.library):
                return self.of(scope)
        is_served = self._reembedder.catch_up(library)
        with self._database.read(library_id) as scope:
            return replace(self.of(scope), is_outdated=not is_served)

    def of(self, scope: Scope) -> Snapshot:
        library = scope.library
        version, people, names = self._cache.get(library, "people") or (None, {}, {})
        if version != library.people_version:
            everyone = scope.rows(schema.people)
            people, names = loading.recognisable(everyone), {p.id: p.name for p in everyone}
            entry = library.people_version, people, names
            self._cache.put(library, "people", entry, _BYTES_OF_A_PERSON * len(everyone))
        return Snapshot(
            library.id,
            library.revision,
            model_versions_of(library),
            people,
            names,
            library.has_stale_faces,
            partial(self._read_album, library.id),
        )

    def purge(self, library_id: str) -> None:
        """Let go of whatever was erased from a library, without waiting for its next reader."""
        is_checked = False
        try:
            with suppress(NotFoundError), self._database.read(library_id) as scope:
                self._cache.check(scope.library)
                is_checked = True
        finally:
            if not is_checked:
                self._cache.drop(library_id)

    def _read_album(self, library_id: str) -> Album:
        with self._database.read(library_id) as scope:
            revisions = loading.revisions_of(scope, loading.IS_INCLUDED)
            said = loading.statements_about(scope, revisions, self.of(scope).people)
            return Album(loading.load(scope, revisions).photos, said)
