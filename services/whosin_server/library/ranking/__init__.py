"""From an album to each face's ranked identities."""

from whosin_server.library.ranking.options import SOURCES, Options
from whosin_server.library.ranking.priors import Priors
from whosin_server.library.ranking.ranker import Ranker

__all__ = ["SOURCES", "Options", "Priors", "Ranker"]
