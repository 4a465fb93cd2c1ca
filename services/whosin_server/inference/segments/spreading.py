"""Which other segments would come out differently, now that one has been settled again."""

import math
from collections.abc import Container, Iterator

import numpy as np
from scipy.special import expit

from whosin_server.common.arrays import Bools, Doubles, Indices, distinct
from whosin_server.common.evidence import FIRST_PERSON
from whosin_server.inference.frame import UNKNOWN
from whosin_server.inference.neighbours import largest
from whosin_server.inference.people.model import Model
from whosin_server.inference.people.summaries import Appearance, Summaries, membership
from whosin_server.inference.segments.parts import Parts, Records, Said
from whosin_server.inference.segments.totals import Totals

_MOVED = 0.15
"""A change in a probability that is worth settling a segment for."""
_FAINT = 0.35
"""Chance alone brings some of a large library's faces this near to any new look."""
_NEAR = 0.2
"""The cosine below which one look has no bearing on another."""
_COMPARED = 6
_STEP_IN_SIZE = 1.2
_FACES_COMPARED, _WORTH_SETTLING = 32, 0.05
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
    directions = theirs.directions_at()
    for start in range(0, len(rows) if len(targets) else 0, _ROWS_AT_ONCE):
        some = seen[np.arange(start, min(start + _ROWS_AT_ONCE, len(rows)))].appearance
        cosines = some.directions_at() @ directions.T
        parts, found = largest(cosines, _COMPARED, cosines > _NEAR)
        chances = _chances(some[parts], theirs[found], model)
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


def _chances(parts: Appearance, looks: Appearance, model: Model) -> Doubles:
    shares = _SHARE_OF_A_FACE * looks.sizes.clip(_LEAST_FACES, _MOST_FACES)
    priors = model.prior_log_odds(parts, shares, _NEWCOMERS)
    return np.asarray(expit(model.likeness(parts, looks) + priors))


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


def moved_looks(before: Parts, after: Parts, changed: set[int], others: Totals | None) -> set[int]:
    """Of some looks that `changed` in a segment, return those that did so as a whole.

    One more face or label does nothing to a look of hundreds, until they add up to a step in size.
    """
    ids = np.array(sorted(changed), np.intp)
    wholes = [_outlines(ids, parts, others) for parts in (before, after)]
    return {look for look, old, new in zip(ids.tolist(), *wholes, strict=True) if old != new}


def _outlines(ids: Indices, own: Parts, others: Totals | None) -> Iterator[object]:
    part_of = {look: at for at, look in enumerate(own.rows["look"].tolist())}
    places = others.ids.searchsorted(ids).clip(max=len(others) - 1) if others else ids
    for look, place in zip(ids.tolist(), places.tolist(), strict=True):
        said, size, owner, sureness = Said(), 0.0, UNKNOWN, 0.0
        if others and others.ids[place] == look:
            said.add(others.said.get(place, Said()))
            size, owner = others.summaries.sizes[place], others.owners[place]
            sureness = others.sureness[place]
        if (at := part_of.get(look)) is not None and own.summaries:
            said.add(own.said.get(at, Said()))
            size += own.summaries.sizes[at]
            owner, sureness = own.rows[["owner", "sureness"]][at].tolist()
        step = math.floor(math.log(size, _STEP_IN_SIZE)) if size else -1
        yield step, owner, round(sureness, 1), said.labels.keys(), said.objections


def resembling_otherwise(
    before: Parts, after: Parts, changed: Container[int], totals: Totals, model: Model
) -> set[int]:
    """Return the segments with a part that now resembles other people than it did."""
    # A look that others have said something of moves too, when it gains or loses faces here.
    whole = np.array([look for look in totals.said if int(totals.ids[look]) in changed], np.intp)
    moved, owners = totals.summaries[whole], totals.owners[whole]
    for parts in (before, after):
        own = np.array([at for at in parts.said if parts.rows["look"][at] in changed], np.intp)
        if parts.summaries:
            moved = moved.followed_by(parts.summaries[own])
            owners = np.append(owners, parts.rows["owner"][own])
    if not len(moved):
        return set()
    seen, stored = totals.summaries_of_parts, totals.parts
    near, chances = _near(moved, totals, model)
    was_theirs = np.isin(stored["nearest"], owners) & (stored["resemblance"] > _FAINT)
    matters = (chances > _FAINT) | (stored["rivalry"][near] > _FAINT)
    checked = np.union1d(near[matters], np.flatnonzero(was_theirs))
    old = totals.parts[checked]
    new = with_resemblances(old, seen[checked], totals, model)
    is_moved = _differ(old["nearest"], old["resemblance"], new["nearest"], new["resemblance"])
    is_moved &= np.maximum(old["resemblance"], new["resemblance"]) > _FAINT
    # A part that is surely someone already has nothing to gain from resembling them more.
    is_confirmed = (new["nearest"] == old["owner"]) & (new["resemblance"] >= old["resemblance"])
    is_moved &= ~(is_confirmed & (old["sureness"] > 1 - _MOVED))
    is_rivalled = np.maximum(old["rivalry"], new["rivalry"]) > _FAINT
    is_moved |= is_rivalled & (np.abs(old["rivalry"] - new["rivalry"]) > _MOVED)
    return set(totals.segment_of[checked[is_moved]].tolist())


def segments_like(faces: Summaries, totals: Totals, model: Model) -> set[int]:
    """Return the segments that may show the person of some faces: by a part like them, by that
    part's look, group or person, or by a part like one of those looks."""
    if not len(faces):
        return set()
    some = faces[distinct(np.arange(_FACES_COMPARED) * len(faces) // _FACES_COMPARED)]
    sought = some.followed_by(faces.summed(membership(np.zeros(len(faces), np.intp))))
    is_found, groups = np.zeros(len(totals.parts), np.bool_), np.array(totals.group_ids)
    owners = totals.parts["owner"]
    for _ in range(2):
        near, chances = _near(sought, totals, model)
        is_found[near[chances > _WORTH_SETTLING]] = True
        is_found |= np.isin(totals.look_of, totals.look_of[is_found])
        is_found |= np.isin(groups, groups[is_found]) & (groups != "")
        is_found |= np.isin(owners, owners[is_found]) & (owners >= FIRST_PERSON)
        sought = totals.summaries[distinct(totals.look_of[is_found])]
    return set(totals.segment_of[is_found].tolist())


def _near(looks: Summaries, totals: Totals, model: Model) -> tuple[Indices, Doubles]:
    """List a part for each of some looks that it is near, with the chance that they are one."""
    seen, directions = totals.summaries_of_parts, looks.appearance.directions_at()
    parts, near = np.nonzero(seen.vectors @ directions.T > _NEAR * seen.lengths[:, None])
    once, places = np.unique(parts, return_inverse=True)
    return parts, _chances(seen[once].appearance[places], looks.appearance[near], model)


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


def are_at_odds(own: Parts, changed: set[int], theirs: Parts, model: Model) -> bool:
    """Say whether a segment should have seen another, which was settled at the same time."""
    people = own.people.keys() & theirs.people.keys()
    if any(own.people[person][0] != theirs.people[person][0] for person in people):
        return True
    if not (own.summaries and theirs.summaries):
        return False
    new = np.flatnonzero(np.isin(own.rows["look"], list(changed)))
    seen, others = own.summaries[new].appearance, theirs.summaries.appearance
    is_same = own.rows["look"][new, None] == theirs.rows["look"]
    mine, other = np.nonzero(is_same | (seen.directions_at() @ others.directions_at().T > _NEAR))
    one, two, is_same = own.rows[new[mine]], theirs.rows[other], is_same[mine, other]
    is_one = is_same | (_chances(seen[mine], others[other], model) > _FAINT)
    is_named = one["owner"] >= FIRST_PERSON
    return bool((is_one & (disagree(one, two) | ~(is_same | is_named))).any())


def disagree(stored: Records, fresh: Records) -> Bools:
    return _differ(stored["owner"], stored["sureness"], fresh["owner"], fresh["sureness"])


def _differ(who: Indices, chance: Doubles, other: Indices, other_chance: Doubles) -> Bools:
    chance, other_chance = chance * (who != UNKNOWN), other_chance * (other != UNKNOWN)
    gaps = np.where(who == other, np.abs(chance - other_chance), np.maximum(chance, other_chance))
    return np.asarray(gaps > _MOVED)
