"""Sets of faces with all that bears on joining them, and the odds that two are one person."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self
from weakref import WeakKeyDictionary

import numpy as np

from whosin_server.common.arrays import Bools, Doubles, Indices, spans
from whosin_server.common.evidence import FIRST_PERSON
from whosin_server.inference.face_index import FaceIndex
from whosin_server.inference.frame import UNKNOWN, Frame
from whosin_server.inference.neighbours import Neighbours
from whosin_server.inference.people.model import Model
from whosin_server.inference.people.summaries import (
    Sparse,
    Summaries,
    cells,
    membership,
    product,
    table,
)

SEEN_TWICE = 0.01
"""The odds of one person being in a photo twice: in a mirror, a collage or a picture."""
SLIP = 0.005
"""The chance that a user rejects or ignores a typical face of somebody's by mistake."""
_DOUBLE = 0.3
"""What a face counts for if another of its photo is just like it: a mirror, unless that recurs."""
_MOST_IN_COLLAGE = 12
_CLEAR_ENOUGH = 0.45
_BEYOND_HOPE = -7.0
"""Log odds at which no join is made or weighed again, so shared photos need not lower them."""
_STRONGEST_CLAIM = 7.0
"""However many, claims share their mistakes, and must not outweigh two clearly different faces."""

_alike_ratios = WeakKeyDictionary[Neighbours, tuple[object, Doubles]]()
"""One settling asks for them four times."""


@dataclass(frozen=True, eq=False)
class Clusters:
    """One row for each face or set of faces. All but the owners add up."""

    summaries: Summaries
    owners: Indices
    """The person that each is taken to be, or UNKNOWN."""
    resemblance: Sparse
    """By cluster: the likelihood ratios between its faces and their look-alikes there."""
    photos: Sparse
    """By photo: its faces there, where each of n copies counts 1/n."""
    sides: Sparse
    """Its faces on each side that a user made. Columns 2n and 2n + 1 were told apart."""
    claims: Sparse
    """By hypothesis: the log ratios of its machine tags and mentions."""
    objections: Sparse
    """By hypothesis: its faces that are said not to be that person, or at UNKNOWN not anyone."""

    @classmethod
    def of(
        cls,
        index: FaceIndex,
        summaries: Summaries,
        frame: Frame,
        model: Model,
        neighbours: Sequence[Neighbours] = (),
    ) -> Self:
        """Put each face of a library in a cluster of its own."""
        count, rows = len(index), np.arange(len(index))
        face_ids = index.ids_at(rows)
        shots, resemblance = np.ones(count), Sparse((count, count))
        for each in neighbours:
            shots[each.rows] += np.bincount(each.copies.faces, minlength=len(each.rows))
            first, second = each.rows[each.look_alikes.faces], each.look_alikes.others
            resemblance += table(first, second, alike_ratios(index, each, model), resemblance.shape)
        # An unclear face may be in the wrong cluster, and must not keep the right one out.
        is_present = summaries.appearance.qualities > _CLEAR_ENOUGH
        is_present &= np.array([not frame.is_picture(face_id) for face_id in face_ids], np.bool_)
        # Someone alone in a photo is kept from nobody by it.
        is_present &= np.bincount(index.photo_of, is_present)[index.photo_of] > 1
        present = np.flatnonzero(is_present)
        weights = np.where(_has_double(index, summaries, model), _DOUBLE, 1.0) / shots
        claims = (
            (row, person, log_ratio)
            for row, (photo, face) in enumerate(
                zip(index.photos_at(rows), index.faces, strict=True)
            )
            for source, person, log_ratio in frame.claims(photo, face)
            if source not in model.without
        )
        return cls(
            summaries,
            np.array(list(map(frame.bound_to, face_ids)), np.intp),
            resemblance.maximum(resemblance.T),
            table(present, index.photo_of[present], weights[present], (count, len(index.photos))),
            sides_of(frame, face_ids),
            entries(claims, (count, frame.size)),
            objections_of(frame, face_ids),
        )

    def __len__(self) -> int:
        return len(self.owners)

    def __getitem__(self, rows: Indices) -> Self:
        tables = (it[rows] for it in (self.photos, self.sides, self.claims, self.objections))
        resemblance = self.resemblance[rows][:, rows]
        return type(self)(self.summaries[rows], self.owners[rows], resemblance, *tables)

    def merged(self, into: Indices) -> Self:
        """Add each cluster to the one that `into` numbers, or drop it where that is -1."""
        members = membership(into)
        owners = np.full(members.shape[0], UNKNOWN)
        np.maximum.at(owners, into[into >= 0], self.owners[into >= 0])
        return type(self)(
            self.summaries.summed(members),
            owners,
            members @ self.resemblance @ members.T,
            *(
                product(members, it)
                for it in (self.photos, self.sides, self.claims, self.objections)
            ),
        )

    def log_odds(self, first: Indices, second: Indices, frame: Frame, model: Model) -> Doubles:
        """Return the log odds that each of `first` is the same person as its `second`."""
        seen, sizes, c = self.summaries.appearance, self.summaries.sizes, model.constants
        one, other = seen[first], seen[second]
        resemblance = cells(self.resemblance, first, second) / (one.sizes * other.sizes)
        ratios = model.compare(one, other, resemblance, c.group_look_alike_share)
        # The smaller is taken to join the larger, so the odds are the same either way round.
        is_smaller = sizes[first] <= sizes[second]
        small, large = np.where(is_smaller, [first, second], [second, first])
        shares = model.shares(self.summaries, self.owners)
        share = shares.nearby(large) + shares.overall[small] * (self.owners[small] != UNKNOWN)
        log_odds: Doubles = model.prior_log_odds(seen[small], share, shares.new)
        log_odds += sum(ratios.values())
        is_naming = (self.owners[first] == UNKNOWN) & (self.owners[second] != UNKNOWN)
        people = self.owners[second[is_naming]]
        claimed = np.minimum(cells(self.claims, first[is_naming], people), _STRONGEST_CLAIM)
        log_odds[is_naming] += claimed + self.said_of(first[is_naming], people, frame, model)
        # Someone who is named and not yet found is probably among the unnamed.
        found = np.bincount(self.owners, self.summaries.sightings)[people]
        log_odds[is_naming] += np.log1p(c.unmet * shares.bonus / (1 + found))
        # Most of a long address book is in no photo at all.
        is_about = min(2 * shares.bonus / c.named_sightings, 1)
        log_odds[is_naming] += np.log(is_about) * (found == 0)
        is_counted = (log_odds > _BEYOND_HOPE) & ("uniqueness" not in model.without)
        return log_odds + self._apart(first, second, is_counted)

    def said_of(self, rows: Indices, people: Indices, frame: Frame, model: Model) -> Doubles:
        """Return the log ratio that objections and the address book give to `rows` being `people`.

        What is said of one face speaks for its whole cluster.
        """
        seen = self.summaries.appearance[rows]
        against = cells(self.objections, rows, people)
        against += cells(self.objections, rows, np.full(len(rows), UNKNOWN))
        with np.errstate(divide="ignore"):
            doubt = np.sqrt(against) * np.log(SLIP) + np.log1p(-against / seen.sizes)
        return np.asarray(sum(model.details(seen, frame, people).values(), doubt))

    def _apart(self, first: Indices, second: Indices, is_counted: Bools) -> Doubles:
        """Weigh the photos that show both, where that `is_counted`, and rule out those that a user
        has told apart."""
        # What holds of one of a named person's clusters holds of them all.
        keys = np.where(self.owners == UNKNOWN, -1 - np.arange(len(self)), self.owners)
        people, sizes = np.unique(keys, return_inverse=True)[1], self.summaries.sizes
        one, other = people[first], people[second]
        shared, asked = np.zeros(len(one)), np.flatnonzero(is_counted & (one != other))
        if len(asked):
            shared[asked] = _photos_shared(self.photos, people, one[asked], other[asked])
        # The more photos there are, the likelier it is that a few of them hold a mirror.
        expected = SEEN_TWICE * np.minimum(sizes[first], sizes[second])
        shared = np.where(shared > 0, np.maximum(shared, 1), 0)
        log_ratios = shared * np.log(np.minimum(expected / shared.clip(min=1), 1))
        if self.sides.nnz:
            sides = membership(people) @ self.sides
            opposed = sides @ sides[:, np.arange(sides.shape[1]) ^ 1].T
            log_ratios[cells(opposed, one, other) > 0] = -np.inf
        return np.where(one == other, 0.0, log_ratios)


def _photos_shared(photos: Sparse, people: Indices, one: Indices, other: Indices) -> Doubles:
    """Count the photos that show both of each pair of `people`, each at most once.

    Multiplying the matrices would count them for all pairs, and has a high fixed cost.
    """
    width, holders = photos.shape[1], np.repeat(people, np.diff(photos.indptr))
    counts = np.bincount(holders, minlength=len(people))
    few, many = np.where(counts[one] <= counts[other], [one, other], [other, one])
    is_wanted = np.zeros(width, np.bool_)
    is_wanted[photos.indices[np.bincount(few, minlength=len(people))[holders] > 0]] = True
    kept = np.flatnonzero(is_wanted[photos.indices])
    keys, key_of = np.unique(holders[kept] * width + photos.indices[kept], return_inverse=True)
    weights = np.bincount(key_of, photos.data[kept]).clip(max=1)
    starts = keys.searchsorted(few * width)
    pairs, own = spans(starts, keys.searchsorted((few + 1) * width) - starts)
    wanted = keys[own] + (many - few)[pairs] * width
    theirs = keys.searchsorted(wanted).clip(max=len(keys) - 1)
    both = weights[own] * weights[theirs] * (keys[theirs] == wanted)
    return np.bincount(pairs, both, len(one)).astype(np.float64)


def alike_ratios(index: FaceIndex, neighbours: Neighbours, model: Model) -> Doubles:
    """Return the likelihood ratio between each face and each of its look-alikes."""
    basis, ratios = _alike_ratios.get(neighbours, (None, None))
    if ratios is None or basis != (model.constants, model.calibration):
        pairs = neighbours.look_alikes
        rows, places = np.unique([neighbours.rows[pairs.faces], pairs.others], return_inverse=True)
        seen = Summaries.of(index, rows).appearance
        ratios = np.exp(model.likeness(*(seen[each] for each in places.reshape(2, -1))))
        _alike_ratios[neighbours] = (model.constants, model.calibration), ratios
    return ratios


def _has_double(index: FaceIndex, summaries: Summaries, model: Model) -> Bools:
    """Say for each face whether another of its photo is more likely the same person than not."""
    photo_of, seen = index.photo_of, summaries.appearance
    has_double = np.zeros(len(photo_of), np.bool_)
    steps = np.arange(1, _MOST_IN_COLLAGE)
    later = np.append(photo_of, -steps)[np.arange(len(photo_of))[:, None] + steps]
    first, step = np.nonzero(later == photo_of[:, None])
    pairs = np.array([first, first + steps[step]])
    has_double[pairs[:, model.likeness(seen[pairs[0]], seen[pairs[1]]) > -np.log(SEEN_TWICE)]] = (
        True
    )
    return has_double


def objections_of(frame: Frame, face_ids: Sequence[str]) -> Sparse:
    listed = (
        (row, hypothesis, 1.0)
        for row, face_id in enumerate(face_ids)
        for stated in [frame.stated(face_id)]
        if stated is None or stated < FIRST_PERSON
        for hypothesis in (frame.rejected(face_id) if stated is None else [UNKNOWN])
    )
    return entries(listed, (len(face_ids), frame.size))


def sides_of(frame: Frame, face_ids: Sequence[str]) -> Sparse:
    said = frame.said.cannot_link
    names = sorted({side[1:] for sides in said.values() for side in sides})
    column_of = {
        sign + name: 2 * n + (sign == "+") for n, name in enumerate(names) for sign in "+-"
    }
    listed = (
        (row, column_of[side], 1.0)
        for row, face in enumerate(face_ids)
        for side in said.get(face, ())
    )
    return entries(listed, (len(face_ids), len(column_of)))


def entries(listed: Iterable[tuple[int, int, float]], shape: tuple[int, int]) -> Sparse:
    rows, columns, values = np.reshape(list(listed), (-1, 3)).T
    return table(rows.astype(np.intp), columns.astype(np.intp), values, shape)
