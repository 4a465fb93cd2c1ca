"""Where the CPU time of analysing a photo goes."""

import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.speed import albums
from benchmarks.speed.bench import Bench, Table
from whosin.v1.clothing_pb2 import DescribeClothesRequest
from whosin.v1.detection_pb2 import DetectFacesRequest
from whosin.v1.recognition_pb2 import DescribeFacesRequest
from whosin_server.clothing.servicer import ClothingServicer
from whosin_server.detection.photo import decode
from whosin_server.detection.servicer import DetectionServicer
from whosin_server.models import ModelStore
from whosin_server.recognition.servicer import RecognitionServicer

_SAMPLE = 50


def stages(bench: Bench) -> Iterator[Table]:
    """The search includes cutting the crops, and any second decoding for small faces."""
    models = ModelStore(bench.models)
    detection, recognition = DetectionServicer(models), RecognitionServicer(models)
    clothing = ClothingServicer()

    def costs(path: Path) -> list[float]:
        image, clock = path.read_bytes(), [time.process_time()]
        decode(image, draft=True)
        clock.append(time.process_time())
        faces = detection.detect_faces(DetectFacesRequest(image=image)).faces
        clock.append(time.process_time())
        recognition.describe_faces(DescribeFacesRequest(crops=[face.crop for face in faces]))
        clock.append(time.process_time())
        torsos = [face.torso for face in faces if face.HasField("torso")]
        clothing.describe_clothes(DescribeClothesRequest(torsos=torsos))
        decoding, detecting, *describing = 1000 * np.diff([*clock, time.process_time()])
        return [len(faces), decoding, detecting - decoding, *describing]

    rows = []
    made = (albums.twelve_megapixels, albums.nobody, albums.mixed_roll)
    for album in (bench.artemis, *(make(bench) for make in made)):
        paths = albums.photos_of(album)
        costs(paths[0])  # which loads the networks
        means = np.mean([costs(path) for path in paths[:: len(paths) // _SAMPLE]], axis=0)
        rows.append([album.name, *(f"{mean:.1f}" for mean in means)])
    heading = "CPU ms a photo", "Faces", "Decoding", "Search", "Recognition", "Clothing"
    yield Table(heading, rows)
