"""Which other segments would come out differently, now that one has been settled again."""

from collections.abc import Container

import numpy as np
from scipy.special import expit

from whosin_server.common.arrays import Bools, Doubles, Indices
from whosin_server.common.evidence import FIRST_PERSON
from whosin_server.inference.frame import UNKNOWN
from whosin_server.inference.neighbours import largest
from whosin_server.inference.people.model import Model
from whosin_server.inference.people.summaries import Summaries
from whosin_server.inference.segments.parts import Parts, Records
from whosin_server.inference.segments.totals import Totals

_MOVED = 0.15
"""A change in a probability that is worth settling a segment for."""
_FAINT = 0.35
"""Chance alone brings some of a large library's faces this near to any new look."""
_NEAR = 0.2
"""The cosine below which one look has no bearing on another."""
_COMPARED = 6
_SHARE_OF_A_FACE, _LEAST_FACES, _MOST_FACES, _NEWCOMERS = 1 / 5000, 3, 50, 0.05
"""A prior like the model's in a large library, but one that no change elsewhere moves."""
_ROWS_AT_ONCE = 512


def with_resemblances(rows: Records, seen: Summaries, totals: Totals, model: Model) -> Records:
    """Note whom some parts resemble, among the looks that something was said of.

    It is a quick stand-in for settling them: while it stays the same, so would they. It is held
    against what it was when they were last settled, so small changes add up.
    """
    rows = rows.copy()
    rows["nearest"], rows["resemblance"], rows["rivalry"] = UNKNOWN, 0, 0
    is_objected = totals.marking(look for look, said in totals.said.items() if said.objections)
    is_named = (totals.owners >= FIRST_PERSON) & totals.marking(totals.said)
    targets = np.flatnonzero(is_named | is_objected)
    theirs = totals.summaries[targets].appearance
    for start in range(0, len(rows) if len(targets) else 0, _ROWS_AT_ONCE):
        some = seen[np.arange(start, min(start + _ROWS_AT_ONCE, len(rows)))].appearance
        cosines = some.directions @ theirs.directions.T
        parts, found = largest(cosines, _COMPARED, cosines > _NEAR)
        shares = _SHARE_OF_A_FACE * theirs.sizes[found].clip(_LEAST_FACES, _MOST_FACES)
        priors = model.prior_log_odds(some[parts], shares, _NEWCOMERS)
        chances = expit(model.likeness(some[parts], theirs[found]) + priors)
        parts, looks = parts + start, targets[found]
        named = chances * totals.sureness[looks] * is_named[looks]
        # Where several are sure, the first, which is the nearest, is written last.
        order = np.argsort(-named.round(2), kind="stable")[::-1]
        order = order[named[order] > 0.01]
        rows["nearest"][parts[order]] = totals.owners[looks[order]]
        rows["resemblance"][parts[order]] = named[order]
        is_rival = is_objected[looks] | (totals.owners[looks] != rows["nearest"][parts])
        np.maximum.at(rows["rivalry"], parts[is_rival], chances[is_rival])
    return rows


def changed_looks(before: Parts, after: Parts) -> set[int]:
    """Return the ids of the looks whose part in a segment is not what it was."""

    def outline(parts: Parts) -> set[tuple[int, object]]:
        sizes = parts.summaries.sizes.tolist() if parts.summaries else ()
        listed = zip(parts.rows[["look", "owner", "sureness"]].tolist(), sizes, strict=False)
        return {
            (look, (owner, round(sureness, 1), size, parts.group_ids[at], repr(parts.said.get(at))))
            for at, ((look, owner, sureness), size) in enumerate(listed)
        }

    return {look for look, _ in outline(before) ^ outline(after)}


def resembling_otherwise(
    before: Parts, after: Parts, changed: Container[int], totals: Totals, model: Model
) -> set[int]:
    """Return the segments with a part that now resembles other people than it did."""
    moved = [
        (parts.summaries.appearance.directions[at], int(parts.rows["owner"][at]), look)
        for parts in (before, after)
        if parts.summaries
        for at, look in enumerate(parts.rows["look"].tolist())
        if look in changed and at in parts.said
    ]
    # A look that others have said something of moves too, when it gains or loses faces here.
    whole = [look for look in totals.said if int(totals.ids[look]) in changed]
    directions = totals.summaries[np.array(whole, np.intp)].appearance.directions
    moved += zip(directions, totals.owners[whole].tolist(), totals.ids[whole].tolist(), strict=True)
    if not moved:
        return set()
    vectors, owners, _ = zip(*moved, strict=True)
    seen = totals.summaries_of_parts()
    lengths = np.sqrt(np.einsum("ij,ij->i", seen.vectors, seen.vectors))
    is_near = (np.array(vectors) @ seen.vectors.T).max(axis=0) > _NEAR * lengths
    people = [owner for owner in owners if owner >= FIRST_PERSON]
    checked = np.flatnonzero(is_near | np.isin(totals.parts["nearest"], people))
    old = totals.parts[checked]
    new = with_resemblances(old, seen[checked], totals, model)
    is_moved = _differ(old["nearest"], old["resemblance"], new["nearest"], new["resemblance"])
    is_moved &= np.maximum(old["resemblance"], new["resemblance"]) > _FAINT
    is_rivalled = np.maximum(old["rivalry"], new["rivalry"]) > _FAINT
    is_moved |= is_rivalled & (np.abs(old["rivalry"] - new["rivalry"]) > _MOVED)
    return set(totals.segment_of[checked[is_moved]].tolist())


def left_unfounded(before: Parts, totals: Totals) -> set[int]:
    """Return the segments that name someone by the looks of theirs that have just lost a label."""
    had = before.rows[[part for part, said in before.said.items() if said.labels]]
    labelled = zip(
        *(it[totals.is_labelled].tolist() for it in (totals.ids, totals.owners)), strict=True
    )
    lost = {owner for _, owner in set(had[["look", "owner"]].tolist()).difference(labelled)}
    parts = totals.parts
    is_sure = (totals.is_labelled & (totals.sureness > 0.5))[totals.look_of]
    is_held = is_sure & (totals.owners[totals.look_of] == parts["owner"])
    # While someone has a look that they are sure of, resemblance tells what losing another does.
    unfounded = lost - set(parts["owner"][is_held].tolist()) - set(range(FIRST_PERSON))
    is_loose = np.isin(parts["owner"], list(unfounded))
    is_void = parts["rests_on_labels"] & ~totals.is_labelled[totals.look_of]
    return set(totals.segment_of[is_loose | is_void].tolist())


def disagree(stored: Records, fresh: Records) -> Bools:
    return _differ(stored["owner"], stored["sureness"], fresh["owner"], fresh["sureness"])


def _differ(who: Indices, chance: Doubles, other: Indices, other_chance: Doubles) -> Bools:
    chance, other_chance = chance * (who != UNKNOWN), other_chance * (other != UNKNOWN)
    gaps = np.where(who == other, np.abs(chance - other_chance), np.maximum(chance, other_chance))
    return np.asarray(gaps > _MOVED)
