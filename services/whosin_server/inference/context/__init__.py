"""Who is likely in a photo, from when, where and with whom it was taken (Naaman et al., 2005)."""

from whosin_server.inference.context.estimators import SOURCES, Context, Estimate, Presence, Weights
from whosin_server.inference.context.scenes import Scenes

__all__ = ["SOURCES", "Context", "Estimate", "Presence", "Scenes", "Weights"]
