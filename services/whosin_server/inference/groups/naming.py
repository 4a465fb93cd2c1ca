"""Ids for clusters, which stay with a person from one settling to the next."""

import hashlib
import itertools
from collections import Counter
from collections.abc import Container, Mapping, Sequence

_ID_BYTES = 8


def name_clusters(
    clusters: Sequence[Sequence[str]],
    previous: Mapping[str, str],
    pins: Mapping[str, str],
    reserved: Container[str] = (),
) -> dict[str, str]:
    """Return each face's group id. An id goes to the cluster with the most faces that were pinned
    to it, or else that had it before. A new id is none of those, nor `reserved`."""
    ids: dict[int, str] = {}
    given: set[str] = set()
    for held in (pins, previous):
        votes = Counter(
            (number, held[face])
            for number, cluster in enumerate(clusters)
            for face in cluster
            if held.get(face)
        )
        for (number, group_id), _ in votes.most_common():
            if number not in ids and group_id not in given:
                ids[number] = group_id
                given.add(group_id)
    used = {*pins.values(), *previous.values()}
    for number, cluster in enumerate(clusters):
        if number not in ids:
            choices = (group_id_from(f"{cluster[0]}\n{attempt}") for attempt in itertools.count())
            ids[number] = next(new for new in choices if new not in used and new not in reserved)
    return {face: ids[number] for number, cluster in enumerate(clusters) for face in cluster}


def group_id_from(seed: str) -> str:
    """A hash, since a face's id holds its photo's, which must not outlive that photo."""
    return hashlib.blake2s(seed.encode(), digest_size=_ID_BYTES).hexdigest()
