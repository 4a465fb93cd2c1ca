"""Who a photo's event, place and company suggest, from where people were settled to be."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import chain

import numpy as np

from whosin_server.common.arrays import Doubles
from whosin_server.common.evidence import FIRST_PERSON
from whosin_server.inference.album import Photo, Photos
from whosin_server.inference.context import Context, Presence, Scenes
from whosin_server.inference.ranking.priors import Belief, Priors

CONTEXT_SOURCES = ("place", "event", "company")
_FAINTEST_PRESENCE = 0.1

Company = Mapping[int, float]
"""Hypothesis to the probability that this person is in a photo."""


def company_of(beliefs: Iterable[Belief | None], mentioned: Iterable[int] = ()) -> dict[int, float]:
    """Strangers are left out, since they are no one person."""
    company: dict[int, float] = {}
    for belief in filter(None, beliefs):
        for hypothesis, mass in zip(*belief, strict=True):
            if hypothesis >= FIRST_PERSON and mass >= _FAINTEST_PRESENCE:
                company[hypothesis] = min(company.get(hypothesis, 0.0) + mass, 1.0)
    return company | dict.fromkeys(mentioned, 1.0)


class Surroundings:
    def __init__(self, photos: Iterable[Photo], priors: Priors) -> None:
        scenes = Scenes(Photos({photo.id: photo for photo in photos}))
        self._scenes, self._people_count = scenes, len(priors.people)
        companies = [priors.company.get(photo_id, ()) for photo_id in scenes.photo_ids]
        rows = np.repeat(np.arange(len(companies)), list(map(len, companies)))
        hypotheses, weights = np.fromiter(chain(*chain(*companies)), np.float64).reshape(-1, 2).T
        presence = Presence(rows, hypotheses.astype(np.intp) - FIRST_PERSON, weights)
        self._context = Context(scenes, presence, self._people_count)

    def log_ratios(
        self,
        questions: Sequence[tuple[Photo, Company]],
        sources: Collection[str],
        hypotheses: Sequence[int],
        size: int,
    ) -> dict[str, Doubles]:
        """Return, by source, a table of questions by today's hypotheses.

        `hypotheses` gives today's number for each hypothesis of the priors.
        """
        today = np.array(hypotheses[FIRST_PERSON:], np.intp)
        kept = np.flatnonzero(today >= FIRST_PERSON)
        column_of = dict(zip(today[kept].tolist(), kept.tolist(), strict=True))
        tables = {name: np.zeros((len(questions), self._people_count)) for name in sources}
        for place, (photo, company) in enumerate(questions if len(kept) else ()):
            estimate = self._context.estimate(
                self._scenes.row_of.get(photo.id),
                {column_of[h]: weight for h, weight in company.items() if h in column_of},
                sources={"popularity", *sources},
            )
            for name, table in tables.items():
                table[place] = estimate.log_ratios[name]
        renumbered = {name: np.zeros((len(questions), size)) for name in sources}
        for name, table in tables.items():
            renumbered[name][:, today[kept]] = table[:, kept]
        return renumbered
