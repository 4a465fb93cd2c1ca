"""Spreading the library's calls over the replicas of a worker."""

from whosin_server.transport.balancing.balancer import Balancer
from whosin_server.transport.balancing.discovery import source_for
from whosin_server.transport.balancing.sources import Endpoint, Source

__all__ = ["Balancer", "Endpoint", "Source", "source_for"]
