"""Which groups and people may be one, by the odds that settling joins them on."""

from dataclasses import dataclass, replace
from itertools import islice

import numpy as np

from whosin_server.common.arrays import Indices
from whosin_server.inference.frame import UNKNOWN, Frame
from whosin_server.inference.groups.overview import FaceSet, Overview
from whosin_server.inference.people.clusters import Clusters, objections_of, sides_of
from whosin_server.inference.people.joining import nearest
from whosin_server.inference.people.model import LOWEST_LOG_ODDS
from whosin_server.inference.people.summaries import Sparse, Summaries, cells, membership, table

MAX_COMPARED = 1000
"""How many of the largest groups, and how many of the most labelled people, are compared."""
_NEAREST = 5
_MOST_SHARED_PHOTOS = 32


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
    frame, model, pooling = Frame(overview.said), overview.model, overview.pooling
    if not (sets := [each for each in sets if (pooling.sum_of[each.rows] >= 0).any()]):
        return []
    set_of = pooling.set_of([each.rows for each in sets])
    owners = np.array(
        [frame.hypothesis_of.get(each.id, UNKNOWN) if each.is_person else UNKNOWN for each in sets]
    )
    clusters = _clusters(overview, frame, set_of, owners)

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
    is_guessed = np.array(
        [pair in guesses for pair in zip(into.tolist(), source.tolist(), strict=True)], np.bool_
    )
    is_likely = is_guessed | (clusters.log_odds(source, into, frame, model) > LOWEST_LOG_ODDS)
    into, source = into[is_likely], source[is_likely]
    clusters = replace(clusters, photos=_photos_of_both(overview, frame, set_of, into, source))
    log_odds = clusters.log_odds(source, into, frame, model)
    # Whoever gave two faces of a photo two names has told those people apart.
    are_together = cells(clusters.photos @ clusters.photos.T, source, into) > 0
    log_odds[are_together & np.array([each.is_person for each in sets])[source]] = -np.inf
    listed = (each.tolist() for each in (into, source, log_odds, model.sureness(log_odds)))
    merges = [
        Merge(sets[going], sets[staying], guesses.get((staying, going), probability))
        for staying, going, strength, probability in zip(*listed, strict=True)
        if strength > (-np.inf if (staying, going) in guesses else LOWEST_LOG_ODDS)
    ]
    return sorted(merges, key=lambda merge: (-merge.probability, merge.source.id, merge.into.id))


def _clusters(overview: Overview, frame: Frame, set_of: Indices, owners: Indices) -> Clusters:
    """Leave out the photos. Tags and mentions have had their say in the settled guesses."""
    said, row_of, count = overview.said, overview.roster.row_of, len(owners)
    spoken_of = {*said.rejections, *said.cannot_link, *said.strangers, *said.non_faces}
    face_ids = sorted(spoken_of & row_of.keys())
    members = membership(set_of[[row_of[face_id] for face_id in face_ids]], count)
    return Clusters(
        overview.pooling.pooled(set_of, count),
        owners,
        resemblance=Sparse((count, count)),
        photos=Sparse((count, 0)),
        sides=members @ sides_of(frame, face_ids),
        claims=Sparse((count, frame.size)),
        objections=members @ objections_of(frame, face_ids),
    )


def _photos_of_both(
    overview: Overview, frame: Frame, set_of: Indices, into: Indices, source: Indices
) -> Sparse:
    """Read the photos that show both of a pair, since a mirror or a blur counts for less."""
    roster, count, rows = overview.roster, int(set_of.max()) + 1, np.flatnonzero(set_of >= 0)
    shape = count, len(roster.photo_numbers)
    shown = table(set_of[rows], roster.photos[rows], np.ones(len(rows)), shape)
    pairs, photos = shown[into].multiply(shown[source]).nonzero()
    photos = photos[np.arange(len(pairs)) - pairs.searchsorted(pairs) < _MOST_SHARED_PHOTOS]
    rows, index = overview.pooling.index_of(rows[np.isin(roster.photos[rows], photos)])
    if not len(rows):
        return Sparse((count, 0))
    faces = Clusters.of(index, Summaries.of(index, np.arange(len(rows))), frame, overview.model)
    return membership(set_of[rows], count) @ faces.photos
