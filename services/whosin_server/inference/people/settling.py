"""From a library's faces to its looks, and from those to people."""

from collections.abc import Container, Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np
from scipy.special import expit

from whosin_server.common.arrays import Bools, Doubles, Indices
from whosin_server.common.evidence import FIRST_PERSON, NOT_A_FACE
from whosin_server.inference.face_index import FaceIndex
from whosin_server.inference.frame import UNKNOWN, Frame
from whosin_server.inference.neighbours import Neighbours
from whosin_server.inference.people.clusters import SEEN_TWICE, Clusters
from whosin_server.inference.people.feedback import learn_clothes_weight
from whosin_server.inference.people.joining import agglomerate
from whosin_server.inference.people.looks import NO_LOOK, Looks, SettledState
from whosin_server.inference.people.matching import Matcher
from whosin_server.inference.people.model import LOWEST_LOG_ODDS, Model
from whosin_server.inference.people.naming import name_by_claims, weigh_labels
from whosin_server.inference.people.summaries import Summaries, cells
from whosin_server.inference.people.things import not_a_face_log_odds

_ABOVE_THE_BAR = (5.0, 3.0, 2.0, 1.0, 0.5, 0.0)
"""What the first rounds of joining need beyond the log odds that make a look."""
_REASSIGNMENTS = 2
_HOME_ODDS = 2.0
"""What a face needs to join a look: one wrongly in it costs a user more than one left out."""
_UNMARKED = 0.1
"""What each other face of a look counts, beside one that a user said is not a face."""


class Outside(Protocol):
    """Looks whose faces are in other segments. Each has an id that statements speak of."""

    ids: list[str]
    labels: Doubles
    non_faces: Doubles
    thing_log_odds: Doubles

    def after(self, faces: Clusters, frame: Frame) -> Clusters: ...


class Settling:
    """One settling. Between its steps, an array gives each row's look, or NO_LOOK.

    The rows are the index's faces, and after them any looks from `outside` it.
    """

    def __init__(
        self,
        index: FaceIndex,
        frame: Frame,
        model: Model,
        segments: Sequence[Neighbours],
        outside: Outside | None = None,
    ) -> None:
        self._index, self._frame, self._model, self._segments = index, frame, model, segments
        summaries = Summaries.of(index, np.arange(len(index)))
        self._faces = Clusters.of(index, summaries, frame, model, segments)
        self._ids = [face.id for face in index.faces] + (outside.ids if outside else [])
        said = frame.said
        self._is_labelled = self._among(said.labels.keys())
        self._is_bound = self._is_labelled | self._among(said.pins.keys())
        self._is_no_face = self._among(said.non_faces) & ~self._is_labelled
        self._detected, self._thing_log_odds = not_a_face_log_odds(index, model, is_alone=False)
        self._labels: Doubles = self._is_labelled.astype(np.float64)
        self._non_faces: Doubles = self._is_no_face.astype(np.float64)
        if outside:
            self._faces = outside.after(self._faces, frame)
            self._labels[len(index) :] *= outside.labels
            self._non_faces[len(index) :] = outside.non_faces
            self._detected = np.append(self._detected, np.zeros(len(outside.ids)))
            self._thing_log_odds = np.append(self._thing_log_odds, outside.thing_log_odds)

    def run(self) -> SettledState:
        bar = self._model.constants.look_bar
        looks = self._join(self._find_looks_by_segment(), [bar + more for more in _ABOVE_THE_BAR])
        clothes_weight = self._learn(looks)
        for _ in range(_REASSIGNMENTS):
            looks = self._join(self._reassign(looks, clothes_weight), [bar])

        clusters, trust = self._weigh_labels(looks)
        owners, sureness, groups = self._find_people(clusters, trust)
        thing = self._thing_probabilities(looks)
        is_thing = (thing > 0.5) & ((owners == UNKNOWN) | (sureness < 0.5))
        rows = np.flatnonzero(looks != NO_LOOK)
        doubted = rows[self._is_labelled[rows] & (trust[looks[rows]] < 0.5)]
        return SettledState(
            look_of={self._ids[row]: int(looks[row]) for row in rows.tolist()},
            address_book=self._frame.people,
            owners=np.where(is_thing, NOT_A_FACE, owners).tolist(),
            sureness=np.where(is_thing, thing, sureness).tolist(),
            groups=groups.tolist(),
            labels=dict(self._frame.said.labels),
            doubted={self._ids[row]: float(1 - trust[looks[row]]) for row in doubted.tolist()},
            copies=self._frame.copies,
            clothes_weight=clothes_weight,
        )

    def _find_looks_by_segment(self) -> Indices:
        """Start from single faces, and from the sets that a user has merged."""
        pins, firsts = self._frame.said.pins, dict[object, int]()
        keys = (
            (pins[face], owner) if face in pins else face
            for face, owner in zip(self._ids, self._faces.owners.tolist(), strict=True)
        )
        start = np.array([firsts.setdefault(key, row) for row, key in enumerate(keys)], np.intp)
        start[(self._detected > 0) & ~self._is_bound & ~self._is_no_face] = NO_LOOK
        looks, bar = start.copy(), self._model.constants.look_bar
        # Joining in pieces first would hide from a face the look that it has in other segments.
        is_in_pieces = len(self._segments) > 1 and len(start) == len(self._index)
        for rows in (segment.rows for segment in self._segments if is_in_pieces):
            rows = rows[
                (start[rows] != NO_LOOK) & np.array([self._ids[r] not in pins for r in rows])
            ]
            bars = [bar + more for more in _ABOVE_THE_BAR]
            joined, _ = agglomerate(self._faces[rows], bars, self._frame, self._model)
            looks[rows] = rows[np.unique(joined, return_index=True)[1]][joined]
        return _renumbered(looks)

    def _join(self, looks: Indices, bars: Sequence[float]) -> Indices:
        joined, _ = agglomerate(self._faces.merged(looks), bars, self._frame, self._model)
        return np.append(joined, NO_LOOK)[looks]

    def _learn(self, looks: Indices) -> float:
        if "feedback" in self._model.without:
            return 1.0
        clusters = self._faces.merged(looks)
        shares = self._model.shares(clusters.summaries, clusters.owners).overall
        owners = np.append(clusters.owners, UNKNOWN)[looks]
        by_person = np.bincount(clusters.owners, shares, FIRST_PERSON)[owners]
        return learn_clothes_weight(self._segments, self._is_labelled, owners, by_person)

    def _reassign(self, looks: Indices, clothes_weight: float) -> Indices:
        """Let each free face choose its look again, by all the evidence, or else stand alone."""
        clusters = self._faces.merged(looks)
        look_of = dict(zip(self._ids, looks.tolist(), strict=True))
        known = Looks(clusters.summaries, clusters.owners, np.ones(len(clusters)), look_of)
        matcher = Matcher(self._index, self._frame, known, self._model, clothes_weight)
        is_free = (looks != NO_LOOK) & ~self._is_bound & (np.diff(self._faces.sides.indptr) == 0)
        is_free[len(self._index) :] = False
        chosen = np.where(is_free, len(clusters) + np.arange(len(looks)), looks)
        held = np.flatnonzero(~is_free[: len(self._index)])
        taken = set(zip(self._index.photo_of[held].tolist(), looks[held].tolist(), strict=True))
        for segment in self._segments:
            rows, homes, odds = self._offers(matcher, segment)
            for at in np.argsort(-odds, kind="stable")[
                : np.count_nonzero(odds > _HOME_ODDS)
            ].tolist():
                row, place = rows[at], (int(self._index.photo_of[rows[at]]), int(homes[at]))
                if chosen[row] >= len(clusters) and (
                    place not in taken or odds[at] * SEEN_TWICE > 1
                ):
                    chosen[row] = homes[at]
                    taken.add(place)
        return _renumbered(chosen)

    def _offers(self, matcher: Matcher, segment: Neighbours) -> tuple[Indices, Indices, Doubles]:
        """Return rows, looks, and the odds that each row is the person of its look."""
        matches, looks, count = matcher.match(segment), matcher.looks, len(segment.rows)
        rows, owners = segment.rows[matches.faces], looks.owners[matches.looks]
        weights, is_named = matches.weights.copy(), owners != UNKNOWN
        said = self._faces.said_of(rows[is_named], owners[is_named], self._frame, self._model)
        claimed = cells(self._faces.claims, rows[is_named], owners[is_named])
        weights[is_named] *= np.exp(said + claimed)
        overall = matcher.shares.overall
        unlisted = overall.sum() - np.bincount(matches.faces, overall[matches.looks], count)
        whole = (
            np.bincount(matches.faces, weights, count)
            + matcher.shares.new * matches.newcomers_in_all()
        )
        whole += matches.unmatched * unlisted.clip(min=0)
        # The looks of one person do not compete. A lone face is no home: it may be about to move.
        keys = np.where(is_named, owners, self._frame.size + matches.looks) * count + matches.faces
        _, person_of = np.unique(keys, return_inverse=True)
        others = whole[matches.faces] - np.bincount(person_of, weights)[person_of]
        odds = weights / others.clip(min=matcher.shares.new)
        return rows, matches.looks, odds * (is_named | (looks.summaries.sizes[matches.looks] > 1))

    def _weigh_labels(self, looks: Indices) -> tuple[Clusters, Doubles]:
        """Return the looks, without the names that are probably wrong, and the trust in each."""
        clusters, said = self._faces.merged(looks), self._frame.said
        is_portrait = self._faces.summaries.sightings == 0
        is_vouched_for = self._is_labelled & (is_portrait | self._among(said.confirmed))
        labels, vouchers = (_by_look(looks, it) for it in (self._labels, is_vouched_for))
        trust = weigh_labels(clusters, labels, vouchers > 0, self._frame, self._model)
        return replace(clusters, owners=np.where(trust < 0.5, UNKNOWN, clusters.owners)), trust

    def _find_people(self, looks: Clusters, trust: Doubles) -> tuple[Indices, Doubles, Indices]:
        """Go on joining looks, ever less surely. Return their owners, sureness and groups.

        "Is this look that person?" is asked once, and is as sure as the weakest join on the way.
        """
        frame, model, bar = self._frame, self._model, self._model.constants.look_bar
        owners, claimed = name_by_claims(looks, frame, model)
        given = np.where(owners == UNKNOWN, 0.0, np.where(looks.owners == UNKNOWN, claimed, trust))
        surest = np.zeros(frame.size)
        np.maximum.at(surest, owners, given)

        looks = replace(looks, owners=owners)
        groups, weakest = agglomerate(looks, np.linspace(bar, 0, 4).tolist(), frame, model)
        grouped = looks.merged(groups)
        people, weaker = agglomerate(grouped, [LOWEST_LOG_ODDS / 2, LOWEST_LOG_ODDS], frame, model)
        found = grouped.merged(people).owners[people[groups]]
        joined = model.sureness(np.minimum(weakest, weaker[groups])) * surest[found]
        return found, np.where(owners == UNKNOWN, joined, given), groups

    def _thing_probabilities(self, looks: Indices) -> Doubles:
        """A lone face is left to its own evidence, unless a user has spoken of it."""
        sizes, marked = (
            _by_look(looks, it) for it in (self._faces.summaries.sizes, self._non_faces)
        )
        by_looks = expit(_by_look(looks, self._thing_log_odds) / sizes) * (sizes > 1)
        by_users = marked / (marked + _UNMARKED * (sizes - marked))
        return np.asarray(np.maximum(by_looks, by_users))

    def _among(self, face_ids: Container[str]) -> Bools:
        return np.array([face_id in face_ids for face_id in self._ids], np.bool_)


def _by_look(looks: Indices, values: Doubles | Bools) -> Doubles:
    return np.bincount(looks + 1, values, 1)[1:].astype(np.float64)


def _renumbered(looks: Indices) -> Indices:
    """Number looks from 0, with no gaps."""
    return np.unique(np.append(looks, NO_LOOK), return_inverse=True)[1][:-1] - 1
