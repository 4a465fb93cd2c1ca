"""Claims on background work. They lapse when a process dies, and another then takes the work."""

import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from sqlalchemy import ColumnElement, exists, tuple_

from whosin.errors import NotFoundError, UnavailableError
from whosin_server.library.db.database import Database
from whosin_server.library.db.schema import leases
from whosin_server.library.db.scope import Condition, Scope

LEASE_SECONDS = 10.0
RENEWAL_SECONDS = LEASE_SECONDS / 4


def is_held(library_id: ColumnElement[str] | str, name: ColumnElement[str] | str) -> Condition:
    this = (leases.c.library_id == library_id, leases.c.name == name)
    return exists().where(*this, leases.c.until > time.time())


def held_names(scope: Scope) -> set[str]:
    query = scope.query(leases, leases.c.name).where(leases.c.until > time.time())
    return set(scope.connection.scalars(query))


class Leases:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._held: set[tuple[str, str]] = set()
        self._unreleased: set[tuple[str, str]] = set()
        """Given up while the database was out of reach. Lapsing, they would count as deaths."""

    @contextmanager
    def hold(self, library_id: str, name: str) -> Iterator[int]:
        """Yield 0 if someone else has the work, or else 1 plus the holders who died with it."""
        owner = uuid.uuid4().hex
        attempt = self._claim(library_id, name, owner)
        if not attempt:
            yield 0
            return
        self._held.add((library_id, owner))
        try:
            yield attempt
        finally:
            self._held.discard((library_id, owner))
            try:
                self._release(library_id, owner)
            except UnavailableError:
                self._unreleased.add((library_id, owner))
                raise

    def renew(self) -> None:
        self._release_late()
        if held := list(self._held):
            ours = tuple_(leases.c.library_id, leases.c.owner).in_(held)
            with self._database.writing("leases") as connection:
                until = time.time() + LEASE_SECONDS
                connection.execute(leases.update().where(ours).values(until=until))

    def _release(self, library_id: str, owner: str) -> None:
        with suppress(NotFoundError), self._database.write(library_id, unsettles=False) as scope:
            scope.delete(leases, leases.c.owner == owner)

    def _release_late(self) -> None:
        for lease in list(self._unreleased):
            self._release(*lease)
            self._unreleased.discard(lease)

    def _claim(self, library_id: str, name: str, owner: str) -> int:
        self._release_late()
        with self._database.write(library_id, unsettles=False) as scope:
            now, lapsed = time.time(), scope.find(leases, name=name)
            if lapsed and lapsed.until > now:
                return 0
            attempt: int = lapsed.attempt + 1 if lapsed else 1
            scope.delete(leases, leases.c.name == name)
            row = {"name": name, "owner": owner, "until": now + LEASE_SECONDS, "attempt": attempt}
            scope.insert(leases, [row])
        return attempt
