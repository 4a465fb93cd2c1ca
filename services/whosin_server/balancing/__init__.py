"""Spreading the library's calls over the replicas of a worker."""

from whosin_server.balancing.balancer import Balancer
from whosin_server.balancing.sources import Endpoint, Source, source_for

__all__ = ["Balancer", "Endpoint", "Source", "source_for"]
