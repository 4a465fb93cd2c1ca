"""The adaptive strategy, for a caller who links faces to their neighbours.

Twenty photos of one person in one shirt are far from twenty independent sources. So a face is
taken to resemble *one* of the faces that show its person, and neighbours' likelihood ratios are
summed, as a mixture, where Dempster's rule would multiply them. The result enters as three sources.
"""

import numpy as np

from whosin_server.common.arrays import Doubles
from whosin_server.common.evidence import NOT_A_FACE
from whosin_server.common.window import pulls
from whosin_server.fusion.inquiry import CLOTHES, LOOK_ALIKES, RECURRENCE, Inquiry
from whosin_server.fusion.neighbours import NeighbourBeliefs, NeighbourEvidence

_SMALLEST_POPULATION = 100
_FEWEST_SIGHTINGS = 6.0
_WHOLE_SHARE = 1 - 1e-9


class AdaptiveStrategy:
    """Weighs each link once, for however many rounds follow."""

    def __init__(self, inquiry: Inquiry, likeness: Doubles) -> None:
        """`likeness` is each face's log ratio for each hypothesis's references."""
        links, novelty = inquiry.links, 1 - inquiry.links.redundancies
        self._inquiry, self._references = inquiry, np.exp(likeness)
        self._population = inquiry.population + _SMALLEST_POPULATION
        self._resemblance = novelty * np.exp(links.face_log_ratios) / self._population
        self._presence, self._dress = (
            novelty * pulls(links.seconds, links.metres, weight * links.clothes_log_ratios)
            for weight in (0.0, inquiry.weight(CLOTHES))
        )

    def weigh(self, believed: NeighbourBeliefs, base_rates: Doubles) -> NeighbourEvidence:
        # Whoever a neighbour shows is no longer rare; dividing by less would favour the absent.
        rates = np.maximum(base_rates, _FEWEST_SIGHTINGS / self._population)
        faces, weight = self._inquiry.links.faces, self._inquiry.weight

        def mixed(strengths: Doubles, alone: Doubles) -> tuple[Doubles, Doubles]:
            """Return the log ratios of some neighbours, and what each of their beliefs adds."""
            parts = strengths[believed.links] * believed.beliefs
            undecided = np.bincount(faces, strengths * believed.doubts, believed.shape[0])
            whole = alone + believed.total(parts) + undecided[:, None] * base_rates
            shares = np.minimum(parts / whole.flat[believed.cells], _WHOLE_SHARE)
            return np.log(whole / alone), -np.log1p(-shares)

        def by_window(strengths: Doubles) -> tuple[Doubles, Doubles]:
            """The window shifts the shares of real faces, but says nothing of being one."""
            log_ratios, influences = mixed(strengths, rates)
            log_ratios[:, NOT_A_FACE] = np.log1p(np.bincount(faces, strengths, believed.shape[0]))
            return log_ratios - log_ratios[:, [NOT_A_FACE]], influences

        (present, _), (dressed, by_dress) = by_window(self._presence), by_window(self._dress)
        alike, by_looks = mixed(self._resemblance, rates * self._references)
        log_ratios = {
            RECURRENCE: weight(RECURRENCE) * present,
            LOOK_ALIKES: weight(LOOK_ALIKES) * alike,
            CLOTHES: dressed - present,
        }
        return NeighbourEvidence(log_ratios, believed, weight(LOOK_ALIKES) * by_looks + by_dress)
