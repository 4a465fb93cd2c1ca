"""Large libraries for benchmarks: an analysed album, repeated with other people each time.

Each person's look is a real person's mean embedding with its axes shuffled. Their faces are sampled
around it, at the qualities of the real faces.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, replace
from datetime import timedelta
from itertools import count

import numpy as np

from training.libraries import KnownLibrary
from whosin.v1.library_faces_pb2 import FACE_STATE_UNNAMED
from whosin.v1.library_people_pb2 import Person as PersonMessage
from whosin.v1.recognition_pb2 import FaceDescriptor
from whosin_server.common.arrays import Doubles
from whosin_server.inference.album import Album, Face, Person, Photo, Photos, Statements
from whosin_server.library.analysis.analyser import ModelVersions
from whosin_server.library.db import schema
from whosin_server.library.db.database import Database
from whosin_server.library.store import address_book, records, statements
from whosin_server.library.store.statements import Kind, Statement

_LONGER_BY = 1.05
"""Each repeat of the album follows the last after a twentieth of its own length."""


@dataclass(frozen=True)
class Filling:
    album: Album
    truths: Mapping[str, str]
    """Face id to person id, for all faces of the address book's people, labelled or not."""


def sample(
    source: KnownLibrary, faces: int, *, people: int = 200, labelled: float = 0.1
) -> Filling:
    """Make `faces` faces, and a portrait of each of `people`.

    The n-th person is n times less likely than the first to be cast in a repeat, and strangers are
    new each time. A share of the people's faces is `labelled`.
    """
    sampler, rng = _Sampler(source), np.random.default_rng(1)
    book = [f"person-{number}" for number in range(people)]
    photos = {person: sampler.portrait(person, number) for number, person in enumerate(book)}
    labels = {portrait.faces[0].id: person for person, portrait in photos.items()}
    truths = dict(labels)
    for photo, known in sampler.photos(book):
        photos[photo.id], faces = photo, faces - len(photo.faces)
        truths |= known
        labels |= {face: person for face, person in known.items() if rng.random() < labelled}
        if faces <= 0:
            break
    said = Statements({person: Person(person) for person in book}, labels)
    return Filling(Album(Photos(photos), said), truths)


def source_id(sampled_id: str) -> str:
    """Return the id of the real photo or face that a sampled one stands in for."""
    return sampled_id.partition("/")[2]


class _Sampler:
    def __init__(self, source: KnownLibrary) -> None:
        self._rng = np.random.default_rng(0)
        by_id = source.album.photos.by_id
        self._photos = [by_id[photo_id] for photo_id in source.scored]
        self._portraits = [photo for photo in by_id.values() if photo.is_reference]
        self._who = {face_id: truth.who for face_id, truth in source.truths.items()}
        named = Counter(truth.who for truth in source.truths.values() if source.name_of(truth))
        self._roles = [who for who, _ in named.most_common()]
        self._real = defaultdict[str, Doubles](lambda: np.zeros(1))
        for face in (face for photo in by_id.values() for face in photo.faces):
            who = self._who.setdefault(face.id, face.id)
            self._real[who] = self._real[who] + np.frombuffer(face.look.embedding, "<f4")
        self._ideals: dict[Hashable, Doubles] = {}

    def portrait(self, person: str, number: int) -> Photo:
        [face] = self._portraits[number % len(self._portraits)].faces
        return Photo(person, (self._face(face, person, person),), is_reference=True)

    def photos(self, book: list[str]) -> Iterator[tuple[Photo, dict[str, str]]]:
        """Yield photos without end, each with who of the address book its faces are."""
        times = [photo.taken_at.replace(tzinfo=None) for photo in self._photos if photo.taken_at]
        period: timedelta = (max(times) - min(times)) * _LONGER_BY
        for repeat in count():
            arrivals = self._rng.exponential(np.arange(1, len(book) + 1))
            cast = dict(zip(self._roles, map(book.__getitem__, arrivals.argsort()), strict=False))
            for photo in self._photos:
                faces, known = [], {}
                for face in photo.faces:
                    who = self._who[face.id]
                    faces.append(self._face(face, str(repeat), cast.get(who, (who, repeat))))
                    if who in cast:
                        known[faces[-1].id] = cast[who]
                taken_at = photo.taken_at and photo.taken_at + repeat * period
                yield Photo(f"{repeat}/{photo.id}", tuple(faces), taken_at, photo.position), known

    def _face(self, real: Face, prefix: str, who: Hashable) -> Face:
        if who not in self._ideals:
            self._ideals[who] = _unit(self._rng.permutation(self._real[self._who[real.id]]))
        ideal, look = self._ideals[who], FaceDescriptor()
        look.CopyFrom(real.look)
        noise = _unit(self._rng.standard_normal(len(ideal)))
        vector = look.quality * ideal + (1 - look.quality**2) ** 0.5 * noise
        look.embedding = _unit(vector).astype("<f4").tobytes()
        return replace(real, id=f"{prefix}/{real.id}", look=look)


def _unit(vector: Doubles) -> Doubles:
    unit: Doubles = vector / (vector @ vector) ** 0.5
    return unit


def store(database: Database, library_id: str, album: Album) -> None:
    """Write an album into a library as if its photos had been added, but with no pictures."""
    photos = album.photos.by_id.values()
    faces = [(photo.id, face) for photo in photos for face in photo.faces]
    with database.write(library_id) as scope:
        library = scope.library
        models = ModelVersions(
            next((face.look.model for _, face in faces), library.recogniser),
            next((face.clothes.model for _, face in faces if face.clothes), library.clothes_model),
        )._asdict()
        scope.update_library(**models, photo_count=library.photo_count + len(photos))
        scope.insert(schema.photos, ({**_photo_row(p), "revision": scope.revision} for p in photos))
        scope.insert(schema.faces, ({**_face_row(f), **models, "photo_id": p} for p, f in faces))
        scope.insert(schema.descriptors, (_descriptor_row(face) for _, face in faces))
        for person in album.statements.people:
            details = address_book.checked_details(PersonMessage(name=person.replace("-", " ")))
            address_book.put(scope, person, details)
        labels = album.statements.labels
        said = [Statement(p, f.id, Kind.PERSON, labels[f.id]) for p, f in faces if f.id in labels]
        statements.amend(scope, add=said)


def _photo_row(photo: Photo) -> dict[str, object]:
    taken_at = photo.taken_at.isoformat() if photo.taken_at else ""
    return {
        "id": photo.id,
        "model": "",
        "sha256": "",
        "width": 1,
        "height": 1,
        "added_at": 0.0,
        "file_taken_at": taken_at,
        "file_position": photo.position,
        "wall_clock": records.wall_clock(taken_at),
        "is_reference": photo.is_reference,
        "faces_made": len(photo.faces),
    }


def _face_row(face: Face) -> dict[str, object]:
    sides = {side: getattr(face.box, side) for side in ("x", "y", "width", "height")}
    return {**sides, "id": face.id, "drawn": False, "erased": False, "state": FACE_STATE_UNNAMED}


def _descriptor_row(face: Face) -> dict[str, object]:
    return {
        "face_id": face.id,
        "detection": face.detection.SerializeToString(),
        "look": face.look.SerializeToString(),
        "clothes": face.clothes and face.clothes.SerializeToString(),
    }
