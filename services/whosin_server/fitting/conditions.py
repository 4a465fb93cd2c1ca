"""Ways in which real libraries differ from composed albums, applied to a library with a truth."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from itertools import groupby

import numpy as np

from whosin_server.fitting.libraries import KnownLibrary
from whosin_server.library.album import Face, Person, Photo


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


def _labelled(library: KnownLibrary, labels: Mapping[str, str]) -> KnownLibrary:
    """Keep only these labels, and the people and reference photos that they need."""
    people = {name: Person(name) for name in labels.values()}
    library = library.with_photos(
        photo
        for photo in library.album.photos.by_id.values()
        if not photo.is_reference or photo.faces[0].id in labels
    )
    return library.with_statements(replace(library.album.statements, people=people, labels=labels))
