"""Sorting faces into people: clusters join, the surest first, and then each face chooses again."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from whosin_server.common.arrays import Bools, Doubles, Indices
from whosin_server.inference.grouping.claims import NO_CLAIMS
from whosin_server.inference.grouping.clusters import Clusters
from whosin_server.inference.grouping.odds import seen_together

_FIRST_BARS = (6.0, 4.0, 2.0, 1.0)
"""The log odds that a join needs in the first rounds. Later ones need 0."""
_MAX_LATER_ROUNDS = 8
_HOPELESS = -3.0


def sort_out(clusters: Clusters) -> Clusters:
    """Return clusters in which no face that is free to move is with another of its photo."""
    for first_bars in (_FIRST_BARS, ()):
        seeking = np.ones(len(clusters), np.bool_)
        for bar in (*first_bars, *[0.0] * _MAX_LATER_ROUNDS):
            count = len(clusters)
            clusters, seeking = _join(clusters, seeking, bar)
            if len(clusters) == count and not bar:
                break
        clusters = _rehome(clusters)
    return clusters


def _join(clusters: Clusters, seeking: Bools, bar: float) -> tuple[Clusters, Bools]:
    """Move clusters into their best partners. Also return which may yet find one."""
    small, large, log_odds = clusters.pair_up(seeking)
    # A wrong join costs a user a click for each face, and a missed one a single click.
    log_odds -= np.log(clusters.sizes[small])
    photos, claims = clusters.photos, dict(clusters.claims)
    into = list(range(len(clusters)))
    decided: set[int] = set()
    gained = defaultdict[int, set[int]](set)
    for one, other, strength in _best_first(small, large, log_odds, bar):
        if one in decided or one in gained:
            continue
        if strength + seen_together(photos[one], photos[other]) <= bar:
            continue
        if one in claims and claims[one].keeps_from(claims.get(other, NO_CLAIMS)):
            continue
        decided.add(one)
        # If the partner has changed too much in this round, it is weighed anew in the next.
        if into[other] == other and photos[one].isdisjoint(gained.get(other, ())):
            into[one] = other
            gained[other] |= photos[one]
            if one in claims:
                claims[other] = claims.get(other, NO_CLAIMS) | claims[one]

    joined = Clusters(clusters.crowd, np.array(into), clusters) if gained else clusters
    is_hopeful = log_odds > _HOPELESS
    hopeful_faces = np.isin(clusters.of_face, [small[is_hopeful], large[is_hopeful]])
    return joined, np.bincount(joined.of_face, hopeful_faces) > 0


def _rehome(clusters: Clusters) -> Clusters:
    """Give each free face its likeliest cluster that is open to it, or else one of its own."""
    crowd, claims = clusters.crowd, dict(clusters.claims)
    faces, homes, log_odds = clusters.find_homes()
    photo_of, alone = crowd.photo_of.tolist(), len(clusters) + np.arange(len(crowd))
    bound = np.flatnonzero(crowd.is_bound)
    home_of = dict(zip(bound.tolist(), clusters.of_face[bound].tolist(), strict=True))
    taken = {(photo_of[face], home) for face, home in home_of.items()}
    for face, home, _ in _best_first(faces, homes, log_odds, 0.0):
        if face in home_of or (photo_of[face], home) in taken:
            continue
        if said := crowd.claims.get(face):
            if said.keeps_from(claims.get(home, NO_CLAIMS)):
                continue
            claims[home] = claims.get(home, NO_CLAIMS) | said
        home_of[face] = home
        taken.add((photo_of[face], home))
    alone[list(home_of)] = list(home_of.values())
    return Clusters(crowd, alone)


def _best_first(
    first: Indices, second: Indices, log_odds: Doubles, bar: float
) -> Iterator[tuple[int, int, float]]:
    above = np.flatnonzero(log_odds > bar)
    order = above[np.argsort(-log_odds[above], kind="stable")]
    return zip(first[order].tolist(), second[order].tolist(), log_odds[order].tolist(), strict=True)
