"""Which groups and people may be one, by the odds that settling joins them on."""

from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from whosin_server.inference.frame import UNKNOWN, Frame
from whosin_server.inference.groups.overview import FaceSet, Overview
from whosin_server.inference.people.clusters import Clusters
from whosin_server.inference.people.joining import nearest
from whosin_server.inference.people.model import LOWEST_LOG_ODDS
from whosin_server.inference.people.summaries import cells

MAX_COMPARED = 1000
"""How many of the largest groups, and how many of the most labelled people, are compared."""
_NEAREST = 5


@dataclass(frozen=True, eq=False)
class Merge:
    source: FaceSet
    into: FaceSet
    probability: float


def suggest_merges(overview: Overview) -> list[Merge]:
    """Return the likeliest first."""
    # Whichever comes first is the one that stays.
    people = list(islice(overview.people.values(), MAX_COMPARED))
    sets = [*people, *islice(overview.groups.values(), MAX_COMPARED)]
    if not sets:
        return []
    roster, frame, model = overview.roster, Frame(overview.said), overview.model
    set_of = np.full(len(roster.index), -1)
    for place, each in enumerate(sets):
        set_of[each.rows] = place
    owners = np.full(len(sets), UNKNOWN)
    owners[: len(people)] = [frame.hypothesis_of.get(person.id, UNKNOWN) for person in people]
    faces = Clusters.of(roster.index, roster.summaries, frame, model)
    clusters = replace(faces.merged(set_of), owners=owners)

    # A settled guess has also heard the clothes and the context, so it stands for the likeness.
    place_of = {(each.is_person, each.id): place for place, each in enumerate(sets)}
    guesses = {
        (place_of[True, guess.person_id], place_of[False, group_id]): guess.probability
        for group_id, guess in overview.guesses.items()
        if (False, group_id) in place_of and (True, guess.person_id) in place_of
    }
    alike = nearest(clusters.summaries, owners, np.arange(len(sets)), _NEAREST)
    pairs = np.hstack([np.sort(alike, axis=0), np.array(list(guesses), np.intp).reshape(-1, 2).T])
    into, source = np.unique(pairs, axis=1)
    log_odds = clusters.log_odds(source, into, frame, model)
    # Whoever gave two faces of a photo two names has told those people apart.
    are_together = cells(clusters.photos @ clusters.photos.T, source, into) > 0
    log_odds[are_together & (source < len(people))] = -np.inf
    listed = (each.tolist() for each in (into, source, log_odds, model.sureness(log_odds)))
    merges = [
        Merge(sets[going], sets[staying], guesses.get((staying, going), probability))
        for staying, going, strength, probability in zip(*listed, strict=True)
        if strength > (-np.inf if (staying, going) in guesses else LOWEST_LOG_ODDS)
    ]
    return sorted(merges, key=lambda merge: (-merge.probability, merge.source.id, merge.into.id))
