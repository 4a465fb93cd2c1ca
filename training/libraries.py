"""Albums with a truth file, analysed once and held as libraries to rank in many ways."""

import hashlib
import io
import pickle
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache
from pathlib import Path
from tempfile import NamedTemporaryFile

import numpy as np
from PIL import ExifTags, Image

from training.albums import Truth, detector, heads_of, matched, read_truth
from whosin.v1.clothing_pb2 import DescribeClothesRequest, DescribeClothesResponse
from whosin.v1.detection_pb2 import DetectFacesRequest, DetectFacesResponse
from whosin.v1.ranking_pb2 import Ranking
from whosin.v1.recognition_pb2 import DescribeFacesRequest, DescribeFacesResponse
from whosin_server.clothing.servicer import ClothingServicer
from whosin_server.common.workers import Workers
from whosin_server.fusion.servicer import FusionServicer
from whosin_server.inference.album import Album, Face, Person, Photo, Photos, Statements
from whosin_server.models import ModelStore
from whosin_server.recognition.servicer import RecognitionServicer

_START_OF_SCAN = b"\xff\xda"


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

    def log_loss(self, rankings: Mapping[str, Ranking]) -> float:
        """A few hopeless faces must not decide a fit, so every answer has some small chance."""
        chances = [
            sum(c.probability for c in ranking.candidates if c.person_id == self.name_of(truth))
            for face_id, ranking in rankings.items()
            if (truth := self.truths.get(face_id))
        ]
        return float(-np.log(np.add(chances, 1e-3)).mean())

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
    photos: dict[str, Photo] = {}
    truths: dict[str, Truth] = {}
    listed, missed, labels = read_truth(folder), {}, {}
    for path in sorted(folder.glob("photos/*.jpg")):
        found, photos[path.name] = _analyse(path, path.name, work, models)
        match = matched(path, found, listed[path.name])
        pairs = zip(photos[path.name].faces, match.truths, strict=True)
        truths |= {face.id: truth for face, truth in pairs if truth}
        missed[path.name] = match.missed
    for path in sorted(folder.glob("people/*/*.jpg")):
        if (portrait := load_portrait(path, work, models)).faces:
            photos[portrait.id], labels[portrait.faces[0].id] = portrait, path.parent.name
    statements = Statements({name: Person(name) for name in labels.values()}, labels)
    return KnownLibrary(Album(Photos(photos), statements), truths, missed, list(missed))


def load_portrait(path: Path, work: Path, models: Path) -> Photo:
    """Return a reference photo with its largest face, if it has one."""
    _, photo = _analyse(path, f"{path.parent.name}/{path.name}", work, models)
    faces = sorted(photo.faces, key=lambda face: face.box.height)[-1:]
    return replace(photo, faces=tuple(faces), is_reference=True)


def load_bystanders(shared: Path, work: Path, models: Path, split: str) -> dict[str, Face]:
    """Return one portrait of each person in a split of the heads that albums are composed from."""
    return {
        first.parent.name: face
        for first, *_ in heads_of(shared, split)
        for face in load_portrait(first, work, models).faces
    }


def _analyse(
    path: Path, photo_id: str, work: Path, models: Path
) -> tuple[DetectFacesResponse, Photo]:
    """Albums of real faces show the same pictures at other dates, so each is analysed once."""
    image = path.read_bytes()
    pixels = image[image.rindex(_START_OF_SCAN) :]
    saved = work / "descriptors" / _versions(models) / hashlib.sha256(pixels).hexdigest()
    if not saved.exists():
        saved.parent.mkdir(parents=True, exist_ok=True)
        with NamedTemporaryFile(dir=saved.parent, delete=False) as draft:
            pickle.dump([it.SerializeToString() for it in _describe(image, models)], draft)
        Path(draft.name).rename(saved)
    kinds = DetectFacesResponse(), DescribeFacesResponse(), DescribeClothesResponse()
    for message, packed in zip(kinds, pickle.loads(saved.read_bytes()), strict=True):
        message.ParseFromString(packed)
    found, looks, clothes = kinds
    outfits = iter(clothes.descriptors)
    faces = tuple(
        Face(
            f"{photo_id}#{n}",
            it.box,
            it.evidence,
            look,
            next(outfits) if it.HasField("torso") else None,
        )
        for n, (it, look) in enumerate(zip(found.faces, looks.descriptors, strict=True))
    )
    with Image.open(path) as picture:
        when = picture.getexif().get_ifd(ExifTags.IFD.Exif).get(ExifTags.Base.DateTimeOriginal)
    taken_at = datetime.strptime(when, "%Y:%m:%d %H:%M:%S") if when else None
    where = found.position
    position = (where.latitude, where.longitude) if found.HasField("position") else None
    return found, Photo(photo_id, faces, taken_at, position)


def _describe(
    image: bytes, models: Path
) -> tuple[DetectFacesResponse, DescribeFacesResponse, DescribeClothesResponse]:
    workers = local_workers(models)
    found = workers.detection.detect_faces(DetectFacesRequest(image=image))
    crops = DescribeFacesRequest(crops=[face.crop for face in found.faces])
    torsos = DescribeClothesRequest(torsos=[it.torso for it in found.faces if it.HasField("torso")])
    for face in found.faces:
        face.ClearField("crop")
        if face.HasField("torso"):
            face.torso.Clear()
    return (
        found,
        workers.recognition.describe_faces(crops),
        workers.clothing.describe_clothes(torsos),
    )


@cache
def _versions(models: Path) -> str:
    blank = io.BytesIO()
    Image.new("RGB", (64, 64)).save(blank, "JPEG")
    return "+".join(it.model for it in _describe(blank.getvalue(), models))
