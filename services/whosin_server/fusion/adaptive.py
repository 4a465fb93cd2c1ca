"""The adaptive strategy. docs/mathematics.md gives its model.

Twenty photos of one person in one shirt are far from twenty independent sources. So a face is
taken to resemble *one* of the faces that show its person, and neighbours' likelihood ratios are
summed, as a mixture, where Dempster's rule would multiply them. The result enters as three sources.
"""

import numpy as np

from whosin_server.arrays import Doubles
from whosin_server.evidence import FIRST_PERSON, NOT_A_FACE
from whosin_server.fusion.constants import Adaptive
from whosin_server.fusion.inquiry import CLOTHES, LOOK_ALIKES, RECURRENCE, Inquiry
from whosin_server.fusion.testimony import Hearing, Testimony
from whosin_server.fusion.window import nearness

_MINUTES_TOGETHER = 5.0
_SMALLEST_POPULATION = 100
_RAREST = 1e-12
_WHOLE_SHARE = 1 - 1e-9


class AdaptiveJudge:
    """Weighs each link once, for however many rounds of testimony follow."""

    def __init__(
        self, inquiry: Inquiry, base_rates: Doubles, likeness: Doubles, constants: Adaptive
    ) -> None:
        """`likeness` is each face's log ratio for each hypothesis's references."""
        links, self._constants = inquiry.links, constants
        self._weights = {name: inquiry.weight(name) for name in (LOOK_ALIKES, RECURRENCE, CLOTHES)}
        rates = np.maximum(base_rates, _RAREST)
        self._rates = rates / rates[:, NOT_A_FACE + 1 :].sum()
        self._likeness = likeness
        clarity = inquiry.qualities[links.neighbours] - 0.5
        novelty = 1 - links.redundancies
        self._resemblance = (
            novelty
            * np.exp(
                constants.look_offset
                + constants.look_slope * links.face_log_ratios
                + constants.look_clarity * clarity
            )
            / (inquiry.population + _SMALLEST_POPULATION)
        )
        minutes = np.nan_to_num(links.seconds) / 60
        self._presence = (
            novelty
            * nearness(links)
            * (1 + minutes / _MINUTES_TOGETHER) ** -constants.fading
            * np.exp(constants.window_offset + constants.window_clarity * clarity)
        )
        self._dress = self._presence * np.exp(
            constants.clothes_slope * self._weights[CLOTHES] * links.clothes_log_ratios
        )

    def hear(self, testimony: Testimony) -> Hearing:
        constants, weights, rates = self._constants, self._weights, self._rates

        def support(pulls: Doubles, floor: Doubles) -> tuple[Doubles, Doubles]:
            """Return the mixture for each face and hypothesis, and each entry's share of it."""
            parts = pulls[testimony.links] * testimony.beliefs
            total = floor + testimony.total(parts)
            return total, np.minimum(parts / total.flat[testimony.cells], _WHOLE_SHARE)

        is_person = np.arange(rates.size) >= FIRST_PERSON
        inside = (
            constants.references_inside * self._likeness + constants.references_offset * is_person
        )
        looks, look_shares = support(self._resemblance, rates * np.exp(inside))
        powers = np.where(is_person, constants.look_power, constants.stranger_power)
        look_ratios = powers * np.log(looks / rates)
        look_ratios += (constants.references_outside - 1) * self._likeness

        present, _ = support(self._presence, rates)
        dressed, dress_shares = support(self._dress, rates)
        recurrence = constants.window_power * _relative(present, rates)
        ratios = {
            LOOK_ALIKES: weights[LOOK_ALIKES] * look_ratios,
            RECURRENCE: weights[RECURRENCE] * recurrence,
            CLOTHES: constants.window_power * _relative(dressed, rates) - recurrence,
        }
        influences = -weights[LOOK_ALIKES] * np.log1p(-look_shares) - np.log1p(-dress_shares)
        return Hearing(ratios, testimony, influences)


def _relative(support: Doubles, rates: Doubles) -> Doubles:
    """Return how the window shifts the shares of real faces. It says nothing of being one."""
    ratios: Doubles = np.log(
        support / support[:, NOT_A_FACE + 1 :].sum(axis=1, keepdims=True) / rates
    )
    ratios[:, NOT_A_FACE] = 0
    return ratios
