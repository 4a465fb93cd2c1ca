"""Ids for a segment's groups, which agree with those that the groups have in other segments."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Mapping, Set

from whosin_server.inference.groups.naming import name_clusters

PIN = 10**6
"""In faces: what a user's merge counts for, when a group chooses among the ids that it had."""

Vote = tuple[Hashable, str, int]
"""A group's key, an id that it has elsewhere, and the number of its faces that have it."""


def name_groups(
    groups: Mapping[Hashable, list[str]],
    previous: Mapping[str, str],
    pins: Mapping[str, str],
    reserved: Set[str],
    elsewhere: Iterable[Vote],
    used_elsewhere: Set[str],
) -> dict[Hashable, str]:
    """A group that goes on in other segments takes the id that most of it has."""
    votes = defaultdict[Hashable, Counter[str]](Counter)
    for key, group_id, size in elsewhere:
        if key in groups:
            votes[key][group_id] += size
    for key, theirs in votes.items():
        for face in groups[key]:
            if face in pins:
                theirs[pins[face]] += PIN
            if (held := previous.get(face)) and (held in theirs or held not in used_elsewhere):
                theirs[held] += 1
    ids, given = dict[Hashable, str](), set[str]()
    cast = [(size, group_id, key) for key in votes for group_id, size in votes[key].items()]
    for _, group_id, key in sorted(cast, key=lambda vote: vote[:2], reverse=True):
        if key not in ids and group_id not in given:
            ids[key] = group_id
            given.add(group_id)

    def free(held: Mapping[str, str]) -> dict[str, str]:
        return {face: group_id for face, group_id in held.items() if group_id not in used}

    used = given | used_elsewhere
    rest = {key: faces for key, faces in groups.items() if key not in ids}
    named = name_clusters(list(rest.values()), free(previous), free(pins), used | reserved)
    return ids | {key: named[faces[0]] for key, faces in rest.items()}
