"""Dempster-Shafer belief functions, in batches, exact and polynomial in the size of the frame."""

from .masses import MassFunctions
from .measures import Measures, conflict, measure
from .rules import MAX_FOCAL_SETS, TooManyFocalSetsError, conjoin, dempster, discount

__all__ = [
    "MAX_FOCAL_SETS",
    "MassFunctions",
    "Measures",
    "TooManyFocalSetsError",
    "conflict",
    "conjoin",
    "dempster",
    "discount",
    "measure",
]
