"""Turning a photo or a video into faces, by way of three workers."""

import io
from collections.abc import Sequence, Set
from dataclasses import dataclass, replace
from itertools import islice
from typing import IO

import numpy as np
import simplejpeg

from whosin.v1.clothing_pb2 import ClothesDescriptor, DescribeClothesRequest
from whosin.v1.detection_pb2 import (
    DetectedFace,
    DetectFacesRequest,
    DetectFacesResponse,
    DetectVideoFacesRequest,
)
from whosin.v1.photo_pb2 import Box, FaceCrop, TorsoCrop
from whosin.v1.recognition_pb2 import DescribeFacesRequest, FaceDescriptor
from whosin.videos import VideoRequests, is_video
from whosin_server.common import validation
from whosin_server.common.videos import refuse_boxes
from whosin_server.common.workers import Workers
from whosin_server.inference.album import Face
from whosin_server.library.analysis.outages import ClothingDownError, WatchedClothing
from whosin_server.library.analysis.slots import Slots
from whosin_server.library.analysis.versions import ModelVersions as ModelVersions
from whosin_server.library.analysis.versions import ServedVersions
from whosin_server.library.store import crop_encoding

PREVIEW_SIDE = 1280

_SAME_SHAPE_TOLERANCE = 0.02
_PROBE_SHAPE = (64, 64, 3)


@dataclass(frozen=True)
class FoundFace:
    detected: DetectedFace
    """Without its crops, which are packed."""
    look: FaceDescriptor
    clothes: ClothesDescriptor | None
    packed_face: bytes
    packed_torso: bytes | None

    def with_id(self, face_id: str) -> Face:
        return Face(face_id, self.detected.box, self.detected.evidence, self.look, self.clothes)


@dataclass(frozen=True)
class Analysis:
    width: int
    height: int
    taken_at: str
    position: tuple[float, float] | None
    faces: Sequence[FoundFace]
    known_faces: Sequence[int]
    """For each box that the caller marked, its index in `faces`."""
    undetected: Set[int]
    """Those of them that the detector did not find by itself."""
    preview: bytes
    detector: str
    model_versions: ModelVersions
    camera: str = ""
    duration: float = 0.0
    """Of a video, in seconds."""

    @property
    def model(self) -> str:
        return f"{self.detector}+{self.model_versions}"

    def has_shape(self, width: int, height: int) -> bool:
        return abs((width * self.height) / (height * self.width) - 1) < _SAME_SHAPE_TOLERANCE


class Analyser:
    def __init__(self, workers: Workers, parallelism: int) -> None:
        self._versions = ServedVersions()
        self.workers = replace(
            workers,
            recognition=self._versions.watching(workers.recognition),
            clothing=WatchedClothing(self._versions.watching(workers.clothing)),
        )
        """The rest of the library calls these, so that outages and new models are noticed."""
        # Decoded photos are large, so only as many are open as can be worked on.
        self.slots = Slots(parallelism)
        # A video keeps its slot for long, so one is left for photos.
        self._video_slots = Slots(max(parallelism - 1, 1))

    def analyse(
        self,
        image: bytes | IO[bytes],
        recogniser: str,
        *,
        known_boxes: Sequence[Box] = (),
        preview: bool = False,
        background: bool = False,
    ) -> Analysis:
        """`image` is the bytes of a photo or a video, or else a video's open file."""
        side, detection = PREVIEW_SIDE if preview else 0, self.workers.detection
        if isinstance(image, bytes) and not is_video(image):
            request = DetectFacesRequest(image=image, known_boxes=known_boxes, preview_size=side)
            with self.slots.taken(background=background):
                return self._describe(detection.detect_faces(request), recogniser)
        refuse_boxes(known_boxes)
        file = io.BytesIO(image) if isinstance(image, bytes) else image
        requests = VideoRequests(file, DetectVideoFacesRequest(), preview_size=side)
        with (
            self._video_slots.taken(background=background),
            self.slots.taken(background=background),
        ):
            return self._describe(detection.detect_video_faces(requests), recogniser)

    def _describe(self, found: DetectFacesResponse, recogniser: str) -> Analysis:
        packed = [crop_encoding.pack(face.crop) for face in found.faces]
        torsos = [crop_encoding.pack(f.torso) if f.HasField("torso") else None for f in found.faces]
        outfits, clothes_model = self.describe_clothes(torsos)
        crops = [crop for face in found.faces for crop in (face.crop, *face.other_crops)]
        described, face_model = self.describe_faces(crops, recogniser)
        each = iter(described)
        looks = [_pooled(*islice(each, 1 + len(face.other_crops))) for face in found.faces]
        for face in found.faces:
            face.ClearField("crop")
            face.ClearField("other_crops")
            face.ClearField("torso")
        faces = list(map(FoundFace, found.faces, looks, outfits, packed, torsos))
        return Analysis(
            width=found.width,
            height=found.height,
            taken_at=found.taken_at,
            position=validation.position(found.position),
            faces=faces,
            known_faces=list(found.known_faces),
            undetected={i for i, face in enumerate(found.faces) if face.only_known},
            preview=found.preview,
            camera=found.camera,
            duration=found.duration,
            detector=found.model,
            model_versions=self._versions.note(
                recogniser, ModelVersions(face_model, clothes_model)
            ),
        )

    def probe(self) -> None:
        """Raise unless the workers can analyse a harmless picture."""
        self.analyse(simplejpeg.encode_jpeg(np.zeros(_PROBE_SHAPE, np.uint8)), "")

    def describe_faces(
        self, faces: Sequence[FaceCrop], recogniser: str
    ) -> tuple[Sequence[FaceDescriptor], str]:
        """Also name the model, which is the default one if `recogniser` is not on offer."""
        request = DescribeFacesRequest(crops=faces, model=recogniser)
        response = self.workers.recognition.describe_faces(request)
        return response.descriptors, response.model

    def describe_clothes(
        self, packed_torsos: Sequence[bytes | None]
    ) -> tuple[list[ClothesDescriptor | None], str]:
        """Work from the stored form, so that a descriptor filled in later comes out the same."""
        torsos = [crop_encoding.unpack(packed, TorsoCrop) for packed in packed_torsos if packed]
        try:
            response = self.workers.clothing.describe_clothes(DescribeClothesRequest(torsos=torsos))
        except ClothingDownError:
            return [None] * len(packed_torsos), ""
        outfits = iter(response.descriptors)
        return [next(outfits) if packed else None for packed in packed_torsos], response.model

    def model_versions(self, recogniser: str) -> ModelVersions:
        """Ask which models would now describe a library that uses `recogniser`."""
        served = ModelVersions(self.describe_faces([], recogniser)[1], self.describe_clothes([])[1])
        return self._versions.note(recogniser, served)

    def is_known_to_serve(self, model_versions: ModelVersions) -> bool:
        """Say, without a call, whether the workers last answered with these models."""
        return model_versions in self._versions


def _pooled(best: FaceDescriptor, *others: FaceDescriptor) -> FaceDescriptor:
    """Average a person's best frames, which evens out a blink or a blur."""
    if others:
        total = sum(look.quality * np.frombuffer(look.embedding, "<f4") for look in (best, *others))
        if length := np.linalg.norm(total):
            best.embedding = np.asarray(total / length, "<f4").tobytes()
    return best
