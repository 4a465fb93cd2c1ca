"""Finding someone in a library from a portrait that is not stored, whether named there or not."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from whosin.v1.library_faces_pb2 import FACE_STATE_LABELLED, RankingOptions
from whosin_server.common.workers import Recognition
from whosin_server.inference.album import Album, Person, Photo
from whosin_server.library.analysis import likeness
from whosin_server.library.db.database import Database
from whosin_server.library.db.schema import faces
from whosin_server.library.db.scope import batches
from whosin_server.library.jobs.trials import Trials
from whosin_server.library.reading import loading
from whosin_server.library.reading.snapshots import Snapshot
from whosin_server.library.reading.suggestions import Suggester, options_from
from whosin_server.library.store.person_erasure import SURE

_STAND_IN = "\0portrait"
_WORTH_A_LOOK = 0.1
_CANDIDATES = 5
_FACES_IN_COMPARISON = 2_000
_IS_LABELLED = faces.c.state == FACE_STATE_LABELLED


class Found(NamedTuple):
    person_id: str
    """The named person whom the portrait surely shows, if any."""
    doubtful_person_ids: Sequence[str]
    probabilities: Mapping[str, float]
    """For each unlabelled face that is likelier theirs than anyone else's."""
    is_certain: bool
    """Whether they are in the library at all. If not, even a likely face may be a relative's."""


def search(
    database: Database,
    suggester: Suggester,
    trials: Trials,
    recognition: Recognition,
    snapshot: Snapshot,
    portrait: Photo,
) -> Found:
    """`portrait` has one face."""
    (subject,), library_id = portrait.faces, snapshot.library_id

    def has_unmistakable(face_ids: Iterable[str]) -> bool:
        for batch in batches(face_ids, _FACES_IN_COMPARISON):
            with database.read(library_id) as scope:
                found = loading.load_faces(scope, batch).by_id.values()
            looks = [face.look for photo in found for face in photo.faces]
            if looks and likeness.unmistakable(recognition, [subject.look], looks):
                return True
        return False

    options = options_from(RankingOptions(max_candidates=_CANDIDATES))
    ranked = suggester.rank(suggester.with_photo(snapshot, portrait), [portrait.id], options)
    named = [c for c in ranked[subject.id].candidates if c.person_id]
    who = _STAND_IN
    if named and named[0].probability >= SURE:
        with database.read(library_id) as scope:
            theirs = scope.ids(faces, faces.c.person_id == named[0].person_id, _IS_LABELLED)
        if has_unmistakable(theirs):
            who = named[0].person_id

    portrait = replace(portrait, is_reference=True)
    suggested = trials.rank(library_id, [portrait], lambda _, album: _with(album, portrait, who))[
        who
    ]
    with database.read(library_id) as scope:
        probabilities = {
            face_id: suggested[face_id]
            for batch in batches(suggested)
            for face_id in scope.ids(faces, faces.c.id.in_(batch), ~_IS_LABELLED)
        }
    if who != _STAND_IN:
        return Found(who, [], probabilities, is_certain=True)
    doubtful = [c.person_id for c in named if c.probability >= _WORTH_A_LOOK]
    is_certain = has_unmistakable(face for face, p in probabilities.items() if p >= SURE)
    return Found("", doubtful, probabilities, is_certain)


def _with(album: Album, portrait: Photo, person_id: str) -> Album:
    """Someone who was never named may well have been ignored, so no face is set aside."""
    said, people = album.statements, {person_id: Person(person_id), **album.statements.people}
    label = {portrait.faces[0].id: person_id} if portrait.id in album.photos.by_id else {}
    said = replace(said, people=people, labels={**said.labels, **label}, strangers=frozenset())
    return Album(album.photos, said)
