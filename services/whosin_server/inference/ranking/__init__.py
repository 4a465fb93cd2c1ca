"""From an album to each face's ranked identities."""

from whosin_server.inference.ranking.options import SOURCES, Options
from whosin_server.inference.ranking.priors import Priors
from whosin_server.inference.ranking.ranker import Ranker

__all__ = ["SOURCES", "Options", "Priors", "Ranker"]
