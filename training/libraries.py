"""Albums with a truth file, analysed once and held as libraries to rank in many ways."""

import fcntl
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache
from pathlib import Path

from google.protobuf.message import Message

from training.albums import Truth, detect_album, detect_files, detector, largest
from whosin.v1.clothing_pb2 import DescribeClothesRequest, DescribeClothesResponse
from whosin.v1.detection_pb2 import DetectedFace
from whosin.v1.recognition_pb2 import DescribeFacesRequest, DescribeFacesResponse
from whosin_server.clothing.servicer import ClothingServicer
from whosin_server.common.workers import Workers
from whosin_server.fusion.servicer import FusionServicer
from whosin_server.inference.album import Album, Face, Person, Photo, Photos, Statements
from whosin_server.models import ModelStore
from whosin_server.recognition.servicer import RecognitionServicer


@dataclass(frozen=True)
class KnownLibrary:
    """People's ids are their names, and photos' ids their file names."""

    album: Album
    truths: Mapping[str, Truth]
    """By face id, for the faces that the truth file lists."""
    missed: Mapping[str, Sequence[Truth]]
    """By photo id, the listed faces that were not detected."""
    scored: Sequence[str]
    """The ids of the photos to score, in the order of their names."""

    def name_of(self, truth: Truth) -> str:
        """Return the right answer, which is empty unless the person is in the address book."""
        return truth.name if truth.name in self.album.statements.people else ""

    def with_statements(self, statements: Statements) -> "KnownLibrary":
        return replace(self, album=replace(self.album, statements=statements))

    def with_photos(self, photos: Iterable[Photo]) -> "KnownLibrary":
        by_id = {photo.id: photo for photo in photos}
        return replace(self, album=replace(self.album, photos=Photos(by_id)))


@cache
def local_workers(models: Path) -> Workers:
    recognition = RecognitionServicer(ModelStore(models))
    return Workers(detector(models), recognition, ClothingServicer(), FusionServicer())


def load_library(folder: Path, work: Path, models: Path) -> KnownLibrary:
    """Analyse an album, or read what `work` holds from the same versions of the models."""
    detected = detect_album(folder, work, models)
    found = {
        f"{photo.path.name}#{index}": face
        for photo in detected.photos
        for index, face in enumerate(photo.found.faces)
    }
    labels = {f"reference-{index}": name for index, (name, _) in enumerate(detected.references)}
    found |= dict(zip(labels, (face for _, face in detected.references), strict=True))
    saved = work / "descriptors" / detected.photos[0].found.model / folder.name
    faces = _describe(found, local_workers(models), saved)

    photos = {face_id: Photo(face_id, (faces[face_id],), is_reference=True) for face_id in labels}
    truths: dict[str, Truth] = {}
    for photo in detected.photos:
        name, response, position = photo.path.name, photo.found, photo.found.position
        own = tuple(faces[f"{name}#{index}"] for index in range(len(response.faces)))
        photos[name] = Photo(
            name,
            own,
            datetime.fromisoformat(response.taken_at) if response.taken_at else None,
            (position.latitude, position.longitude) if response.HasField("position") else None,
        )
        truths |= {face.id: truth for face, truth in zip(own, photo.truths, strict=True) if truth}
    statements = Statements({name: Person(name) for name in labels.values()}, labels)
    missed = {photo.path.name: photo.missed for photo in detected.photos}
    return KnownLibrary(Album(Photos(photos), statements), truths, missed, list(missed))


def load_bystanders(shared: Path, work: Path, models: Path, split: str) -> dict[str, Face]:
    """Return one portrait of each person in a split of the heads that albums are composed from."""
    people = sorted(path for path in (shared / "data" / "heads-lfw").iterdir() if path.is_dir())
    paths = [min(person.glob("*.jpg")) for person in people[split == "fit" :: 2]]
    name = f"{split}-portraits"
    responses = detect_files(paths, name, work, models)
    found = {path.parent.name: largest(each) for path, each in responses.items() if each.faces}
    saved = work / "descriptors" / responses[paths[0]].model / name
    return _describe(found, local_workers(models), saved)


def _describe(found: Mapping[str, DetectedFace], workers: Workers, saved: Path) -> dict[str, Face]:
    recognition, clothing = workers.recognition, workers.clothing
    dressed = {face_id: face.torso for face_id, face in found.items() if face.HasField("torso")}
    looks = DescribeFacesResponse.FromString(
        _kept(
            saved / recognition.describe_faces(DescribeFacesRequest()).model,
            lambda: recognition.describe_faces(
                DescribeFacesRequest(crops=[face.crop for face in found.values()])
            ),
        )
    )
    clothes = DescribeClothesResponse.FromString(
        _kept(
            saved / clothing.describe_clothes(DescribeClothesRequest()).model,
            lambda: clothing.describe_clothes(DescribeClothesRequest(torsos=dressed.values())),
        )
    )
    outfits = dict(zip(dressed, clothes.descriptors, strict=True))
    # Copies, since a part of a message keeps all of it in memory, crops included.
    return {
        face_id: Face(face_id, copy(face.box), copy(face.evidence), look, outfits.get(face_id))
        for (face_id, face), look in zip(found.items(), looks.descriptors, strict=True)
    }


def _kept(path: Path, compute: Callable[[], Message]) -> bytes:
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("a+b") as stream:
        fcntl.flock(stream, fcntl.LOCK_EX)
        stream.seek(0)
        if not (content := stream.read()):
            stream.write(content := compute().SerializeToString())
    return content
