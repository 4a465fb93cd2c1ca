"""How likely it is that two summaries are of one person, and that one is of a named person."""

from collections.abc import Set
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from whosin.v1.recognition_pb2 import Calibration
from whosin_server.common.arrays import Doubles, Indices
from whosin_server.common.evidence import FIRST_PERSON
from whosin_server.inference.frame import UNKNOWN, Frame
from whosin_server.inference.people import likeness
from whosin_server.inference.people.constants import Constants
from whosin_server.inference.people.summaries import Appearance, Summaries

LOWEST_LOG_ODDS = -2.0
"""A look that is less likely than this to be someone is not taken for them at all."""

_OLDEST_LOOK = 50
"""In years. The recogniser reads anyone older as about this."""
_CLARITY_SPREAD = 0.05
_WRONG_GENDER = 0.15
_IMAGINED_FACES, _IMAGINED_NEWCOMERS = 10, 5
"""Added to a library's, so that a small one does not take its few people for everybody."""
_PEOPLE_MET = 100
"""The longer an address book is than this, the more of its people are in no photo."""
_ACQUAINTANCE, _STRETCH = 50, 5000
"""Up to the first number of faces, someone belongs to one stretch of a large library."""


@dataclass(frozen=True, eq=False)
class Shares:
    """The prior: the share of a library's faces that each look, or somebody new, accounts for."""

    sightings: Doubles
    total: float
    new: float
    reality: Doubles
    """The probability that each look is a person's at all, and not a stray face of another's."""
    bonus: float
    """The sightings that a named person is expected to have, before any is found."""

    @property
    def overall(self) -> Doubles:
        return self.sightings / self.total

    def nearby(self, looks: Indices, left_out: Doubles | float = 0.0) -> Doubles:
        """Return the shares of looks that a face resembles, less some of their sightings."""
        seen = np.maximum(self.sightings[looks] - left_out, 0.01)
        return np.maximum(seen / self.total, np.minimum(seen, _ACQUAINTANCE) / _STRETCH)


@dataclass(frozen=True)
class Census:
    """What a library holds besides the looks at hand."""

    sightings: float = 0.0
    lone_faces: float = 0.0
    people: int = 0


@dataclass(frozen=True)
class Model:
    constants: Constants
    calibration: Calibration
    """The recogniser's, of which `constants` gives multiples."""
    without: Set[str] = frozenset()
    """The sources that are switched off."""
    elsewhere: Census = Census()

    def compare(
        self, one: Appearance, other: Appearance, resemblance: Doubles, share: float
    ) -> dict[str, Doubles]:
        """Return, by source and row, the log ratio of one person against two.

        `resemblance` is the mean ratio between their single faces, which gets a `share` of the
        weight: a face may be like its person's mean or, as a profile is, like a few of their faces.
        """
        power = self.constants.face_power
        pooled = self.likeness(one, other) * ("face" not in self.without)
        mixed = np.log((1 - share) * np.exp(pooled) + share * resemblance)
        genders = np.log1p(0.95 * one.femininity * other.femininity)
        return self._kept(
            {
                "face": power * pooled,
                "look-alikes": power * (mixed - pooled),
                "age": likeness.by_age(one, other, self.constants),
                "gender": self.constants.gender_power * genders,
            }
        )

    def likeness(self, one: Appearance, other: Appearance) -> Doubles:
        return likeness.by_embedding(one, other, self.constants, self.calibration)

    def details(self, seen: Appearance, frame: Frame, people: Indices) -> dict[str, Doubles]:
        """Return what the address book's birth dates and genders say of some rows being `people`.

        Someone's labelled faces speak for their gender, so the stated one counts only before those.
        """
        births = frame.births[people]
        gaps = seen.births - np.maximum(births, seen.years - _OLDEST_LOOK)
        by_age = likeness.by_birth(gaps, seen.birth_variances)
        stated = frame.femininity[people] * frame.is_unlabelled[people]
        return self._kept(
            {
                "birth": np.where(seen.years < births, np.log(likeness.WRONG_DATE), by_age),
                "gender": np.log1p((1 - _WRONG_GENDER) * seen.femininity * stated),
            }
        )

    def shares(self, summaries: Summaries, owners: Indices) -> Shares:
        """Share a library out among its looks, given who each is taken to be."""
        is_named, sizes = owners >= FIRST_PERSON, summaries.sizes
        own_sizes = np.bincount(owners, sizes, FIRST_PERSON)
        people = np.count_nonzero(own_sizes[FIRST_PERSON:]) + self.elsewhere.people
        length = people / _PEOPLE_MET
        bonus = self.constants.named_sightings / (1 + length) / max(length, 1)
        # A lone face that cannot be recognised is no sign of one more person.
        is_lone = (sizes == 1) & (owners == UNKNOWN)
        clarity = expit(
            (summaries.appearance.qualities - self.constants.clear_quality) / _CLARITY_SPREAD
        )
        reality = np.where(is_lone, clarity, 1.0)
        sightings = reality * summaries.sightings
        sightings += is_named * bonus * sizes / own_sizes[owners].clip(min=1)
        total = sightings.sum() + self.elsewhere.sightings + _IMAGINED_FACES
        if "popularity" in self.without:
            sightings = (sizes > 0) * total / max(len(sizes), _IMAGINED_FACES)
        lone = reality[is_lone].sum() + self.elsewhere.lone_faces + _IMAGINED_NEWCOMERS
        return Shares(sightings, total, self.constants.newcomers * lone / total, reality, bonus)

    def prior_log_odds(self, joining: Appearance, share: Doubles, new: float) -> Doubles:
        """Return the log odds that some faces belong to a look with this `share`, unseen.

        They may instead be somebody new or, unless they are clear, anybody at all.
        """
        c = self.constants
        murk = np.exp(-((joining.qualities / c.murky_quality) ** 2))
        return np.log(share / (new + (1 - new) * murk)) - c.size_power * np.log(joining.sizes)

    def sureness(self, log_odds: Doubles) -> Doubles:
        """Return the probability that a join with these log odds is right."""
        c = self.constants
        return np.asarray(expit(c.sureness_slope * log_odds + c.sureness_offset))

    def _kept(self, log_ratios: dict[str, Doubles]) -> dict[str, Doubles]:
        return {source: each for source, each in log_ratios.items() if source not in self.without}
