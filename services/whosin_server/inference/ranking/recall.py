"""Settled priors, read in the light of what users have said since."""

from collections.abc import Sequence

import numpy as np

from whosin.v1.evidence_pb2 import MassFunction
from whosin_server.common.arrays import Bools, Doubles
from whosin_server.common.evidence import (
    FIRST_PERSON,
    NOT_A_FACE,
    UNKNOWN_MAN,
    UNKNOWN_WOMAN,
    estimate_rates,
)
from whosin_server.inference.ranking.book import Book
from whosin_server.inference.ranking.priors import Belief, Priors

_ROUNDING = 0.01
_UNSEEN_SHARE = 0.25
"""No face can speak against someone with no label, so their prior alone must not name a face."""


class Recall:
    def __init__(self, priors: Priors, book: Book) -> None:
        self._priors, self._book = priors, book
        moved = [_hypothesis_today(person, priors, book) for person in priors.people]
        self.hypotheses = [*range(FIRST_PERSON), *moved]
        """Today's number for each hypothesis of the priors."""

        self.gained: list[int] = []
        """Who has new references, which may overturn settled beliefs."""
        self._lost: set[int] = set()
        for person, portfolio in book.portfolios.items():
            then = priors.references.get(person, [])
            if then != portfolio.references:
                if not set(then).issuperset(portfolio.references):
                    self.gained.append(book.hypothesis_of[person])
                if not portfolio.labelled.issuperset(then):
                    self._lost.add(book.hypothesis_of[person])

    def base_rates(self) -> Doubles:
        """Return the share of real faces that each hypothesis accounts for."""
        seen = np.zeros(self._book.size)
        np.add.at(seen, self.hypotheses[: len(self._priors.sightings)], self._priors.sightings)
        # Strangers and the address book start even, so absent people do not crowd strangers out.
        prior = np.full(self._book.size, 1 / max(len(self._book.people), 1))
        prior[:FIRST_PERSON] = 0, 0.5, 0.5
        is_unseen = [not self._book.portfolios[person].labelled for person in self._book.people]
        prior[FIRST_PERSON:][np.array(is_unseen, np.bool_)] *= _UNSEEN_SHARE
        rates = estimate_rates(seen, prior / prior.sum())
        rates[[UNKNOWN_MAN, UNKNOWN_WOMAN]] *= np.exp(self._priors.threshold)
        rates /= rates.sum()
        return rates

    def belief(self, face_id: str) -> Belief | None:
        """Return what was settled about a face that no user has spoken for, if it still stands."""
        settled = self._priors.beliefs.get(face_id)
        if settled is None or sum(settled[1]) >= 1:
            return None
        hypotheses = [self.hypotheses[hypothesis] for hypothesis in settled[0]]
        if self._lost.intersection(hypotheses):
            return None
        rejected = self._book.rejected(face_id)
        return None if rejected and set(rejected) & set(hypotheses) else (hypotheses, settled[1])

    def may_revise(self, settled: Sequence[Belief], log_odds: Doubles) -> Bools:
        """Say for which faces `revise` could choose a fresh belief, given the odds that each is
        one of the `gained` rather than a stranger."""
        is_news = np.array(list(map(_likeliest, settled)))[:, None] != self.gained
        return np.asarray((is_news & (log_odds > -_ROUNDING)).any(axis=1))

    def revise(self, settled: Belief | None, fresh: Belief) -> Belief:
        """Choose between a settled belief and what the face's own photo suggests today."""
        if settled is None:
            return fresh
        best = _likeliest(fresh)
        return fresh if best in self.gained and best != _likeliest(settled) else settled


def _hypothesis_today(person: str, priors: Priors, book: Book) -> int:
    """Faces settled as someone are strangers again if that person, or all their labels, went."""
    then = priors.references.get(person)
    if person not in book.hypothesis_of or (
        then and book.portfolios[person].labelled.isdisjoint(then)
    ):
        return UNKNOWN_MAN
    return book.hypothesis_of[person]


def _likeliest(belief: Belief) -> int:
    return max(zip(belief[1], belief[0], strict=True), default=(0, NOT_A_FACE))[1]


def write_belief(belief: Belief, message: MassFunction) -> None:
    hypotheses, masses = belief
    message.singletons.hypotheses.extend(hypotheses)
    message.singletons.masses.extend(masses)
    message.focal_sets.add(complement=True, mass=max(1 - sum(masses), 0))


def read_belief(message: MassFunction) -> Belief:
    """Round down, which keeps a guess short of the mass of 1 that marks a user's word."""
    masses = [int(mass * 9999) / 10_000 for mass in message.singletons.masses]
    return message.singletons.hypotheses[:], masses
