"""Groups of faces that seem to be one person, and what to ask a user about them."""

from whosin_server.inference.grouping.grouper import Grouper
from whosin_server.inference.grouping.naming import name_clusters

__all__ = ["Grouper", "name_clusters"]
