"""The parts of the library service, wired together."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING

from whosin.errors import NotFoundError
from whosin_server.common.workers import Workers
from whosin_server.inference.album import Album
from whosin_server.inference.ranker import Ranker
from whosin_server.library.analysis.analyser import Analyser
from whosin_server.library.analysis.reembedding import Reembedder
from whosin_server.library.db.database import Database
from whosin_server.library.db.leases import Leases
from whosin_server.library.db.schema import people, photos
from whosin_server.library.ingest.ingester import Ingester
from whosin_server.library.jobs.erasing import Eraser
from whosin_server.library.jobs.granting import Granter
from whosin_server.library.jobs.planning import Planner
from whosin_server.library.jobs.region_review import RegionReviewer
from whosin_server.library.jobs.segment_settling import SegmentSettler
from whosin_server.library.jobs.settling import Settler
from whosin_server.library.jobs.trials import Trials
from whosin_server.library.jobs.upgrades import Upgrader
from whosin_server.library.jobs.uploads import UploadQueue
from whosin_server.library.reading.cache import Cache
from whosin_server.library.reading.excerpts import Excerpts
from whosin_server.library.reading.overviews import Overviews
from whosin_server.library.reading.snapshots import Snapshots
from whosin_server.library.reading.suggestions import Suggester
from whosin_server.library.store.crop_store import CropStore
from whosin_server.library.store.quotas import Quotas

if TYPE_CHECKING:
    from obstore.store import S3Store

StoredIds = tuple[set[str], set[str]] | None
"""Of a library's photos and of its people, or None if it is gone."""
OnErased = Callable[[str, Callable[[], StoredIds]], None]
"""Told of each library that something was erased from, and how to ask what is left."""


class Core:
    def __init__(
        self,
        database: Database,
        workers: Workers,
        parallelism: int,
        *,
        bucket: "S3Store | None" = None,
        quotas: Quotas | None = None,
    ) -> None:
        """`parallelism` is the number of photos that are analysed at once."""
        self.analyser = Analyser(workers, parallelism)
        workers = self.analyser.workers
        self.on_erased: OnErased | None = None
        self.database = database
        self.workers = workers
        self.parallelism = parallelism
        self.quotas = quotas or Quotas()
        self.leases = Leases(database)
        self.crop_store = CropStore(database, bucket)
        self.ranker = Ranker(workers)
        self.reembedder = Reembedder(database, self.analyser, self.crop_store)
        self.cache = Cache()
        self.snapshots = Snapshots(database, self.reembedder, self.cache)
        excerpts = Excerpts(database, self.ranker, self.cache)
        self.suggester = Suggester(self.ranker, excerpts)
        self.trials = Trials(database, self.snapshots, excerpts, self.ranker)
        self.eraser = Eraser(database, self.snapshots, self.trials)
        self.granter = Granter(database, self.analyser, self.snapshots, self.quotas)
        self.overviews = Overviews(database, self.snapshots, excerpts, self.ranker, self.cache)
        self.ingester = Ingester(
            database,
            self.analyser,
            workers.recognition,
            self.snapshots,
            self.suggester,
            self.quotas,
        )
        self.uploads = UploadQueue(database, self.analyser, self.ingester, self.leases, self.quotas)
        self.upgrader = Upgrader(
            database,
            self.analyser,
            workers.recognition,
            self.snapshots,
            self.crop_store,
            self.leases,
        )
        self.settler = Settler(
            database,
            self.leases,
            self.snapshots,
            self.reembedder,
            Planner(excerpts, self.ranker.model_of(Album())),
            SegmentSettler(database, self.snapshots, excerpts, self.ranker),
            self.eraser,
            RegionReviewer(database, workers.recognition),
            self.upgrader,
            workers.clothing,
        )

    def after_erasing(self, library_id: str) -> None:
        """Remove the sums that held it, and the copies that live outside the database."""
        self.settler.remove_erased(library_id)
        self.snapshots.purge(library_id)
        if self.on_erased:
            self.on_erased(library_id, partial(self._stored_ids, library_id))
        self.database.finish_erasing()
        self.crop_store.delete_unwanted()

    def _stored_ids(self, library_id: str) -> StoredIds:
        with suppress(NotFoundError), self.database.read(library_id) as scope:
            return set(scope.ids(photos)), set(scope.ids(people))
        return None
