"""Which of the scout's prospects repay a close look."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Self

SHIPPED = Path(__file__).with_name("policy.json")


@dataclass(frozen=True)
class Policy:
    """The least chance, by the scout, that repays each kind of look."""

    small: float
    angled: float
    doubtful: float
    """At a face that is large enough for a finer scan's detector, which yet passed it over."""
    second_look: float
    """After a first look that showed no face, and that may have been off centre."""

    @classmethod
    def shipped(cls) -> Self:
        return cls(**json.loads(SHIPPED.read_text()))
