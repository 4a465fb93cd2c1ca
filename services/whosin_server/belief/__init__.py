"""Dempster-Shafer belief functions, in batches, exact and polynomial in the size of the frame."""

from .masses import MassFunctions
from .measures import Measures, bracket, conflict, measure
from .rules import MAX_FOCAL_SETS, TooManyFocalSetsError, conjoin, dempster, discount

__all__ = [
    "MAX_FOCAL_SETS",
    "MassFunctions",
    "Measures",
    "TooManyFocalSetsError",
    "bracket",
    "conflict",
    "conjoin",
    "dempster",
    "discount",
    "measure",
]
