"""The numbers that `whosin_server.fitting.fusion` fits."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Threshold:
    """A logistic curve."""

    middle: float
    slope: float


@dataclass(frozen=True)
class Constants:
    contest: Threshold = Threshold(0.05, 20.0)
    reinforce: Threshold = Threshold(0.7, 15.0)


FITTED = Constants()
