"""Finding someone in a library from a portrait that is not stored, whether named there or not."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from whosin.v1.library_faces_pb2 import RankingOptions
from whosin_server.common.workers import Recognition
from whosin_server.inference.album import Album, Person, Photo, Photos
from whosin_server.library.analysis import likeness
from whosin_server.library.db.scope import batches
from whosin_server.library.reading.snapshots import Snapshot
from whosin_server.library.reading.suggestions import Suggester, options_from
from whosin_server.library.store.person_erasure import SURE

_STAND_IN = "\0portrait"
_WORTH_A_LOOK = 0.1
_CANDIDATES = 5
_FACES_IN_COMPARISON = 2_000


class Found(NamedTuple):
    person_id: str
    """The named person whom the portrait surely shows, if any."""
    doubtful_person_ids: Sequence[str]
    probabilities: Mapping[str, float]
    """For each unlabelled face that is likelier theirs than anyone else's."""
    is_certain: bool
    """Whether they are in the library at all. If not, even a likely face may be a relative's."""


def search(
    suggester: Suggester, recognition: Recognition, snapshot: Snapshot, portrait: Photo
) -> Found:
    """`portrait` has one face."""
    (subject,), album = portrait.faces, snapshot.album_with_excluded
    looks = {face.id: face.look for photo in album.photos.by_id.values() for face in photo.faces}

    def has_unmistakable(face_ids: Iterable[str]) -> bool:
        return any(
            likeness.unmistakable(recognition, [subject.look], [looks[each] for each in batch])
            for batch in batches(looks.keys() & face_ids, _FACES_IN_COMPARISON)
        )

    options = options_from(RankingOptions(max_candidates=_CANDIDATES))
    ranked = suggester.rank(suggester.with_photo(snapshot, portrait), [portrait.id], options)
    named = [c for c in ranked[subject.id].candidates if c.person_id]
    who = _STAND_IN
    if named and named[0].probability >= SURE:
        labels = album.statements.labels
        if has_unmistakable(face for face in labels if labels[face] == named[0].person_id):
            who = named[0].person_id

    probabilities = {
        face_id: ranking.candidates[0].probability
        for face_id, ranking in suggester.rank_from_scratch(_with(album, portrait, who)).items()
        if ranking.candidates[0].person_id == who
        and face_id in looks
        and face_id not in album.statements.labels
    }
    if who != _STAND_IN:
        return Found(who, [], probabilities, is_certain=True)
    doubtful = [c.person_id for c in named if c.probability >= _WORTH_A_LOOK]
    is_certain = has_unmistakable(face for face, p in probabilities.items() if p >= SURE)
    return Found("", doubtful, probabilities, is_certain)


def _with(album: Album, portrait: Photo, person_id: str) -> Album:
    """Someone who was never named may well have been ignored, so no face is set aside."""
    said = album.statements
    return Album(
        Photos({**album.photos.by_id, portrait.id: replace(portrait, is_reference=True)}),
        replace(
            said,
            people={person_id: Person(person_id), **said.people},
            labels={**said.labels, portrait.faces[0].id: person_id},
            strangers=frozenset(),
        ),
    )
