"""Turning a photo's bytes into faces, by way of three workers."""

import hashlib
import threading
from collections.abc import Sequence
from dataclasses import dataclass

from whosin.v1.clothing_pb2 import ClothesDescriptor, DescribeClothesRequest
from whosin.v1.detection_pb2 import DetectedFace, DetectFacesRequest
from whosin.v1.photo_pb2 import Box, FaceCrop, TorsoCrop
from whosin.v1.recognition_pb2 import DescribeFacesRequest, FaceDescriptor
from whosin_server.library import checks
from whosin_server.library.album import Face
from whosin_server.library.storage import crops
from whosin_server.workers import Workers

PREVIEW_SIDE = 1280

Description = tuple[FaceDescriptor, ClothesDescriptor | None]


@dataclass(frozen=True)
class FoundFace:
    detected: DetectedFace
    look: FaceDescriptor
    clothes: ClothesDescriptor | None
    packed_face: bytes
    packed_torso: bytes | None

    def with_id(self, face_id: str) -> Face:
        return Face(face_id, self.detected.box, self.detected.evidence, self.look, self.clothes)


@dataclass(frozen=True)
class Analysis:
    sha256: str
    width: int
    height: int
    taken_at: str
    position: tuple[float, float] | None
    faces: Sequence[FoundFace]
    known_faces: Sequence[int]
    """For each box that the caller marked, its index in `faces`."""
    preview: bytes
    detector: str
    describers: str

    @property
    def model(self) -> str:
        return f"{self.detector}+{self.describers}"


class Analyser:
    def __init__(self, workers: Workers, parallelism: int) -> None:
        self._workers = workers
        # Decoded photos are large, so only as many are open as can be worked on.
        self._slots = threading.BoundedSemaphore(parallelism)

    def analyse(
        self, image: bytes, *, known_boxes: Sequence[Box] = (), preview: bool = False
    ) -> Analysis:
        request = DetectFacesRequest(
            image=image, known_boxes=known_boxes, preview_size=PREVIEW_SIDE if preview else 0
        )
        with self._slots:
            found = self._workers.detection.detect_faces(request)
            torsos = [face.torso if face.HasField("torso") else None for face in found.faces]
            descriptions, describers = self.describe([face.crop for face in found.faces], torsos)
            faces = [
                FoundFace(face, *description, crops.pack(face.crop), torso and crops.pack(torso))
                for face, torso, description in zip(found.faces, torsos, descriptions, strict=True)
            ]
        return Analysis(
            sha256=hashlib.sha256(image).hexdigest(),
            width=found.width,
            height=found.height,
            taken_at=found.taken_at,
            position=checks.position(found.position),
            faces=faces,
            known_faces=found.known_faces,
            preview=found.preview,
            detector=found.model,
            describers=describers,
        )

    def describe(
        self, faces: Sequence[FaceCrop], torsos: Sequence[TorsoCrop | None]
    ) -> tuple[list[Description], str]:
        """Describe each face and its torso, and name the models that did it."""
        looks = self._workers.recognition.describe_faces(DescribeFacesRequest(crops=faces))
        visible = [torso for torso in torsos if torso is not None]
        clothes = self._workers.clothing.describe_clothes(DescribeClothesRequest(torsos=visible))
        outfits = iter(clothes.descriptors)
        descriptions = [
            (look, None if torso is None else next(outfits))
            for look, torso in zip(looks.descriptors, torsos, strict=True)
        ]
        return descriptions, f"{looks.model}+{clothes.model}"

    def describers(self) -> str:
        """Name the models that describe faces and clothes now."""
        return self.describe([], [])[1]
