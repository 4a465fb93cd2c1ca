"""Settling one segment among the others, from its album to what is stored and listed of it."""

from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from itertools import count

import numpy as np

from whosin.v1.ranking_pb2 import Ranking
from whosin_server.common.arrays import Indices
from whosin_server.common.evidence import FIRST_PERSON
from whosin_server.inference.album import Album, Photo
from whosin_server.inference.face_index import FaceIndex
from whosin_server.inference.frame import Frame
from whosin_server.inference.groups.members import group_faces, group_keys
from whosin_server.inference.options import FIRST_ONLY
from whosin_server.inference.people.pictures import find_copies
from whosin_server.inference.ranker import Ranker
from whosin_server.inference.segments import spreading
from whosin_server.inference.segments.excerpt import Excerpt, Settled, excerpt_of
from whosin_server.inference.segments.group_ids import PIN, Vote, name_groups
from whosin_server.inference.segments.outside import Outside
from whosin_server.inference.segments.parts import (
    PART,
    Parts,
    key_of,
    keys_of,
    restricted,
    with_sums,
)
from whosin_server.inference.segments.totals import Totals, totals_of

_SURE = 0.95


@dataclass(frozen=True)
class Findings:
    settled: Settled
    rankings: Mapping[str, Ranking]
    """By face id, as is the next."""
    group_ids: Mapping[str, str]
    outdated: set[int]
    """The other segments that must now be settled again."""
    should_have_seen: Callable[[Parts], bool]
    """Of a segment that was settled meanwhile."""


class SegmentSettling:
    """Making one finds the segment's looks, which is all that other segments need of it."""

    def __init__(
        self,
        ranker: Ranker,
        album: Album,
        others: Mapping[int, Parts],
        pictures: Collection[Photo] = (),
    ) -> None:
        """`pictures` are from other segments, and hold faces of `album.statements.pictures`."""
        self._ranker, self._others = ranker, others
        index = self._index = ranker.index_of(album.photos)
        said, totals = album.statements, totals_of(others) if index.faces else None
        copies = find_copies(FaceIndex([*index.photos, *pictures]) if pictures else index, said)
        outside = self._outside = Outside(totals, index, said) if totals else None
        self._album = (
            replace(album, statements=replace(said, people=outside.said.people))
            if outside
            else album
        )
        self._model = ranker.model_of(album)
        state = self._state = ranker.settle(self._album, outside=outside, copies=copies)

        self._looks = np.zeros(len(state.owners), PART)
        """A row for each look of `_state`, whether or not it has a face of this segment."""
        self._looks["owner"] = keys_of(state.address_book)[state.owners]
        self._looks["sureness"], self._looks["look"] = state.sureness, self._look_ids()
        labelled = [state.look_of[face] for face in state.labels if face in state.look_of]
        self._looks["rests_on_labels"][labelled] = True
        own, self._kept = restricted(state, index)
        parts = Parts(self._looks[self._kept], [""] * len(self._kept))
        if others:
            parts = with_sums(parts, own, index, Frame(self._album.statements, copies), self._model)
        self.settled = Settled(own, parts)

    def finish(
        self, segment_id: int, before: Parts, previous: Mapping[str, str], reserved: set[str]
    ) -> Findings:
        """Rank and group the faces. `previous` are their groups' ids; no new id is `reserved`."""
        (own, parts), album, model = self.settled, self._album, self._model
        totals = totals_of({**self._others, segment_id: parts})
        rankings = self._rank(totals)
        groups = group_faces(self._index, album.statements, self._state, rankings)
        ids = name_groups(
            groups, previous, album.statements.pins, reserved, *self._group_ids_elsewhere()
        )

        keys = group_keys(self._state)
        look_group_ids = [ids.get(key, "") for key in keys]
        parts = replace(
            parts,
            group_ids=[look_group_ids[look] for look in self._kept.tolist()],
            people={who: (ids[who], len(groups[who])) for who in groups if isinstance(who, str)},
        )
        outdated, changed = set[int](), set[int]()
        if totals:
            if parts.summaries:
                rows = spreading.with_resemblances(parts.rows, parts.summaries, totals, model)
                parts = replace(parts, rows=rows)
            changed = spreading.changed_looks(before, parts)
            others = self._outside.others if self._outside else None
            moved = spreading.moved_looks(before, parts, changed, others)
            outdated |= spreading.resembling_otherwise(before, parts, moved, totals, model)
            outdated |= spreading.left_unfounded(before, totals)
            outdated |= self._disagreeing(parts, changed, look_group_ids)
        group_ids = {face: ids[key] for key, faces in groups.items() for face in faces}
        at_odds = partial(spreading.are_at_odds, parts, changed, model=model)
        return Findings(Settled(own, parts), rankings, group_ids, outdated - {segment_id}, at_odds)

    def rank(self, segment_id: int) -> dict[str, Ranking]:
        return self._rank(totals_of({**self._others, segment_id: self.settled.parts}))

    def _rank(self, totals: Totals | None) -> dict[str, Ranking]:
        album, own = self._album, self.settled
        excerpt = (
            excerpt_of(album, own, (), totals, self._model) if totals else Excerpt(album, own.state)
        )
        return self._ranker.rank(
            excerpt.album, excerpt.settled, album.photos.by_id, FIRST_ONLY, excerpt.sums
        )

    def _look_ids(self) -> list[int]:
        """A look takes the id of the largest outside one in it, or else one made from a face's."""
        look_of, outside = self._state.look_of, self._outside
        ids, used = dict[int, int](), set(outside.others.ids.tolist() if outside else ())
        if outside:
            for at in np.argsort(outside.others.summaries.sizes[outside.looks], kind="stable"):
                ids[look_of[outside.ids[at]]] = int(outside.others.ids[outside.looks[at]])
        for face in self._index.faces:
            if (look := look_of.get(face.id)) is not None and look not in ids:
                ids[look] = next(key for key in count(key_of(face.id)) if key not in used)
        return [ids[look] for look in range(len(self._state.owners))]

    def _outside_parts(self) -> tuple[Indices, Indices]:
        """Return the other segments' parts that took part, and the look that each is now in."""
        if not (outside := self._outside):
            return np.zeros(0, np.intp), np.zeros(0, np.intp)
        now_in = np.full(len(outside.others), -1)
        now_in[outside.looks] = [self._state.look_of[each] for each in outside.ids]
        parts = np.flatnonzero(now_in[outside.others.look_of] >= 0)
        return parts, now_in[outside.others.look_of[parts]]

    def _group_ids_elsewhere(self) -> tuple[list[Vote], set[str]]:
        """Return the ids that this segment's groups have in others, and all ids in use there."""
        votes: list[Vote] = [
            (person, *listed)
            for each in self._others.values()
            for person, listed in each.people.items()
        ]
        used = {group_id for _, group_id, _ in votes}
        if outside := self._outside:
            others, keys = outside.others, group_keys(self._state)
            used.update(others.group_ids)
            for part, look in zip(*(each.tolist() for each in self._outside_parts()), strict=True):
                if group_id := others.group_ids[part]:
                    said = others.said.get(int(others.look_of[part]))
                    is_pinned = bool(said and group_id in said.pins)
                    votes.append((keys[look], group_id, int(others.sizes[part]) + PIN * is_pinned))
        return votes, used

    def _disagreeing(self, own: Parts, changed: set[int], group_ids: list[str]) -> set[int]:
        """Return the segments that hold another view of a look or a group that changed here."""
        found = {
            segment_id
            for segment_id, segment in self._others.items()
            for person in segment.people.keys() & own.people.keys()
            if segment.people[person][0] != own.people[person][0]
        }
        if not self._outside:
            return found
        others, (parts, looks) = self._outside.others, self._outside_parts()
        stored, fresh = others.parts[parts], self._looks[looks]
        is_changed = np.isin(self._looks["look"], list(changed))
        # Two looks that are both surely one person's can wait to be joined.
        is_named = (stored["owner"] >= FIRST_PERSON) & (stored["sureness"] > _SURE)
        is_other = spreading.disagree(stored, fresh) | (stored["look"] != fresh["look"]) & ~is_named
        found.update(others.segment_of[parts[is_other & is_changed[looks]]].tolist())
        regrouped = {group_ids[look] for look in np.flatnonzero(is_changed).tolist()}
        regrouped -= {"", *(group_id for group_id, _ in own.people.values())}
        for part, look in zip(parts.tolist(), looks.tolist(), strict=True):
            if group_ids[look] in regrouped and others.group_ids[part] not in ("", group_ids[look]):
                found.add(int(others.segment_of[part]))
        return found


def drafts_of(
    ranker: Ranker,
    albums: Iterable[tuple[Album, Collection[Photo]]],
    settled: Mapping[int, Parts],
    *,
    are_summed: bool = True,
) -> list[Settled]:
    """Find the looks of several segments in turn, each among the earlier ones and the `settled`.

    Each album comes with its `pictures`.
    """
    # A segment's sums are made only if it has another beside it.
    drafts, others = list[Settled](), {0: Parts(), **settled} if are_summed else {}
    for album, pictures in albums:
        drafts.append(SegmentSettling(ranker, album, others, pictures).settled)
        others[-len(drafts)] = drafts[-1].parts
    return drafts
