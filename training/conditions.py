"""Ways in which real libraries differ from composed albums, applied to a library with a truth."""

from collections import Counter
from collections.abc import Mapping
from copy import copy
from dataclasses import replace
from datetime import timedelta
from itertools import groupby

import numpy as np

from training.libraries import KnownLibrary
from whosin_server.inference.album import Face, Person, Photo


def mostly_strangers(library: KnownLibrary, share: float, seed: int = 0) -> KnownLibrary:
    """Keep one or more people at random, so that about `share` of the faces are strangers."""
    said = library.album.statements
    counts = Counter(truth.name for truth in library.truths.values())
    names = np.random.default_rng(seed).permutation(sorted(said.people)).tolist()
    known = np.cumsum([counts[name] for name in names]) / len(library.truths)
    kept = names[: np.abs(1 - known - share).argmin() + 1]
    return _labelled(library, {face: name for face, name in said.labels.items() if name in kept})


def one_reference(library: KnownLibrary) -> KnownLibrary:
    last = {name: face for face, name in library.album.statements.labels.items()}
    return _labelled(library, {face: name for name, face in last.items()})


def labelled_in_place(library: KnownLibrary, share: float, seed: int = 0) -> KnownLibrary:
    """Name people as a user does: on some of the album's own faces, clear or not."""
    rng = np.random.default_rng(seed)
    named = {face: truth.name for face, truth in library.truths.items() if truth.name}
    return _labelled(library, {face: name for face, name in named.items() if rng.random() < share})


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


def related(library: KnownLibrary, share: float, seed: int = 0) -> KnownLibrary:
    """Sort everyone into families of about three, whose looks have `share` of their variance in
    common."""
    rng = np.random.default_rng(seed)
    who = {face: truth.who for face, truth in library.truths.items()}
    who |= library.album.statements.labels
    regulars = sorted(name for name, count in Counter(who.values()).items() if count > 1)
    family_of = {name: rank // 3 for rank, name in enumerate(rng.permutation(regulars).tolist())}

    def resemble(face: Face) -> Face:
        family = family_of.get(who.get(face.id, ""))
        if family is None:
            return face
        return _blended(face, np.random.default_rng([seed, family]), share * face.look.quality**2)

    photos = library.album.photos.by_id.values()
    return library.with_photos(replace(p, faces=tuple(map(resemble, p.faces))) for p in photos)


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
    blend = np.sqrt(1 - share) * embedding + np.sqrt(share) * direction
    look = copy(face.look)
    look.embedding = (blend / np.linalg.norm(blend)).astype("<f4").tobytes()
    return replace(face, look=look)


def _labelled(library: KnownLibrary, labels: Mapping[str, str]) -> KnownLibrary:
    """Keep only these labels, and the people and reference photos that they need."""
    people = {name: Person(name) for name in labels.values()}
    library = library.with_photos(
        photo
        for photo in library.album.photos.by_id.values()
        if not photo.is_reference or photo.faces[0].id in labels
    )
    return library.with_statements(replace(library.album.statements, people=people, labels=labels))
