"""Weighing faces against looks, each face with its own photo and its copies left out."""

from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

import numpy as np

from whosin_server.common.arrays import Bools, Doubles, Indices, distinct
from whosin_server.common.evidence import FIRST_PERSON
from whosin_server.inference.face_index import FaceIndex
from whosin_server.inference.frame import UNKNOWN, Frame
from whosin_server.inference.neighbours import Neighbours, Pairs, largest
from whosin_server.inference.people.clusters import SEEN_TWICE, alike_ratios
from whosin_server.inference.people.joining import searchable
from whosin_server.inference.people.looks import NO_LOOK, Looks
from whosin_server.inference.people.model import Model
from whosin_server.inference.people.summaries import Appearance, Summaries, table

_NEAREST_LOOKS = 12

_Pairs = TypeVar("_Pairs", bound=Pairs)


@dataclass(frozen=True, eq=False)
class Witnesses:
    """Neighbours, each with its match and the share of that match's weight that it accounts for."""

    rows: Indices
    matches: Indices
    parts: Doubles


@dataclass(frozen=True, eq=False)
class Matches:
    """One entry for each face and each look that it may belong to, in order of the faces."""

    faces: Indices
    looks: Indices
    priors: Doubles
    log_ratios: dict[str, Doubles]
    """By source, against the face being somebody new."""
    unmatched: Doubles
    """For each face, the likelihood ratio of the looks that are not listed for it."""
    crowding: Doubles
    """For each face, the logarithm of what `recurrence` multiplies the sum of the priors by."""
    newcomers: dict[str, Doubles]
    """For each face, the factor on the share of somebody new once each of these sources is in."""
    witnesses: Witnesses

    def newcomers_in_all(self) -> Doubles | float:
        heard = [it for source, it in self.newcomers.items() if source in self.log_ratios]
        return heard[-1] if heard else 1.0

    @cached_property
    def weights(self) -> Doubles:
        return self.priors * np.exp(sum(self.log_ratios.values(), np.zeros(len(self.priors))))


class Matcher:
    def __init__(
        self, index: FaceIndex, frame: Frame, looks: Looks, model: Model, clothes_weight: float
    ) -> None:
        self._index, self._frame, self._model = index, frame, model
        self._clothes_weight = clothes_weight * ("clothes" not in model.without)
        probable = np.where(looks.sureness > 0.5, looks.owners, UNKNOWN)
        self.looks, self.shares = looks, model.shares(looks.summaries, probable)
        self.unseen_share = self.shares.new / frame.size
        """That of each person who has no labelled face. No face can speak against them, so their
        share alone must not name one."""
        self._look_of = looks.holding(face.id for face in index.faces)
        searched = searchable(looks.summaries, looks.owners)
        is_someone = (looks.summaries.sizes > 1) | (looks.owners != UNKNOWN)
        self._searched = searched[is_someone[searched]]

    def match(self, neighbours: Neighbours) -> Matches:
        rows, model = neighbours.rows, self._model
        own, probes = self._look_of[rows], Summaries.of(self._index, rows)
        is_placed = self._looks_of(neighbours.look_alikes) != NO_LOOK
        alike, window = neighbours.look_alikes[is_placed], self._placed(neighbours.window)
        is_heard = ~window.is_copy
        is_heard[window.is_copy] = self._is_news(window.others[window.is_copy])
        window = window[is_heard]
        keys = self._candidates(probes, own, [alike, window])
        faces, met = np.divmod(keys, max(len(self.looks), 1))
        theirs, priors = self._leave_out(
            self._with_copies(probes, own, neighbours), own, faces, met
        )
        alike_at, window_at = (np.searchsorted(keys, self._keys(it)) for it in (alike, window))

        ratios = alike_ratios(self._index, neighbours, model)[is_placed]
        resemblance = np.bincount(alike_at, ratios, len(keys)) / theirs.sizes.clip(min=1)
        share = model.constants.look_alike_share
        by_looks = model.compare(probes.appearance[faces], theirs, resemblance, share)
        log_ratios = {source: each * (theirs.sizes > 0) for source, each in by_looks.items()}
        likeness, unmatched = log_ratios.pop("face", np.zeros(len(keys))), np.ones(len(rows))
        np.minimum.at(unmatched, faces, np.exp(likeness))
        log_ratios = {"face": likeness + self._taken(rows, own, faces, met), **log_ratios}

        reality = self.shares.reality[met[window_at]]
        pulls = [reality * window.pulls(weight) for weight in (0.0, self._clothes_weight)]
        present, dressed = (
            np.log1p(np.bincount(window_at, it, len(keys)) / priors) for it in pulls
        )
        by_window = {"recurrence": present, "clothes": dressed - present}
        log_ratios |= {name: it for name, it in by_window.items() if name not in model.without}
        crowding, any_dress = (np.bincount(window.faces, it, len(rows)) for it in pulls)
        # However many neighbours there are, and whatever they all wear, newcomers still come.
        staying = model.constants.window_newcomers
        newcomers = {"recurrence": 1 + staying * crowding, "clothes": 1 + staying * any_dress}

        gain = log_ratios.get("look-alikes", np.full(len(keys), -np.inf)) - np.log1p(-share)
        parts = np.append(_parts(ratios, alike_at, gain), _parts(pulls[1], window_at, dressed))
        heard = Witnesses(
            np.append(alike.others, window.others), np.append(alike_at, window_at), parts
        )
        return Matches(
            faces, met, priors, log_ratios, unmatched, np.log1p(crowding), newcomers, heard
        )

    def _candidates(self, probes: Summaries, own: Indices, neighbours: list[Pairs]) -> Indices:
        """A face meets the looks most like it, its own, and those of its neighbours. Return a key
        for each face and look, in ascending order."""
        directions = self.looks.summaries.appearance.directions_at(self._searched)
        faces, found = largest(probes.vectors @ directions.T, _NEAREST_LOOKS)
        nearest = faces * len(self.looks) + self._searched[found]
        at_home = (np.arange(len(own)) * len(self.looks) + own)[own != NO_LOOK]
        return distinct(np.concatenate([nearest, at_home, *map(self._keys, neighbours)]))

    def _leave_out(
        self, selves: Summaries, own: Indices, faces: Indices, met: Indices
    ) -> tuple[Appearance, Doubles]:
        """Return each match's look and its share, without the face itself."""
        is_own, summaries = met == own[faces], self.looks.summaries
        left_out = selves[faces[is_own]]
        used, places = np.unique(met, return_inverse=True)
        places[is_own] = len(used) + np.arange(len(left_out))
        theirs = summaries[used].followed_by(summaries[met[is_own]] - left_out).appearance[places]
        priors = self.shares.nearby(met)
        priors[is_own] = self.shares.nearby(met[is_own], left_out.sightings)
        # Someone who is known from this face alone has not been seen at all.
        is_unseen = self._frame.is_unlabelled[self.looks.owners[met]]
        return theirs, np.where(theirs.sizes > 0, priors, self.unseen_share * is_unseen + 1e-30)

    def _with_copies(self, probes: Summaries, own: Indices, neighbours: Neighbours) -> Summaries:
        """Add to each face those of its copies that are in its look."""
        copies = neighbours.copies
        copies = copies[
            (self._looks_of(copies) == own[copies.faces]) & ~self._is_news(copies.others)
        ]
        rows, places = np.unique(copies.others, return_inverse=True)
        members = table(
            copies.faces, places, np.ones(len(places), np.float32), (len(own), len(rows))
        )
        return probes + Summaries.of(self._index, rows).summed(members)

    def _is_news(self, rows: Indices) -> Bools:
        """A copy of a face repeats its evidence, but what was said of that copy is news."""
        once, places = np.unique(rows, return_inverse=True)
        spoken_of = self._frame.spoken_of
        return np.array([it in spoken_of for it in self._index.ids_at(once)], np.bool_)[places]

    def _looks_of(self, pairs: Pairs) -> Indices:
        return self._look_of[pairs.others]

    def _placed(self, pairs: _Pairs) -> _Pairs:
        """Keep the neighbours that have a look."""
        return pairs[self._looks_of(pairs) != NO_LOOK]

    def _keys(self, pairs: Pairs) -> Indices:
        return pairs.faces * len(self.looks) + self._looks_of(pairs)

    def _taken(self, rows: Indices, own: Indices, faces: Indices, met: Indices) -> Doubles:
        """Weigh against an unnamed look that another face of the photo is in. Fusion, which sees
        all unnamed people as one, does the same for names."""
        photos, count = self._index.photo_of[rows], len(self.looks)
        is_taken = np.isin(photos[faces] * count + met, (photos * count + own)[own != NO_LOOK])
        is_taken &= (met != own[faces]) & (self.looks.owners[met] < FIRST_PERSON)
        return np.where(is_taken & ("uniqueness" not in self._model.without), np.log(SEEN_TWICE), 0)


def _parts(values: Doubles, matches: Indices, gains: Doubles) -> Doubles:
    """Share out among neighbours the log ratio that each match `gains` from them all."""
    whole = np.bincount(matches, values)[matches].clip(min=1e-300)
    return np.asarray(values / whole * -np.expm1(-gains[matches].clip(min=0)))
