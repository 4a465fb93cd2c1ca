"""The adaptive strategy. docs/mathematics.md gives its model.

Twenty photos of one person in one shirt are far from twenty independent sources. So a face is
taken to resemble *one* of the faces that show its person, and neighbours' likelihood ratios are
summed, as a mixture, where Dempster's rule would multiply them. The result enters as three sources.
"""

import numpy as np

from whosin_server.common.arrays import Doubles
from whosin_server.common.evidence import FIRST_PERSON, NOT_A_FACE, UNKNOWN_MAN
from whosin_server.fusion.constants import Adaptive
from whosin_server.fusion.inquiry import CLOTHES, FAINTEST_BELIEF, LOOK_ALIKES, RECURRENCE, Inquiry
from whosin_server.fusion.testimony import Hearing, Testimony
from whosin_server.fusion.window import nearness

_STRANGERS = slice(UNKNOWN_MAN, FIRST_PERSON)
_REAL_FACES = slice(UNKNOWN_MAN, None)
_FADING_SECONDS = 300.0
_SMALLEST_POPULATION = 100
_FEWEST_SIGHTINGS = 6.0
_MIDDLING_QUALITY = 0.5
# A poorer face leans no harder on its neighbours: in a real crowd it is often a passer-by.
_POOR_QUALITY = 0.4
_RAREST = 1e-12
_WHOLE_SHARE = 1 - 1e-9


class AdaptiveJudge:
    """Weighs each link once, for however many rounds of testimony follow."""

    def __init__(self, inquiry: Inquiry, likeness: Doubles, constants: Adaptive) -> None:
        """`likeness` is each face's log ratio for each hypothesis's references."""
        links, self._constants = inquiry.links, constants
        self._inquiry, self._population = inquiry, inquiry.population + _SMALLEST_POPULATION
        self._references = np.exp(constants.reference_power * likeness)

        own = np.maximum(inquiry.qualities[links.faces], _POOR_QUALITY) - _MIDDLING_QUALITY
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
            - np.log(self._population)
        )
        self._presence = (novelty * nearness(links)) * np.exp(
            constants.window_offset
            - constants.window_fading * np.log1p(np.nan_to_num(links.seconds) / _FADING_SECONDS)
            + constants.window_own_quality * own
            + constants.window_their_quality * theirs
        )
        clothes = constants.clothes_slope * inquiry.weight(CLOTHES) * links.clothes_log_ratios
        self._dress = self._presence * np.exp(clothes)

    def hear(self, testimony: Testimony, base_rates: Doubles) -> Hearing:
        """Add the sources one at a time, so that each is credited with what it changes."""
        constants, weight = self._constants, self._inquiry.weight
        rates = np.maximum(base_rates, _RAREST)
        rates[:, _STRANGERS] = rates[:, _STRANGERS].mean()
        rates /= rates[:, _REAL_FACES].sum()
        present, _ = self._support(testimony, self._presence, rates)
        dressed, dress_parts = self._support(testimony, self._dress, rates)
        looks, look_parts = self._support(
            testimony, self._resemblance * (weight(LOOK_ALIKES) > 0), rates
        )
        by_presence = self._mix(np.zeros_like(looks), present, rates)
        by_looks = self._mix(looks, present, rates)
        log_ratios = {
            RECURRENCE: weight(RECURRENCE) * by_presence,
            LOOK_ALIKES: weight(LOOK_ALIKES) * (by_looks - by_presence),
            CLOTHES: self._mix(looks, dressed, rates) - by_looks,
        }

        def influences() -> Doubles:
            def lost(parts: Doubles, whole: Doubles) -> Doubles:
                whole[:, _STRANGERS] *= 2  # Each of the two holds half of their support.
                return -np.log1p(-np.minimum(parts / whole.flat[testimony.cells], _WHOLE_SHARE))

            by_face = constants.look_power * lost(look_parts, looks + rates * self._references)
            return by_face + constants.window_power * lost(dress_parts, dressed + rates)

        return Hearing(log_ratios, testimony, influences)

    def _support(
        self, testimony: Testimony, pulls: Doubles, rates: Doubles
    ) -> tuple[Doubles, Doubles]:
        """Return the neighbours' pull toward each hypothesis, and each entry's part of it.

        What a neighbour leaves open, and a little more, is shared out by the base rates, so that
        no number of neighbours can shut out a face's own evidence.
        """
        parts = pulls[testimony.links] * testimony.beliefs
        doubts = pulls * (testimony.doubts + FAINTEST_BELIEF)
        undecided = np.bincount(self._inquiry.links.faces, doubts, testimony.shape[0])
        support = testimony.total(parts) + undecided[:, None] * rates
        # Likeness already speaks of gender, so unknown men and women share their support.
        support[:, _STRANGERS] = support[:, _STRANGERS].mean(axis=1, keepdims=True)
        return support, parts

    def _mix(self, looks: Doubles, window: Doubles, rates: Doubles) -> Doubles:
        """Return the log ratios that the two kinds of support make together."""
        constants = self._constants
        # Whoever a neighbour shows is no longer rare; dividing by less would favour the absent.
        one = np.maximum(rates, _FEWEST_SIGHTINGS / self._population)
        # Strangers are many people, and a face is only one of them.
        one[:, _STRANGERS] = np.minimum(rates[:, _STRANGERS], constants.stranger_rate)
        by_window = np.log1p(window / one)
        # The window shifts the shares of real faces, but says nothing of being one.
        by_window[:, NOT_A_FACE] = 0
        crowding = np.log1p(window[:, _REAL_FACES].sum(axis=1, keepdims=True))
        ratios: Doubles = constants.look_power * np.log1p(looks / (one * self._references))
        ratios += constants.window_power * by_window
        share = (one / rates)[:, _STRANGERS]
        ratios[:, _STRANGERS] += np.log(share + (1 - share) * np.exp(-ratios[:, _STRANGERS]))
        ratios[:, _REAL_FACES] -= constants.window_power * crowding
        return ratios
