"""The work that waits in the database. Every library replica reports the same figures."""

import time
from collections.abc import Iterator

from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector
from sqlalchemy import Connection, func, select

from whosin.errors import UnavailableError
from whosin_server.library.db.database import Database
from whosin_server.library.db.schema import IS_UNSETTLED, libraries, stale_segments, uploads
from whosin_server.library.jobs.uploads import WAITING


class Backlog(Collector):
    def __init__(self, database: Database) -> None:
        self._database = database

    def collect(self) -> Iterator[GaugeMetricFamily]:
        try:
            with self._database.reading() as connection:
                figures = [*_queued(connection), *_unsettled(connection), _steps(connection)]
        except UnavailableError:
            figures = []  # the other metrics matter most just then
        yield GaugeMetricFamily("whosin_database_up", "1 if it can be read.", int(bool(figures)))
        yield from figures


def _queued(connection: Connection) -> Iterator[GaugeMetricFamily]:
    counts = GaugeMetricFamily("whosin_queued_photos", "Not yet added.", labels=["kind"])
    ages = GaugeMetricFamily("whosin_queued_age_seconds", "Of the oldest.", labels=["kind"])
    waiting = select(func.count(), func.min(uploads.c.queued_at)).where(WAITING)
    for kind, is_backfill in (("live", False), ("backfill", True)):
        count, since = connection.execute(waiting.where(uploads.c.backfill == is_backfill)).one()
        counts.add_metric([kind], count)
        ages.add_metric([kind], _age(since))
    yield from (counts, ages)


def _unsettled(connection: Connection) -> Iterator[GaugeMetricFamily]:
    unsettled = select(func.count(), func.min(libraries.c.unsettled_since)).where(IS_UNSETTLED)
    count, since = connection.execute(unsettled).one()
    yield GaugeMetricFamily("whosin_unsettled_libraries", "With writes still to settle.", count)
    yield GaugeMetricFamily("whosin_unsettled_age_seconds", "Of the oldest write.", _age(since))


def _steps(connection: Connection) -> GaugeMetricFamily:
    """What the pods that take jobs scale on. An unsettled library is at least one step."""
    stale = select(*stale_segments.c["library_id", "segment_id"]).distinct().subquery()
    is_unplanned = libraries.c.id.not_in(select(stale_segments.c.library_id))
    counts = (
        select(func.count()).select_from(stale),
        select(func.count()).select_from(libraries).where(IS_UNSETTLED, is_unplanned),
        select(func.count()).where(WAITING),
    )
    steps = sum(connection.execute(count).scalar_one() for count in counts)
    return GaugeMetricFamily("whosin_backlog", "Stale segments and queued photos.", steps)


def _age(since: float | None) -> float:
    return time.time() - since if since else 0.0
