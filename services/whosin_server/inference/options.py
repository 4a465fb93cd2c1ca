"""What a caller may choose about ranking."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from whosin.errors import InvalidArgumentError
from whosin.v1.evidence_pb2 import MassFunction
from whosin.v1.ranking_pb2 import STRATEGY_ADAPTIVE, STRATEGY_UNSPECIFIED, Strategy

SOURCES = (
    "detector",
    "things",
    "face",
    "gender",
    "age",
    "look-alikes",
    "clothes",
    "recurrence",
    "uniqueness",
    "popularity",
    "event",
    "place",
    "company",
    "mentions",
    "caption",
    "machine tag",
    "birth",
    "feedback",
)
"""The sources that can be switched off."""

USER = "user"
"""The source that carries labels, rejections and faces to ignore, which always count."""


@dataclass(frozen=True)
class Options:
    strategy: Strategy.ValueType = STRATEGY_UNSPECIFIED
    max_candidates: int = 5
    has_reasons: bool = True
    """Whether rankings say what each source and neighbour did."""
    without: frozenset[str] = frozenset()
    """Names from `SOURCES`."""
    evidence: Mapping[str, Mapping[str, MassFunction]] = field(default_factory=dict)
    """Face id to a caller's own sources by name, over the frame of people sorted by id."""

    def __post_init__(self) -> None:
        if self.strategy not in Strategy.values():
            raise InvalidArgumentError(f"strategy is {self.strategy}, which is no strategy")
        if self.max_candidates < 0:
            raise InvalidArgumentError(f"max_candidates is {self.max_candidates}, below 0")
        if unknown := sorted(set(self.without) - set(SOURCES)):
            raise InvalidArgumentError(
                f"without names {unknown[0]!r}, but the sources are {', '.join(SOURCES)}"
            )
        for sources in self.evidence.values():
            if taken := sorted(sources.keys() & {"", USER, *SOURCES}):
                raise InvalidArgumentError(
                    f"evidence has a source named {taken[0]!r}; give it a name of its own"
                )

    @property
    def is_adaptive(self) -> bool:
        return self.strategy in (STRATEGY_UNSPECIFIED, STRATEGY_ADAPTIVE)


FIRST_ONLY = Options(max_candidates=1, has_reasons=False)
"""All that a list needs."""
