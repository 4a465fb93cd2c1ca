"""The parts of the library service, wired together."""

from whosin_server.library.analysis import Analyser
from whosin_server.library.intake import Intake
from whosin_server.library.ranking import Ranker
from whosin_server.library.settling import Settler
from whosin_server.library.snapshots import Snapshots
from whosin_server.library.storage.database import Database
from whosin_server.library.suggestions import Suggester
from whosin_server.library.uploads import UploadQueue
from whosin_server.workers import Workers


class Core:
    def __init__(self, database: Database, workers: Workers, parallelism: int) -> None:
        """`parallelism` is the number of photos that are analysed at once."""
        self.database = database
        self.workers = workers
        self.parallelism = parallelism
        self.analyser = Analyser(workers, parallelism)
        self.snapshots = Snapshots(database, self.analyser)
        self.ranker = Ranker(workers)
        self.suggester = Suggester(self.ranker)
        self.settler = Settler(database, self.snapshots, self.ranker)
        self.intake = Intake(
            database, self.analyser, workers.recognition, self.snapshots, self.suggester
        )
        self.uploads = UploadQueue(database, self.intake)
