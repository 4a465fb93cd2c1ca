"""Settled priors, read in the light of what users have said since."""

import numpy as np

from whosin.v1.evidence_pb2 import MassFunction
from whosin_server.arrays import Doubles
from whosin_server.evidence import FIRST_PERSON, NOT_A_FACE, UNKNOWN_MAN, UNKNOWN_WOMAN
from whosin_server.library.ranking.book import Book
from whosin_server.library.ranking.priors import Belief, Priors

_IMAGINED_STRANGERS = 10.0
_IMAGINED_KNOWN = 10.0
"""Sightings shared among the address book, so that absent people do not crowd out strangers."""


class Recall:
    def __init__(self, priors: Priors, book: Book) -> None:
        self._priors, self._book = priors, book
        moved = [book.hypothesis_of.get(person, UNKNOWN_MAN) for person in priors.people]
        self.hypotheses = [*range(FIRST_PERSON), *moved]
        """Today's number for each hypothesis of the priors. A deleted person is a stranger."""

        self._gained: set[int] = set()
        self._lost: set[int] = set()
        for person, hypothesis in book.hypothesis_of.items():
            then = set(priors.references.get(person, ()))
            now = set(book.references.get(person, ()))
            if now - then:
                self._gained.add(hypothesis)
            if then and not then <= book.labelled(person):
                self._lost.add(hypothesis)

    @property
    def is_outdated(self) -> bool:
        """Whether someone has new references, which may overturn any settled belief."""
        return bool(self._gained)

    def base_rates(self) -> Doubles:
        """Return the share of real faces that each hypothesis accounts for."""
        seen = np.zeros(self._book.size)
        np.add.at(seen, self.hypotheses[: len(self._priors.sightings)], self._priors.sightings)
        # About one sighting less, so that a lone guess does not make itself likelier.
        seen *= seen / (seen + 1)
        seen[NOT_A_FACE] = 0
        seen[[UNKNOWN_MAN, UNKNOWN_WOMAN]] += _IMAGINED_STRANGERS / 2
        seen[FIRST_PERSON:] += _IMAGINED_KNOWN / max(len(self._book.people), 1)
        seen[[UNKNOWN_MAN, UNKNOWN_WOMAN]] *= np.exp(self._priors.threshold)
        rates: Doubles = seen / seen.sum()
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

    def revise(self, settled: Belief | None, fresh: Belief) -> Belief:
        """Choose between a settled belief and what the face's own photo suggests today."""
        if settled is None:
            return fresh
        best = _likeliest(fresh)
        return fresh if best in self._gained and best != _likeliest(settled) else settled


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
