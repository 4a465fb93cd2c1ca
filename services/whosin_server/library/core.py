"""The parts of the library service, wired together."""

from dataclasses import replace
from typing import TYPE_CHECKING

from whosin_server.library.analysis import Analyser, Examine
from whosin_server.library.grouping import Grouper
from whosin_server.library.grouping.overviews import Overviews
from whosin_server.library.intake import Intake
from whosin_server.library.outages import WatchedClothing
from whosin_server.library.quotas import Quotas
from whosin_server.library.ranking import Ranker
from whosin_server.library.redescribing import Redescriber
from whosin_server.library.settling import Settler
from whosin_server.library.snapshots import Snapshots
from whosin_server.library.storage.database import Database
from whosin_server.library.storage.leases import Leases
from whosin_server.library.suggestions import Suggester
from whosin_server.library.upgrades import Upgrader
from whosin_server.library.uploads import UploadQueue
from whosin_server.library.vault import Vault
from whosin_server.workers import Workers

if TYPE_CHECKING:
    from obstore.store import S3Store


class Core:
    def __init__(
        self,
        database: Database,
        workers: Workers,
        parallelism: int,
        *,
        bucket: "S3Store | None" = None,
        quotas: Quotas | None = None,
        elsewhere: Examine | None = None,
    ) -> None:
        """`parallelism` is the number of photos that are analysed at once."""
        workers = replace(workers, clothing=WatchedClothing(workers.clothing))
        self.database = database
        self.workers = workers
        self.parallelism = parallelism
        self.analyser = Analyser(workers, parallelism, elsewhere)
        self.quotas = quotas or Quotas()
        self.leases = Leases(database)
        self.vault = Vault(database, bucket)
        self.ranker = Ranker(workers)
        redescriber = Redescriber(database, self.analyser, self.vault)
        self.snapshots = Snapshots(database, redescriber, self.ranker)
        self.suggester = Suggester(self.ranker)
        self.grouper = Grouper(workers, self.ranker)
        self.settler = Settler(database, self.snapshots, self.ranker, self.grouper)
        self.overviews = Overviews(database, self.snapshots, self.ranker, workers.recognition)
        self.intake = Intake(
            database,
            self.analyser,
            workers.recognition,
            self.snapshots,
            self.suggester,
            self.quotas,
        )
        self.uploads = UploadQueue(database, self.analyser, self.intake, self.leases, self.quotas)
        self.upgrader = Upgrader(
            database, self.analyser, workers.recognition, self.snapshots, self.vault, self.leases
        )

    def after_erasing(self, library_id: str) -> None:
        """Remove the copies that live outside the database."""
        self.snapshots.purge(library_id)
        self.vault.delete_unwanted()
