"""The stages of fusion: a face's own evidence, its neighbours', and its rivals' in the photo."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from whosin.v1.ranking_pb2 import STRATEGY_ADAPTIVE, STRATEGY_FACE
from whosin_server.belief import MassFunctions, conflict, conjoin, measure
from whosin_server.common.arrays import Doubles
from whosin_server.common.evidence import NOT_A_FACE, UNKNOWN_MAN, UNKNOWN_WOMAN, estimate_rates
from whosin_server.fusion.adaptive import AdaptiveStrategy
from whosin_server.fusion.inquiry import FACE, POPULARITY, UNIQUENESS, Inquiry
from whosin_server.fusion.neighbours import NeighbourEvidence, coarsen, collect
from whosin_server.fusion.paper import PaperStrategy
from whosin_server.fusion.uniqueness import CLEAR_QUALITY, assign_firsts, contest_rivals

ROUNDS = 6
_LOG_RANGE = 100.0


@dataclass(frozen=True, eq=False)
class Reasons:
    conflict: Doubles
    """Among the sources. A prior is left out, since it disagrees with any sharp evidence."""
    contours: dict[str, Doubles]
    """By source, the logarithms of its plausibilities."""
    neighbours: NeighbourEvidence | None


@dataclass(frozen=True, eq=False)
class Fused:
    combined: MassFunctions
    reasons: Reasons | None


class Fusion:
    """One inquiry's own evidence, combined once for however many rounds follow."""

    def __init__(self, inquiry: Inquiry) -> None:
        self._inquiry = inquiry
        self._is_adaptive = inquiry.strategy == STRATEGY_ADAPTIVE
        self._sources = {
            name: _temper(functions, inquiry.weight(name))
            for name, functions in inquiry.sources.items()
            if inquiry.weight(name)
        }
        heard = list(self._sources.values()) or [MassFunctions.vacuous(len(inquiry), inquiry.size)]
        self._evidence = conjoin(*heard)

        if inquiry.prior is not None:
            self._assume(_temper(inquiry.prior, inquiry.weight(POPULARITY)))
        elif self._is_adaptive:
            self._assume(MassFunctions.from_probabilities(np.ones((1, inquiry.size))))
        else:
            self._assume(MassFunctions.vacuous(1, inquiry.size))

    def settle(self, *, learn_prior: bool) -> Doubles:
        """Return the belief in each face in question, once neighbours have informed each other."""
        first_rates = self._base_rates[0]
        learn_prior = learn_prior and first_rates[NOT_A_FACE] < 1
        if not (self._is_adaptive or learn_prior):
            return coarsen(self._believe(None))
        beliefs = self._first_beliefs()
        for _ in range(ROUNDS):
            if learn_prior:
                rates = estimate_rates(coarsen(beliefs).sum(axis=0), first_rates)
                self._assume(MassFunctions.from_probabilities(rates[None]))
            beliefs = self._believe(self._weigh_neighbours(beliefs) if self._is_adaptive else None)
        return coarsen(beliefs)

    def combine(self, *, has_reasons: bool) -> Fused:
        inquiry = self._inquiry
        is_alone = inquiry.strategy == STRATEGY_FACE or not len(inquiry.links.faces)
        neighbours = None if is_alone else self._weigh_neighbours(self._first_beliefs())
        derived = self._derive(neighbours)
        others = list(map(MassFunctions.from_log_ratios, derived.values()))
        combined = conjoin(self._own, *others)
        if inquiry.weight(UNIQUENESS):
            probabilities = merge_unknowns(measure(combined).pignistic)
            yielded = assign_firsts(probabilities, inquiry.photos, may_repeat=self._is_adaptive)
            combined = replace(combined, log_spared=combined.log_spared + yielded)
            derived[UNIQUENESS] = derived[UNIQUENESS] + yielded
        if not has_reasons:
            return Fused(combined, None)
        contradicted = np.isinf(combined.log_contour().max(axis=1))
        disagreement = np.where(contradicted, 1.0, conflict(conjoin(self._evidence, *others)))
        contours = {**self._contours, POPULARITY: self._prior.log_contour(), **derived}
        return Fused(combined, Reasons(disagreement, contours, neighbours))

    def _assume(self, prior: MassFunctions) -> None:
        self._base_rates = measure(prior).pignistic
        self._prior = prior.take(np.zeros(len(self._inquiry), np.intp))
        self._own = conjoin(self._prior, self._evidence)

    def _first_beliefs(self) -> Doubles:
        inquiry = self._inquiry
        beliefs = inquiry.beliefs.copy()
        unsettled = np.flatnonzero(~inquiry.has_belief)
        if len(unsettled):
            beliefs[unsettled] = self._believe(None)[unsettled]
        return beliefs

    def _weigh_neighbours(self, beliefs: Doubles) -> NeighbourEvidence:
        believed = collect(self._inquiry, beliefs)
        if isinstance(self._strategy, AdaptiveStrategy):
            return self._strategy.weigh(believed, self._base_rates)
        return self._strategy.weigh(believed)

    @cached_property
    def _contours(self) -> dict[str, Doubles]:
        return {name: functions.log_contour() for name, functions in self._sources.items()}

    @cached_property
    def _strategy(self) -> AdaptiveStrategy | PaperStrategy:
        inquiry = self._inquiry
        if not self._is_adaptive:
            return PaperStrategy(inquiry)
        contour = self._contours.get(FACE, np.zeros((len(inquiry), inquiry.size)))
        contour = contour.clip(min=-_LOG_RANGE)
        return AdaptiveStrategy(inquiry, contour - contour[:, [UNKNOWN_MAN]])

    def _derive(self, neighbours: NeighbourEvidence | None) -> dict[str, Doubles]:
        """Return the log ratios of the sources that other faces make."""
        derived = dict(neighbours.log_ratios) if neighbours else {}
        if weight := self._inquiry.weight(UNIQUENESS):
            # The paper counts uniqueness as part of image analysis, before any clothes.
            log_odds = sum(derived.values() if self._is_adaptive else (), self._own.log_contour())
            photos, qualities = self._inquiry.photos, self._inquiry.qualities
            is_clear = (qualities[: len(photos)] >= CLEAR_QUALITY) & self._is_adaptive
            derived[UNIQUENESS] = weight * contest_rivals(log_odds, photos, is_clear)
        return derived

    def _believe(self, neighbours: NeighbourEvidence | None) -> Doubles:
        derived = sum(self._derive(neighbours).values(), np.zeros_like(self._own.singletons))
        return measure(conjoin(self._own, MassFunctions.from_log_ratios(derived))).belief


def merge_unknowns(shares: Doubles) -> Doubles:
    """Count unknown women with unknown men, whose column then stands for "nobody known"."""
    merged = shares.copy()
    merged[:, UNKNOWN_MAN] += merged[:, UNKNOWN_WOMAN]
    merged[:, UNKNOWN_WOMAN] = 0
    return merged


def _temper(functions: MassFunctions, weight: float) -> MassFunctions:
    """Return functions whose plausibilities are in proportion to a power of these ones'."""
    if weight == 1:
        return functions
    contour = functions.log_contour()
    ruled_out = np.isinf(contour)
    powers = np.where(ruled_out, -np.inf, weight * np.where(ruled_out, 0.0, contour))
    if len(functions.owners) == 0 and not ruled_out.all(axis=1).any():
        return MassFunctions.from_probabilities(np.exp(powers - powers.max(axis=1, keepdims=True)))
    stranger = powers[:, [UNKNOWN_MAN]]
    return MassFunctions.from_log_ratios(powers - np.where(np.isinf(stranger), 0.0, stranger))
