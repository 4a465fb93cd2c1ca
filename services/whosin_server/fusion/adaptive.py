"""The adaptive strategy. docs/mathematics.md gives its model.

Twenty photos of one person in one shirt are far from twenty independent sources. So a face is
taken to resemble *one* of the faces that show its person, and neighbours' likelihood ratios are
summed, as a mixture, where Dempster's rule would multiply them. The result enters as three sources.
"""

import numpy as np

from whosin_server.arrays import Doubles
from whosin_server.evidence import FIRST_PERSON, NOT_A_FACE, UNKNOWN_MAN
from whosin_server.fusion.constants import Adaptive
from whosin_server.fusion.inquiry import CLOTHES, LOOK_ALIKES, RECURRENCE, Inquiry
from whosin_server.fusion.testimony import FAINTEST_BELIEF, Hearing, Testimony
from whosin_server.fusion.window import nearness

_STRANGERS = slice(UNKNOWN_MAN, FIRST_PERSON)
_REAL_FACES = slice(UNKNOWN_MAN, None)
_FADING_SECONDS = 300.0
_SMALLEST_POPULATION = 100
_MIDDLING_QUALITY = 0.5
_RAREST = 1e-12
_WHOLE_SHARE = 1 - 1e-9


class AdaptiveJudge:
    """Weighs each link once, for however many rounds of testimony follow."""

    def __init__(
        self, inquiry: Inquiry, base_rates: Doubles, likeness: Doubles, constants: Adaptive
    ) -> None:
        """`likeness` is each face's log ratio for each hypothesis's references."""
        links, self._constants = inquiry.links, constants
        self._weights = {name: inquiry.weight(name) for name in (RECURRENCE, LOOK_ALIKES, CLOTHES)}
        self._faces = links.faces
        rates = np.maximum(base_rates, _RAREST)
        self._rates = rates / rates[:, _REAL_FACES].sum()
        self._references = np.exp(constants.reference_power * likeness)

        own = inquiry.qualities[links.faces] - _MIDDLING_QUALITY
        theirs = inquiry.qualities[links.neighbours] - _MIDDLING_QUALITY
        novelty = 1 - links.redundancies
        # Past a point, a closer match says that two shots are alike, not that it is surer who.
        ceiling = constants.look_ceiling
        looks = ceiling - np.logaddexp(0, ceiling - links.face_log_ratios)

        self._resemblance = novelty * np.exp(
            constants.look_offset
            + constants.look_slope * looks
            + constants.look_own_quality * own
            + constants.look_their_quality * theirs
            - np.log(inquiry.population + _SMALLEST_POPULATION)
        )
        self._presence = (novelty * nearness(links)) * np.exp(
            constants.window_offset
            - constants.window_fading * np.log1p(np.nan_to_num(links.seconds) / _FADING_SECONDS)
            + constants.window_own_quality * own
            + constants.window_their_quality * theirs
        )
        self._recognised = self._presence * np.exp(constants.window_look_slope * looks)
        if not self._weights[LOOK_ALIKES]:
            self._resemblance, self._recognised = 0 * novelty, self._presence
        clothes = constants.clothes_slope * self._weights[CLOTHES] * links.clothes_log_ratios
        self._dressed = self._recognised * np.exp(clothes)

    def hear(self, testimony: Testimony) -> Hearing:
        """Add the sources one at a time, so that each is credited with what it changes."""
        looks, look_parts = self._support(testimony, self._resemblance)
        dressed, dress_parts = self._support(testimony, self._dressed)
        present = self._mix(0 * looks, self._support(testimony, self._presence)[0])
        recognised = self._mix(looks, self._support(testimony, self._recognised)[0])
        log_ratios = {
            RECURRENCE: self._weights[RECURRENCE] * present,
            LOOK_ALIKES: self._weights[LOOK_ALIKES] * (recognised - present),
            CLOTHES: self._mix(looks, dressed) - recognised,
        }

        def loss_without(parts: Doubles, whole: Doubles) -> Doubles:
            return -np.log1p(-np.minimum(parts / whole.flat[testimony.cells], _WHOLE_SHARE))

        constants, rates = self._constants, self._rates
        influences = constants.look_power * loss_without(
            look_parts, looks + rates * self._references
        )
        influences += constants.window_power * loss_without(dress_parts, dressed + rates)
        return Hearing(log_ratios, testimony, influences)

    def _support(self, testimony: Testimony, pulls: Doubles) -> tuple[Doubles, Doubles]:
        """Return the neighbours' pull toward each hypothesis, and each entry's part of it.

        What a neighbour leaves open, and a little more, is shared out by the base rates, so that
        no number of neighbours can shut out a face's own evidence.
        """
        parts = pulls[testimony.links] * testimony.beliefs
        doubts = pulls * (testimony.doubts + FAINTEST_BELIEF)
        undecided = np.bincount(self._faces, doubts, testimony.shape[0])
        return testimony.total(parts) + undecided[:, None] * self._rates, parts

    def _mix(self, looks: Doubles, window: Doubles) -> Doubles:
        """Return the log ratios that the two kinds of support make together."""
        constants, rates = self._constants, self._rates
        # Strangers are many people, and a face is only one of them.
        one = rates.copy()
        one[:, _STRANGERS] = np.minimum(rates[:, _STRANGERS], constants.stranger_rate)
        ratios: Doubles = constants.look_power * np.log1p(looks / (one * self._references))
        window[:, NOT_A_FACE] = 0
        ratios += constants.window_power * np.log1p(window / one)
        share = (one / rates)[:, _STRANGERS]
        ratios[:, _STRANGERS] += np.log(share + (1 - share) * np.exp(-ratios[:, _STRANGERS]))
        # The window shifts the shares of real faces, but says nothing of being one.
        ratios[:, _REAL_FACES] -= constants.window_power * np.log1p(window.sum(1, keepdims=True))
        return ratios
