"""Where the CPU time of analysing a photo goes, and how much of it no search could save."""

import runpy
import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.speed import albums
from benchmarks.speed.bench import Bench, Table, Target
from whosin.v1.clothing_pb2 import DescribeClothesRequest
from whosin.v1.detection_pb2 import DetectFacesRequest
from whosin.v1.recognition_pb2 import DescribeFacesRequest
from whosin_server.clothing.servicer import ClothingServicer
from whosin_server.detection.detector import probability_of
from whosin_server.detection.photo import decode
from whosin_server.detection.pyramid import Pyramid
from whosin_server.detection.scans import Scanner
from whosin_server.detection.search import OVERVIEW_PIXELS
from whosin_server.detection.servicer import DetectionServicer
from whosin_server.models import SFACE, ModelStore
from whosin_server.models.alignment import ALIGNED_SIDE
from whosin_server.models.scout import Scout
from whosin_server.recognition.manifest import SHIPPED, read_manifest
from whosin_server.recognition.network import sface_tuning
from whosin_server.recognition.servicer import RecognitionServicer

_T = TypeVar("_T")
_SAMPLE = 50
_SURE = 0.9


class _Costs(NamedTuple):
    """In CPU milliseconds, but for the first."""

    faces: float
    decoding: float
    overview: float
    search: float
    """It includes cutting the crops, and any second decoding for small faces."""
    recognition: float
    clothing: float
    floor: float
    """Decoding, the overview, and one run of SFace for each sure face."""
    peer: float


class _Meter:
    def __init__(self, bench: Bench) -> None:
        models = ModelStore(bench.models)
        self._detection, self._recognition = DetectionServicer(models), RecognitionServicer(models)
        self._clothing, self._scout = ClothingServicer(), Scout(models)
        self._sface = models.session(SFACE, sface_tuning(read_manifest(SHIPPED).network.peaks))
        peer = runpy.run_path(str(bench.peer))
        if not peer["FLOAT_SFACE"].exists():
            peer["to_float"](bench.models / SFACE.name, peer["FLOAT_SFACE"])
        self._peer = partial(peer["analyse"], bench.models)

    def costs(self, path: Path, jpeg: Path) -> _Costs:
        """The peer is given `jpeg`, which shows the same photo."""
        image = path.read_bytes()
        photo, decoding = _timed(decode, image, draft=True)
        pyramid = Pyramid(photo.picture, photo.read_whole)
        scanner = Scanner(self._scout, pyramid)
        _, overview = _timed(scanner.whole, pyramid.reduction_to(OVERVIEW_PIXELS))
        found, detecting = _timed(self._detection.detect_faces, DetectFacesRequest(image=image))
        crops = DescribeFacesRequest(crops=[face.crop for face in found.faces])
        _, recognition = _timed(self._recognition.describe_faces, crops)
        blank = {"data": np.zeros((1, 3, ALIGNED_SIDE, ALIGNED_SIDE), np.float32)}
        sure = (face for face in found.faces if probability_of(face) > _SURE)
        floor = decoding + overview + sum(_timed(self._sface.run, None, blank)[1] for _ in sure)
        torsos = [face.torso for face in found.faces if face.HasField("torso")]
        _, clothing = _timed(self._clothing.describe_clothes, DescribeClothesRequest(torsos=torsos))
        search, (_, peer) = detecting - decoding - overview, _timed(self._peer, jpeg)
        return _Costs(
            len(found.faces), decoding, overview, search, recognition, clothing, floor, peer
        )


def stages(bench: Bench) -> Iterator[Table | Target]:
    meter, rows = _Meter(bench), []
    roll = albums.mixed_roll(bench)
    for album in (bench.artemis, albums.twelve_megapixels(bench), albums.nobody(bench), roll):
        copies = albums.as_jpeg(bench, album) if album == roll else album
        photos = [(it, copies / "photos" / f"{it.stem}.jpg") for it in albums.photos_of(album)]
        with threadpool_limits(1):
            meter.costs(*photos[0])  # which loads the networks
            sample = [meter.costs(*pair) for pair in photos[:: len(photos) // _SAMPLE]]
        means = _Costs(*np.mean(sample, axis=0))
        rows.append([album.name, *(f"{mean:.1f}" for mean in means)])
        if album != roll:  # where the peer is spared the HEIC files
            detail = f"{means.floor:.0f} CPU ms a photo against {means.peer:.0f}"
            yield Target(f"The floor over the peer, {album.name}", detail, means.peer / means.floor)
    yield Table(("CPU ms a photo", *(name.title() for name in _Costs._fields)), rows)


def _timed(call: Callable[..., _T], *arguments: object, **options: object) -> tuple[_T, float]:
    started = time.process_time()
    return call(*arguments, **options), 1000 * (time.process_time() - started)
