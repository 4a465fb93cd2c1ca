"""A made-up world for the real workers: sampled embeddings and woven clothes."""

import zlib
from datetime import datetime, timedelta

import numpy as np
import pytest

from training.libraries import local_workers
from whosin.v1.clothing_pb2 import DescribeClothesRequest
from whosin.v1.evidence_pb2 import MassFunction
from whosin.v1.photo_pb2 import Box, FaceCrop, TorsoCrop
from whosin.v1.recognition_pb2 import DescribeFacesRequest, FaceDescriptor
from whosin_server.common.arrays import to_pixels
from whosin_server.inference.album import Album, Face, Person, Photo, Photos, Statements
from whosin_server.inference.groups.members import group_faces
from whosin_server.inference.options import Options
from whosin_server.inference.people.constants import FITTED
from whosin_server.inference.ranker import Ranker

NOON = datetime(2024, 6, 1, 12)
CLEAR = 0.76
REAL_FACE = MassFunction(
    focal_sets=[{"hypotheses": [0], "complement": True, "mass": 0.9999}],
    singletons={"hypotheses": [0], "masses": [0.0001]},
)


def seeded(name):
    return np.random.default_rng(zlib.crc32(name.encode()))


def unit(vector):
    return vector / np.linalg.norm(vector)


class World:
    def __init__(self, workers):
        self.workers, self.ranker = workers, Ranker(workers)
        self.photos, self.labels = {}, {}
        self._rng = np.random.default_rng(0)
        crop = FaceCrop(pixels=to_pixels(np.full((160, 160, 3), 128, np.uint8)), source_height=99)
        described = workers.recognition.describe_faces(DescribeFacesRequest(crops=[crop]))
        [sample], self._gain = (
            described.descriptors,
            (FITTED.top * described.calibration.top) ** 0.5,
        )
        self._model, self._width = sample.model, len(sample.embedding) // 4

    def face(self, face_id, who, quality=CLEAR, outfit=None, **traits):
        """`who` may be "ann+bob", for someone who looks like both."""
        ideal = unit(sum(seeded(name).normal(size=self._width) for name in who.split("+")))
        noise = unit(self._rng.normal(size=self._width))
        signal = min(quality * self._gain, 0.98)
        embedding = unit(signal * ideal + np.sqrt(1 - signal**2) * noise).astype("<f4")
        look = FaceDescriptor(
            model=self._model, embedding=embedding.tobytes(), quality=quality, **traits
        )
        return Face(face_id, Box(), REAL_FACE, look, outfit and self._clothes(outfit))

    def photo(self, photo_id, *faces, minutes=0, **fields):
        taken_at = None if minutes is None else NOON + timedelta(minutes=minutes)
        self.photos[photo_id] = Photo(photo_id, faces, taken_at, **fields)

    def snap(self, face_id, who, quality=CLEAR, outfit=None, minutes=0, **traits):
        self.photo(face_id, self.face(face_id, who, quality, outfit, **traits), minutes=minutes)

    def enrol(self, *names):
        for name in names:
            self.photo(name, self.face(name, name), minutes=None, is_reference=True)
            self.labels[name] = name

    def party(self, names, photos, day=0):
        for number in range(photos):
            guests = self._rng.choice(names, 2, replace=False)
            faces = [
                self.face(f"{day}-{number}-{who}", who, self._rng.uniform(0.2, CLEAR), who)
                for who in guests
            ]
            self.photo(f"{day}-{number}", *faces, minutes=day * 1440 + number)

    def album(self, people=(), labels=(), **statements):
        labels = self.labels | dict(labels)
        book = {name: Person(name) for name in labels.values()} | {p.id: p for p in people}
        return Album(Photos(dict(self.photos)), Statements(book, labels, **statements))

    def rank(self, album=None, settled=None, **options):
        album, options = album or self.album(), Options(**options)
        settled = settled or self.ranker.settle(album, options)
        return self.ranker.rank(album, settled, album.photos.by_id, options)

    def groups(self, **said):
        album = self.album(**said)
        settled, index = self.ranker.settle(album), self.ranker.index_of(album.photos)
        found = group_faces(index, album.statements, settled, self.rank(album, settled)).values()
        return {frozenset(group) for group in found}

    def _clothes(self, outfit):
        colours = seeded(outfit).integers(20, 235, (2, 3))
        weave = colours[np.arange(64) // seeded(outfit).integers(3, 20) % 2][:, None]
        picture = (weave + self._rng.normal(0, 4, (64, 64, 3))).clip(0, 255).astype(np.uint8)
        torso = TorsoCrop(pixels=to_pixels(picture), mask=b"\xff" * 64 * 64)
        request = DescribeClothesRequest(torsos=[torso])
        return self.workers.clothing.describe_clothes(request).descriptors[0]


@pytest.fixture
def world(models):
    return World(local_workers(models))
