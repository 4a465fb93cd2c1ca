"""The looks of other segments that one segment's faces may join."""

from dataclasses import replace

import numpy as np
from scipy import sparse

from whosin_server.common.arrays import Doubles, Floats, Indices
from whosin_server.common.evidence import FIRST_PERSON
from whosin_server.inference.album import Statements
from whosin_server.inference.face_index import FaceIndex
from whosin_server.inference.frame import UNKNOWN, Frame
from whosin_server.inference.people.clusters import Clusters, entries, sides_of
from whosin_server.inference.people.summaries import Sparse
from whosin_server.inference.segments.parts import Said, commonest
from whosin_server.inference.segments.totals import Totals

_MOST_PEOPLE = 256
"""Of a longer address book, a segment is settled with those who are most like one of its faces."""
_MOST_LOOKS = 512
"""Besides each person's main look."""
_HEAD_START = 0.1
"""Added to the cosine of a look that has a name, or of which something was said."""
_LOOKS_AT_ONCE = 2048


class Outside:
    def __init__(self, others: Totals, index: FaceIndex, said: Statements) -> None:
        cosines = _highest_cosines(others, index)
        pins, sides = set(said.pins.values()), {s[1:] for f in said.cannot_link.values() for s in f}
        main_looks, likeness = dict[str, int](), dict.fromkeys(said.people, -np.inf)
        tied = others.marking(())
        for look in sorted(others.said, key=others.summaries.sizes.__getitem__):
            theirs = others.said[look]
            tied[look] = bool(pins & theirs.pins.keys() or sides & {s[1:] for s in theirs.sides})
            if (person := commonest(theirs.labels)) in likeness:
                main_looks[person] = look
                likeness[person] = max(likeness[person], np.inf if tied[look] else cosines[look])
        if len(said.people) > _MOST_PEOPLE:
            likeliest = sorted(likeness, key=lambda person: -likeness[person])[:_MOST_PEOPLE]
            kept = {*likeliest, *_spoken_of(index, said)}
            said = replace(said, people={person: said.people[person] for person in sorted(kept)})

        is_named = others.owners >= FIRST_PERSON
        scores = cosines + _HEAD_START * (is_named | others.marking(others.said))
        # The looks of those who are left out would pass for strangers'.
        owners = others.owners_in(sorted(said.people))
        is_left_out = is_named & (owners == UNKNOWN) & (len(said.people) < len(likeness))
        best = np.argsort(-scores, kind="stable")
        best = best[~is_left_out[best]][:_MOST_LOOKS]
        mains = others.marking(main_looks[who] for who in main_looks.keys() & said.people.keys())
        self.others = others
        self.looks: Indices = np.flatnonzero(tied | mains | others.marking(best))
        self.ids = others.stand_ins(self.looks)
        self.said = others.added_to(said, self.looks)
        """Of the segment and of these looks, about the people who matter here."""
        self._said = [others.said.get(look, Said()) for look in self.looks.tolist()]
        self.labels: Doubles = np.array([sum(each.labels.values()) for each in self._said])
        self.non_faces: Doubles = np.array([each.non_faces for each in self._said])
        things = np.bincount(others.look_of, others.parts["thing_log_odds"])
        self.thing_log_odds: Doubles = things[self.looks].astype(np.float64)

    def after(self, faces: Clusters, frame: Frame) -> Clusters:
        """Return a segment's faces, followed by a cluster for each of these looks."""
        count, hypothesis_of = len(self.looks), {"": UNKNOWN, **frame.hypothesis_of}

        def by_hypothesis(name: str) -> Sparse:
            cells = (
                (row, hypothesis_of[person], value)
                for row, said in enumerate(self._said)
                for person, value in getattr(said, name).items()
                if person in hypothesis_of
            )
            return sparse.vstack([getattr(faces, name), entries(cells, (count, frame.size))], "csr")

        return Clusters(
            faces.summaries.followed_by(self.others.summaries[self.looks]),
            np.append(faces.owners, np.array(list(map(frame.bound_to, self.ids)), np.intp)),
            sparse.block_diag([faces.resemblance, Sparse((count, count))], "csr"),
            sparse.block_diag([faces.photos, self.others.shared_photos(self.looks)], "csr"),
            sparse.vstack([faces.sides, sides_of(frame, self.ids)], "csr"),
            by_hypothesis("claims"),
            by_hypothesis("objections"),
        )


def _highest_cosines(others: Totals, index: FaceIndex) -> Floats:
    """Return, for each look, its cosine to the face that is most like it."""
    faces, vectors = index.embeddings_at(np.arange(len(index))), others.summaries.vectors
    highest = [
        (faces @ vectors[start : start + _LOOKS_AT_ONCE].T).max(axis=0)
        for start in range(0, len(vectors), _LOOKS_AT_ONCE)
    ]
    return np.asarray(np.concatenate(highest) / others.summaries.lengths)


def _spoken_of(index: FaceIndex, said: Statements) -> set[str]:
    frame = Frame(said)
    claimed = {
        frame.people[person - FIRST_PERSON]
        for photo in index.photos
        for face in photo.faces
        for _, person, _ in frame.claims(photo, face)
    }
    stated = (*said.rejections.values(), *said.mentions.values(), *said.machine_tags.values())
    return claimed.union(said.labels.values(), said.pictures.values(), *stated)
