"""How much one library may hold and ask for."""

import time
from dataclasses import dataclass, field

from whosin.errors import ResourceExhaustedError
from whosin.v1.library_settings_pb2 import Quota
from whosin_server.library.db.database import Database
from whosin_server.library.db.schema import people
from whosin_server.library.db.scope import Record, Scope

_MINUTE = 60.0


@dataclass(frozen=True)
class Quotas:
    default: Quota = field(default_factory=Quota)
    """For the libraries that have none of their own."""

    def of(self, library: Record) -> Quota:
        return self.default if library.quota is None else Quota.FromString(library.quota)

    def admit_person(self, scope: Scope) -> None:
        if limit := self.of(scope.library).max_people:
            _check(scope, scope.count(people), limit, "people")

    def admit_queued(self, scope: Scope, waiting: int) -> None:
        _check(scope, waiting, self.of(scope.library).max_queued, "queued photos")
        self.admit_photo(scope, waiting)
        self.charge(scope)

    def admit_photo(self, scope: Scope, waiting: int = 0) -> None:
        held = scope.library.photo_count + waiting
        _check(scope, held, self.of(scope.library).max_photos, "photos")

    def spend(self, database: Database, library: Record) -> None:
        """Charge for one analysis in a transaction of its own, if the library has a rate."""
        if self.of(library).photos_per_minute:
            with database.write(library.id, unsettles=False) as scope:
                self.charge(scope)

    def charge(self, scope: Scope) -> None:
        """Count one analysis. The count is in the database, so that all replicas share it."""
        if limit := self.of(scope.library).photos_per_minute:
            now = time.time()
            # Each analysis books its share of a minute; bookings may run one minute ahead.
            booked_until = max(scope.library.booked_until, now) + _MINUTE / limit
            if booked_until - now > _MINUTE + _MINUTE / limit / 2:
                raise _exceeded(
                    f"library {scope.library_id!r} is over its {limit:,} photos a minute"
                )
            scope.update_library(booked_until=booked_until)


def _check(scope: Scope, used: int, limit: int, things: str) -> None:
    if limit and used >= limit:
        raise _exceeded(f"library {scope.library_id!r} has reached its quota of {limit:,} {things}")


def _exceeded(message: str) -> ResourceExhaustedError:
    return ResourceExhaustedError(message, reason="QUOTA")
