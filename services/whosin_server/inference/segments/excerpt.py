"""All that is needed to rank the photos of one segment, by reads and by settling alike."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from whosin_server.inference.album import Album
from whosin_server.inference.frame import UNKNOWN
from whosin_server.inference.people.looks import SettledState
from whosin_server.inference.people.model import Census, Model
from whosin_server.inference.people.summaries import Summaries
from whosin_server.inference.segments.parts import Parts
from whosin_server.inference.segments.totals import Totals

_MOST_UNNAMED = 2048


class Settled(NamedTuple):
    """What is stored of a segment."""

    state: SettledState = SettledState()
    parts: Parts = Parts()


class Sums(NamedTuple):
    """What an album that is not a whole library cannot tell by itself."""

    summaries: Summaries
    """Of the settled looks."""
    census: Census


class Excerpt(NamedTuple):
    album: Album
    settled: SettledState
    sums: Sums | None = None


def excerpt_of(
    album: Album, home: Settled, visited: Sequence[Settled], totals: Totals, model: Model
) -> Excerpt:
    """Set an album among the looks of its whole library.

    It holds the photos of its `home` segment, and perhaps some faces of those `visited`.
    """
    face_ids = [face.id for photo in album.photos.by_id.values() for face in photo.faces]
    look_of, labels, copies = dict[str, int](), dict[str, str](), home.state.copies
    people = sorted(album.statements.people)
    owners = totals.owners_in(people)
    for state, parts in (*visited, home):
        looks = totals.ids.searchsorted(parts.rows["look"]).clip(max=len(totals) - 1)
        if parts.summaries and (totals.ids[looks] == parts.rows["look"]).all():
            numbers = looks.tolist()
            look_of |= {f: numbers[state.look_of[f]] for f in face_ids if f in state.look_of}
            labels |= {face: state.labels[face] for face in face_ids if face in state.labels}

    sizes = totals.summaries.sizes
    is_chosen = (owners != UNKNOWN) | totals.marking([*look_of.values(), *totals.said])
    largest = np.argsort(-sizes * ~is_chosen, kind="stable")[:_MOST_UNNAMED]
    is_chosen[largest[sizes[largest] > 1]] = True
    chosen, numbers = np.flatnonzero(is_chosen), (np.cumsum(is_chosen) - 1).tolist()

    spoken_of = np.array(sorted(totals.said), np.intp)
    present = Counter(look_of[face] for face in labels if face in look_of)
    said = totals.added_to(album.statements, spoken_of, present)
    stand_ins = dict(zip(totals.stand_ins(spoken_of), spoken_of.tolist(), strict=True))
    state = SettledState(
        look_of={face: numbers[look] for face, look in (look_of | stand_ins).items()},
        address_book=people,
        owners=owners[chosen].tolist(),
        sureness=totals.sureness[chosen].tolist(),
        labels=labels | {each: said.labels[each] for each in stand_ins if each in said.labels},
        copies=copies,
        clothes_weight=home.state.clothes_weight,
    )
    census = totals.census(chosen, people, model)
    return Excerpt(Album(album.photos, said), state, Sums(totals.summaries[chosen], census))
