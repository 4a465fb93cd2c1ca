"""Which groups and people may be one."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import islice

import numpy as np

from whosin_server.common.workers import Recognition
from whosin_server.inference.grouping import claims
from whosin_server.inference.grouping.claims import NO_CLAIMS, Claims
from whosin_server.inference.grouping.odds import Evidence, seen_together
from whosin_server.inference.grouping.overview import Bunch, Overview

MAX_COMPARED = 1000
"""How many of the largest groups, and how many of the most labelled people, are compared."""
_NEAREST = 5
_FAINTEST_LOG_ODDS = -2.5


@dataclass(frozen=True, eq=False)
class Merge:
    source: Bunch
    into: Bunch
    probability: float


def suggest_merges(overview: Overview, recognition: Recognition) -> list[Merge]:
    """Return the likeliest first."""
    # Whichever comes first is the one that stays.
    bunches = [
        *islice(overview.people.values(), MAX_COMPARED),
        *islice(overview.groups.values(), MAX_COMPARED),
    ]
    if not bunches:
        return []
    said = _claims_of(overview, bunches)

    @cache
    def photos(place: int) -> set[int]:
        return set(overview.roster.gallery.photo_of[bunches[place].rows].tolist())

    chances: dict[tuple[int, int], float] = {}
    for source, into, likeness in _alike(overview, bunches, recognition):
        if (
            log_odds := likeness + seen_together(photos(source), photos(into))
        ) > _FAINTEST_LOG_ODDS:
            chances[source, into] = 1 / (1 + float(np.exp(-log_odds)))
    # A settled guess has also heard the clothes and the context.
    place_of = {(bunch.is_person, bunch.id): place for place, bunch in enumerate(bunches)}
    for group_id, guess in overview.guesses.items():
        if (False, group_id) in place_of and (True, guess.person_id) in place_of:
            chances[place_of[False, group_id], place_of[True, guess.person_id]] = guess.probability
    merges = [
        Merge(bunches[source], bunches[into], probability)
        for (source, into), probability in chances.items()
        if not said.get(source, NO_CLAIMS).denies(said.get(into, NO_CLAIMS))
    ]
    return sorted(merges, key=lambda merge: (-merge.probability, merge.source.id, merge.into.id))


def _alike(
    overview: Overview, bunches: Sequence[Bunch], recognition: Recognition
) -> Iterator[tuple[int, int, float]]:
    """Yield pairs of places, the later one first, with their log odds by looks alone."""
    sizes = np.array([len(bunch.rows) for bunch in bunches])
    members = overview.roster.looks[np.concatenate([bunch.rows for bunch in bunches])]
    looks = members.pooled(np.repeat(np.arange(len(bunches)), sizes))
    pairs = np.unique(np.sort(looks.nearest(looks, _NEAREST), axis=0), axis=1)
    into, source = pairs[:, pairs[0] != pairs[1]]
    qualities = looks.qualities()
    evidence = Evidence(
        likeness=looks.compare(recognition, source, into),
        ties=np.zeros(len(into)),
        qualities=np.minimum(qualities[source], qualities[into]),
        sizes=np.maximum(sizes[source], sizes[into]),
    )
    cluster_count = len(overview.groups) + len(overview.people)
    log_odds = evidence.log_odds(len(overview.roster.gallery), cluster_count)
    likely = (each[log_odds > _FAINTEST_LOG_ODDS].tolist() for each in (source, into, log_odds))
    return zip(*likely, strict=True)


def _claims_of(overview: Overview, bunches: Sequence[Bunch]) -> dict[int, Claims]:
    gallery = overview.roster.gallery
    place_of = np.full(len(gallery), -1)
    for place, bunch in enumerate(bunches):
        place_of[bunch.rows] = place
    # Reading every label would be slow, and the people are known already.
    denials = claims.claims_by_face(replace(overview.said, labels={}, pins={}))
    known = denials.keys() & gallery.row_of.keys()
    stated = [(int(place_of[gallery.row_of[face]]), denials[face]) for face in known]
    named = [(at, Claims(frozenset([it.id]))) for at, it in enumerate(bunches) if it.is_person]
    return claims.gather([*stated, *named])
