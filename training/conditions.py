"""Ways in which real libraries differ from composed albums, applied to a library with a truth."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from copy import copy
from dataclasses import replace
from datetime import timedelta
from itertools import groupby

import numpy as np

from training.libraries import KnownLibrary
from whosin_server.common.arrays import Doubles
from whosin_server.inference.album import Face, Person, Photo, Statements

_SHARED_TRAITS, _TRAITS_SIZE, _AGE_ERROR = 6, 0.38, 0.25
_FAMILY_LIKENESS = (0.3, 0.75)
"""The range of the cosine between a person's ideal look and their family's. Two relatives then
have 0.28 on average, as the parents and children of KinFaceW-I do."""


def mostly_strangers(library: KnownLibrary, share: float, seed: int = 0) -> KnownLibrary:
    """Keep one or more people at random, so that about `share` of the faces are strangers."""
    said = library.album.statements
    counts = Counter(truth.name for truth in library.truths.values())
    names = np.random.default_rng(seed).permutation(sorted(said.people)).tolist()
    known = np.cumsum([counts[name] for name in names]) / len(library.truths)
    kept = names[: np.abs(1 - known - share).argmin() + 1]
    return _labelled(library, {face: name for face, name in said.labels.items() if name in kept})


def beginning(library: KnownLibrary, count: int) -> KnownLibrary:
    """Keep the first `count` photos, as in a library that has just been started."""
    kept, photos = library.scored[:count], library.album.photos.by_id.values()
    library = library.with_photos(p for p in photos if p.is_reference or p.id in kept)
    return replace(library, scored=kept)


def undated(library: KnownLibrary) -> KnownLibrary:
    photos = library.album.photos.by_id.values()
    return library.with_photos(replace(p, taken_at=None, position=None) for p in photos)


def with_absent_people(
    library: KnownLibrary, portraits: Mapping[str, Face], count: int
) -> KnownLibrary:
    """Enrol `count` more people, who are in no photo."""
    present = {truth.who for truth in library.truths.values()}
    absent = {name: portraits[name] for name in sorted(portraits.keys() - present)[:count]}
    references = [Photo(face.id, (face,), is_reference=True) for face in absent.values()]
    library = library.with_photos([*library.album.photos.by_id.values(), *references])
    labels = {face.id: name for name, face in absent.items()}
    return _labelled(library, {**library.album.statements.labels, **labels})


def swapped_clothes(library: KnownLibrary, share: float = 1.0, seed: int = 0) -> KnownLibrary:
    """Deal out again the clothes of a share of the days, so that a match proves nothing there."""
    rng = np.random.default_rng(seed)
    photos = []
    for _, group in groupby(
        library.album.photos.by_id.values(), lambda p: p.taken_at and p.taken_at.date()
    ):
        day = list(group)
        outfits = [face.clothes for photo in day for face in photo.faces]
        order = rng.permutation(len(outfits)) if rng.random() < share else range(len(outfits))
        dealt = iter([outfits[index] for index in order])
        for photo in day:
            faces = tuple(replace(face, clothes=next(dealt)) for face in photo.faces)
            photos.append(replace(photo, faces=faces))
    return library.with_photos(photos)


def related(library: KnownLibrary, seed: int = 0, size: int = 5) -> KnownLibrary:
    """Sort everyone into families, whose looks are as alike as real parents' and children's."""
    rng, who = np.random.default_rng(seed), _who_is_who(library)
    photos, faces_of = library.album.photos.by_id.values(), defaultdict(list)
    for face in (face for photo in photos for face in photo.faces if who.get(face.id)):
        faces_of[who[face.id]].append(face)
    changed = {}
    for rank, person in enumerate(rng.permutation(sorted(faces_of)).tolist()):
        embeddings = np.array([np.frombuffer(f.look.embedding, "<f4") for f in faces_of[person]])
        own, share = _unit(embeddings.sum(axis=0)), rng.uniform(*_FAMILY_LIKENESS)
        family = _unit(np.random.default_rng([seed, rank // size]).normal(size=len(own)))
        shift = np.sqrt(1 - share**2) * own + share * family - own
        for face, embedding in zip(faces_of[person], embeddings, strict=True):
            signal = min(embedding @ own, 1.15 * face.look.quality)
            changed[face.id] = _with_embedding(face, embedding + signal * shift)
    return library.with_photos(
        replace(p, faces=tuple(changed.get(face.id, face) for face in p.faces)) for p in photos
    )


def unfamiliar(library: KnownLibrary, seed: int = 0) -> KnownLibrary:
    """Put back the errors that the recogniser's heads do not make on the people they were fitted
    on: those seem less alike than strangers do, and their ages are read too well."""
    rng, who = np.random.default_rng(seed), _who_is_who(library)
    number_of = {person: number for number, person in enumerate(sorted(set(who.values())))}
    traits = rng.normal(size=(len(number_of), _SHARED_TRAITS))

    def changed(face: Face) -> Face:
        embedding = np.frombuffer(face.look.embedding, "<f4").astype(np.float64)
        if face.id in who:
            axes = np.random.default_rng(seed).normal(size=(_SHARED_TRAITS, len(embedding)))
            embedding += (
                _TRAITS_SIZE * face.look.quality * _unit(traits[number_of[who[face.id]]] @ axes)
            )
        face = _with_embedding(face, embedding)
        face.look.age = max((face.look.age + 2) * rng.lognormal(0, _AGE_ERROR) - 2, 0)
        return face

    photos = library.album.photos.by_id.values()
    return library.with_photos(replace(p, faces=tuple(map(changed, p.faces))) for p in photos)


def with_passers_by(library: KnownLibrary, seed: int = 0) -> KnownLibrary:
    """Make half the people strangers who are seen in one to four photos."""
    rng, said = np.random.default_rng(seed), library.album.statements
    everyone = sorted({truth.who for truth in library.truths.values()})
    left = {who: int(rng.integers(1, 5)) for who in everyone if rng.random() < 0.5}
    dropped = set()
    for face_id, truth in library.truths.items():
        if truth.who in left:
            left[truth.who] -= 1
            dropped |= {face_id} if left[truth.who] < 0 else set()
    library = replace(library, truths={f: t for f, t in library.truths.items() if f not in dropped})
    library = library.with_photos(
        replace(p, faces=tuple(face for face in p.faces if face.id not in dropped))
        for p in library.album.photos.by_id.values()
    )
    return _labelled(
        library, {face: name for face, name in said.labels.items() if name not in left}
    )


def machine_tagged(
    library: KnownLibrary, share: float, wrong: float, seed: int = 0
) -> KnownLibrary:
    """Replace all labels by a machine's tags on a `share` of the named faces, some `wrong`."""
    rng, said = np.random.default_rng(seed), library.album.statements
    tags = {
        face: {str(rng.choice(sorted(said.people))) if rng.random() < wrong else name: 0.0}
        for face, truth in library.truths.items()
        if (name := library.name_of(truth)) and rng.random() < share
    }
    return _labelled(library, {}).with_statements(Statements(said.people, machine_tags=tags))


def with_bursts(library: KnownLibrary, share: float, seed: int = 0) -> KnownLibrary:
    """Take a share of the photos up to four times more, within seconds and changing a little."""
    rng = np.random.default_rng(seed)
    photos, truths = list(library.album.photos.by_id.values()), dict(library.truths)
    for photo in [p for p in photos if p.taken_at and rng.random() < share]:
        for shot in range(1, rng.integers(2, 6)):
            faces = {
                face.id: replace(
                    _blended(face, rng, rng.uniform(0.05, 0.3)), id=f"{face.id}/{shot}"
                )
                for face in photo.faces
            }
            truths |= {faces[first].id: truths[first] for first in faces if first in truths}
            taken_at = photo.taken_at and photo.taken_at + timedelta(seconds=2 * shot)
            again = tuple(faces.values())
            photos.append(replace(photo, id=f"{photo.id}/{shot}", faces=again, taken_at=taken_at))
    return replace(library.with_photos(photos), truths=truths)


def reviewed(library: KnownLibrary, count: int, wrong: float = 0.0, seed: int = 0) -> KnownLibrary:
    """Let a user name or ignore `count` faces in the earlier half, and score only the later.

    A share of them, `wrong`, is given a random person's name instead.
    """
    rng, said = np.random.default_rng(seed), library.album.statements
    half = len(library.scored) // 2
    photos = [library.album.photos.by_id[photo_id] for photo_id in library.scored[:half]]
    faces = [face.id for photo in photos for face in photo.faces if face.id in library.truths]
    names = {
        face: str(rng.choice(sorted(said.people)))
        if rng.random() < wrong
        else library.name_of(library.truths[face])
        for face in rng.permutation(faces)[:count].tolist()
    }
    labels = {**said.labels, **{face: name for face, name in names.items() if name}}
    said = replace(said, labels=labels, strangers=frozenset(names.keys() - labels.keys()))
    return replace(library.with_statements(said), scored=library.scored[half:])


def _blended(face: Face, rng: np.random.Generator, share: float) -> Face:
    """Replace a share of the variance of a face's embedding with a random direction."""
    embedding = np.frombuffer(face.look.embedding, "<f4")
    direction = rng.normal(size=len(embedding)) / np.sqrt(len(embedding))
    return _with_embedding(face, np.sqrt(1 - share) * embedding + np.sqrt(share) * direction)


def _who_is_who(library: KnownLibrary) -> dict[str, str]:
    who = {face: truth.who for face, truth in library.truths.items()}
    return {**who, **library.album.statements.labels}


def _with_embedding(face: Face, vector: Doubles) -> Face:
    look = copy(face.look)
    look.embedding = _unit(vector).astype("<f4").tobytes()
    return replace(face, look=look)


def _unit(vector: Doubles) -> Doubles:
    return np.asarray(vector / np.linalg.norm(vector))


def _labelled(library: KnownLibrary, labels: Mapping[str, str]) -> KnownLibrary:
    """Keep only these labels, and the people and reference photos that they need."""
    people = {name: Person(name) for name in labels.values()}
    library = library.with_photos(
        photo
        for photo in library.album.photos.by_id.values()
        if not photo.is_reference or photo.faces[0].id in labels
    )
    return library.with_statements(replace(library.album.statements, people=people, labels=labels))
