"""Agglomerative clustering: clusters join in rounds, the surest first."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from whosin_server.common.arrays import Doubles, Indices, distinct
from whosin_server.inference.frame import UNKNOWN, Frame
from whosin_server.inference.neighbours import largest
from whosin_server.inference.people.clusters import Clusters
from whosin_server.inference.people.model import Model
from whosin_server.inference.people.summaries import Sparse, Summaries

_PARTNERS = 5
_MOST_SEARCHED = 2048
"""Of the unnamed, only so many of the largest are searched, so that time grows with the library
and not with its square. The rest are met as look-alikes."""
_SAME_LABEL = 3.0
"""Added to the log odds of two clusters of one person. A portrait may well show another look."""
_ROWS_AT_ONCE = 256
_MAX_LAST_ROUNDS = 6
_HOPELESS = 4.0
"""A pair whose log odds are this far under the last bar is not weighed again."""


def agglomerate(
    clusters: Clusters, bars: Sequence[float], frame: Frame, model: Model
) -> tuple[Indices, Doubles]:
    """Make the joins whose log odds pass each of `bars` in turn.

    Return the new number of each cluster, and the lowest log odds with which it joined another
    while it had no name.
    """
    numbers, weakest = np.arange(len(clusters)), np.full(len(clusters), np.inf)
    changed, pairs = numbers, _suggested_pairs(clusters)
    for step, bar in enumerate([*bars, *[bars[-1]] * _MAX_LAST_ROUNDS]):
        found = nearest(clusters.summaries, clusters.owners, changed, _PARTNERS)
        first, second, log_odds = weigh_pairs(clusters, np.hstack([pairs, found]), frame, model)
        is_labelled = (clusters.owners != UNKNOWN) & (clusters.summaries.sightings > 0)
        log_odds += _SAME_LABEL * is_labelled[first]
        targets, joined = _choose_joins(clusters, first, second, log_odds, bar)
        _, into = np.unique(targets, return_inverse=True)
        weakest = np.minimum(weakest, np.where(clusters.owners == UNKNOWN, joined, np.inf)[numbers])
        numbers, changed = into[numbers], distinct(into[np.isfinite(joined)])
        pairs = into[np.array([first, second])[:, log_odds > bars[-1] - _HOPELESS]]
        if len(changed):
            clusters = clusters.merged(into)
        elif step >= len(bars) - 1:
            break
    return numbers, weakest


def nearest(summaries: Summaries, owners: Indices, seekers: Indices, count: int) -> Indices:
    """Pair each seeker with the `count` summaries that point most nearly its way."""
    searched = searchable(summaries, owners)
    targets = summaries.appearance.directions_at(searched).T
    pairs = [np.zeros((2, 0), np.intp)]
    for start in range(0, len(seekers), _ROWS_AT_ONCE):
        some = seekers[start : start + _ROWS_AT_ONCE]
        rows, found = largest(summaries.vectors[some] @ targets, count, some[:, None] != searched)
        pairs.append(np.array([some[rows], searched[found]]))
    return np.hstack(pairs)


def searchable(summaries: Summaries, owners: Indices) -> Indices:
    is_chosen = owners != UNKNOWN
    by_size = np.argsort(-summaries.sizes * ~is_chosen, kind="stable")
    is_chosen[by_size[:_MOST_SEARCHED]] = True
    return np.flatnonzero(is_chosen & (summaries.sizes > 0))


def weigh_pairs(
    clusters: Clusters, pairs: Indices, frame: Frame, model: Model
) -> tuple[Indices, Indices, Doubles]:
    """Return each pair once, as the one that would move and the one that would stay, with its log
    odds. Other names compete with a name, and two names are never one."""
    owners, count = clusters.owners, len(clusters)
    precedence = np.argsort(np.lexsort((-np.arange(count), clusters.summaries.sizes, owners)))
    first, second = np.where(precedence[pairs[0]] < precedence[pairs[1]], pairs, pairs[::-1])
    is_open = (first != second) & ((owners[first] == UNKNOWN) | (owners[first] == owners[second]))
    first, second = np.divmod(distinct((first * count + second)[is_open]), max(count, 1))
    log_odds = clusters.log_odds(first, second, frame, model)

    odds = np.exp(log_odds) * (owners[second] != UNKNOWN)
    _, choice = np.unique(first * frame.size + owners[second], return_inverse=True)
    rivals = np.bincount(first, odds)[first] - np.bincount(choice, odds)[choice]
    return first, second, log_odds - np.log1p(rivals.clip(min=0)) * (owners[second] != UNKNOWN)


def _suggested_pairs(clusters: Clusters) -> Indices:
    """Pair clusters whose faces resemble each other, and those claimed for a person with theirs."""
    alike = (clusters.resemblance > np.exp(3)).nonzero()
    claimed, people = clusters.claims.nonzero()
    by_size = np.argsort(clusters.summaries.sizes, kind="stable")
    largest_of = np.full(clusters.claims.shape[1], -1)
    largest_of[clusters.owners[by_size]] = by_size
    theirs = np.array([claimed, largest_of[people]])
    return np.hstack([alike, theirs[:, theirs[1] >= 0]]).astype(np.intp)


def _choose_joins(
    clusters: Clusters, first: Indices, second: Indices, log_odds: Doubles, bar: float
) -> tuple[Indices, Doubles]:
    """Return where each cluster goes, and with what log odds: infinite if it stays."""
    into, joined = list(range(len(clusters))), np.full(len(clusters), np.inf)
    decided: set[int] = set()
    gained = defaultdict[int, set[int]](set)
    above = np.flatnonzero(log_odds > bar)
    for pair in above[np.argsort(-log_odds[above], kind="stable")].tolist():
        one, other = int(first[pair]), int(second[pair])
        if one in decided or one in gained:
            continue
        decided.add(one)
        # Sides are numbered below 0, so that one set holds all that a newcomer must not share.
        photos, sides = _columns(clusters.photos, one), _columns(clusters.sides, one)
        # If the partner has changed too much in this round, it is weighed anew in the next.
        if into[other] == other and gained[other].isdisjoint([*photos, *(~it for it in sides)]):
            into[one], joined[one] = other, log_odds[pair]
            gained[other].update(photos, (~(side ^ 1) for side in sides))
    return np.array(into, np.intp), joined


def _columns(matrix: Sparse, row: int) -> list[int]:
    return list(matrix.indices[matrix.indptr[row] : matrix.indptr[row + 1]].tolist())
