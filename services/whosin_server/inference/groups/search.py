"""Finding one person's faces: first which of the library's people they are, named or not.

Settling has put turned and blurred faces with their person by all the evidence, so a face is found
through its person, and need not look like the picture that is searched by.
"""

from collections.abc import Mapping

import numpy as np
from scipy.special import logsumexp

from whosin.v1 import library_faces_pb2 as states
from whosin_server.common.arrays import Doubles, Indices
from whosin_server.inference.album import Photo, Statements
from whosin_server.inference.face_index import FaceIndex
from whosin_server.inference.frame import UNKNOWN, opposite
from whosin_server.inference.groups.pooling import Pooling
from whosin_server.inference.groups.roster import NONE, Roster
from whosin_server.inference.people.clusters import SEEN_TWICE
from whosin_server.inference.people.model import Model
from whosin_server.inference.people.summaries import Summaries, membership

_OF_PEOPLE = (
    states.FACE_STATE_UNNAMED,
    states.FACE_STATE_SUGGESTED,
    states.FACE_STATE_LABELLED,
    states.FACE_STATE_IGNORED,
)
_NEAREST = 32
_HOPELESS_LOG_ODDS = -8.0
_PLACED_BY_CONTEXT = 0.7
"""The probability that a face belongs in its unnamed group when its looks do not say so.

It is set by hand, below the 0.85 to 0.9 of composed albums, whose clothes tell more than real ones.
"""


class PersonSearch:
    """A pool is a named person's faces, or a group's, or one face that is in neither yet."""

    def __init__(self, roster: Roster, pooling: Pooling, said: Statements, model: Model) -> None:
        self._roster, self._pooling, self._said, self._model = roster, pooling, said, model
        groups = len(roster.person_numbers) + roster.groups
        alone = len(roster.person_numbers) + len(roster.group_numbers) + np.arange(len(groups))
        keys = np.where(roster.groups == NONE, alone, groups)
        keys = np.where(roster.people == NONE, keys, roster.people)
        rows = np.flatnonzero(np.isin(roster.states, _OF_PEOPLE) & (pooling.sum_of >= 0))
        self._pool_of = np.full(len(keys), -1)
        keys, self._pool_of[rows] = np.unique(keys[rows], return_inverse=True)
        self._people = np.where(keys < len(roster.person_numbers), keys, NONE)
        self._members = membership(self._pool_of, len(keys))
        self._pools = pooling.pooled(self._pool_of, len(keys))
        owners = np.where(self._people == NONE, UNKNOWN, UNKNOWN + 1 + self._people)
        self._shares = model.shares(self._pools, owners)
        self._belonging: dict[int, Doubles] = {}

    def by_picture(self, picture: Photo, least: float) -> Mapping[str, float]:
        """Return the faces that are at least so probably the one face of `picture`."""
        if not len(self._pools):
            return {}
        probe = Summaries.of(FaceIndex([picture]), np.arange(1))
        near = self._nearest(probe)
        log_odds = self._log_odds(probe[0 * near], self._pools[near], near)
        total = logsumexp(log_odds)
        chances = np.exp(log_odds - total) * self._model.sureness(total)
        best = near[[chances.argmax()]]
        return self._faces(near, chances, probe + self._pools[best], least)

    def by_face(self, row: int, least: float) -> Mapping[str, float]:
        """Return the faces that are at least so probably the same person as one of the library."""
        if (pool := int(self._pool_of[row])) < 0:
            return {}
        person = self._pools[np.array([pool])]
        near = np.union1d(self._nearest(person), [pool])
        [chance] = self._belonging_to(pool)[self._rows_of(pool) == row]
        found = self._faces(near, (near == pool) * chance, person, least)
        return {**found, self._roster.face_ids[row]: 1.0}

    def _faces(
        self, near: Indices, chances: Doubles, person: Summaries, least: float
    ) -> dict[str, float]:
        """One person may be split over pools, so each other one is weighed against the likeliest.

        `person` is all that is known of that one.
        """
        first = int(chances.argmax())
        best = np.full(len(near), near[first])
        log_odds = self._log_odds(self._pools[near], person[0 * near], best)
        is_alike = log_odds > _HOPELESS_LOG_ODDS
        log_odds[is_alike] += [self._apart(int(best[0]), pool) for pool in near[is_alike].tolist()]
        log_odds[~is_alike] = -np.inf
        is_same = self._model.sureness(log_odds)
        is_same[first] = 0
        joined = chances + chances[first] * is_same
        joined[first] += chances @ is_same
        found: dict[str, float] = {}
        for pool, chance in zip(near.tolist(), joined.clip(max=1).tolist(), strict=True):
            if chance >= least:
                each = chance * self._belonging_to(pool)
                face_ids = self._roster.ids_at(self._rows_of(pool)[each >= least])
                found.update(zip(face_ids, each[each >= least].tolist(), strict=True))
        return found

    def _nearest(self, one: Summaries) -> Indices:
        cosines = self._pools.cosines_to(one)
        return np.argpartition(-cosines, min(_NEAREST, len(cosines)) - 1)[:_NEAREST]

    def _log_odds(self, joining: Summaries, joined: Summaries, pools: Indices) -> Doubles:
        """Of each of `joining` being the same person as its `joined`, which stands for a pool."""
        model, shares, seen = self._model, self._shares, joining.appearance
        ratios = model.compare(seen, joined.appearance, np.zeros(len(pools)), 0.0)
        return sum(ratios.values(), model.prior_log_odds(seen, shares.nearby(pools), shares.new))

    def _belonging_to(self, pool: int) -> Doubles:
        """Return the probability that each of a pool's faces is its person."""
        rows = self._rows_of(pool)
        if self._people[pool] != NONE:
            return self._roster.probabilities[rows]
        if len(rows) == 1:
            return np.ones(1)
        if pool not in self._belonging:
            found, faces = self._pooling.singly(rows)
            belonging = np.full(len(rows), _PLACED_BY_CONTEXT)
            if len(found) > 1:
                others = faces.summed(membership(0 * found))[0 * found] - faces
                log_odds = self._log_odds(faces, others, np.full(len(found), pool))
                belonging[np.isin(rows, found)] += (1 - _PLACED_BY_CONTEXT) * self._model.sureness(
                    log_odds
                )
            self._belonging[pool] = belonging
        return self._belonging[pool]

    def _apart(self, one: int, other: int) -> float:
        """Return the log ratio that photos of both, and users' words, give to their being one."""
        small, large = sorted((one, other), key=self._pools.sizes.__getitem__)
        is_named = self._people[[one, other]] != NONE
        if one == other or is_named.all() or self._are_told_apart(small, large):
            return -np.inf
        photo_of = self._roster.photos
        shared = np.isin(photo_of[self._rows_of(small)], photo_of[self._rows_of(large)])
        return float(shared.sum() * np.log(SEEN_TWICE))

    def _are_told_apart(self, small: int, large: int) -> bool:
        said, roster = self._said, self._roster
        unnamed, other = (small, large) if self._people[small] == NONE else (large, small)
        face_ids, person = roster.ids_at(self._rows_of(unnamed)), self._people[other]
        rejected = {who for face_id in face_ids for who in said.rejections.get(face_id, ())}
        if person != NONE and (
            person in map(roster.person_numbers.get, rejected) or said.strangers & set(face_ids)
        ):
            return True
        sides = {opposite(side) for each in face_ids for side in said.cannot_link.get(each, ())}
        others = roster.ids_at(self._rows_of(other)) if sides else []
        return any(sides & said.cannot_link.get(face_id, frozenset()) for face_id in others)

    def _rows_of(self, pool: int) -> Indices:
        start, end = self._members.indptr[pool : pool + 2]
        return np.asarray(self._members.indices[start:end], np.intp)
