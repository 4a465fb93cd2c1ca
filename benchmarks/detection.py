"""Which faces detection misses, and what it costs."""

import argparse
import time
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import cv2
import numpy as np

from training.albums import DetectedAlbum, compose, detect_album, detector
from whosin import scaled_down
from whosin.v1.detection_pb2 import DetectFacesRequest, DetectFacesResponse
from whosin_server.common.arrays import Bools, Bytes, Doubles
from whosin_server.detection.photo import decode
from whosin_server.models import YUNET

Detect = Callable[[bytes], DetectFacesResponse]

SEEDS = range(2)
TWELVE_MP = (4000, 3000)
HEAD_SIDE, FACE_HEIGHT = 176, 112
SMALL_FACE = 30
GROUPS = ((1, 20), (5, 4), (200, 1))
"""How many small faces are in a photo, and how many such photos are made."""
SCALED_FACES, SCALED_SIDES = (30, 45, 70), (TWELVE_MP[0], 2560, 2048, 1280)
PLAIN_SIDE = 640


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shared", type=Path, default=Path("../shared"))
    parser.add_argument("--work", type=Path, default=Path(".cache"))
    parser.add_argument("--models", type=Path, default=Path(".cache/models"))
    arguments = parser.parse_args()
    shared, work, models = arguments.shared, arguments.work, arguments.models
    data, detect = shared / "data", partial(detect_with, models)

    for scenario in ("varied", "poses"):
        albums = (compose(shared, work, scenario, seed, "report") for seed in SEEDS)
        report_album(scenario, [detect_album(album, work, models) for album in albums], detect)
    report_album("artemis", [detect_album(data / "artemis", work, models)], detect)
    nature = sorted(data.glob("formats/immich/albums/nature/*.jpg"))
    found = sum(len(detect(path.read_bytes()).faces) for path in nature)
    print(f"{len(nature)} nature photos: {found} faces")
    report_small_faces(data, nature, detect)
    report_scaling(data, nature, detect)
    report_speed(sorted(data.glob("artemis/photos/*.jpg")), models)
    report_memory(data / "artemis" / "photos" / "000.jpg", models)


def detect_with(models: Path, image: bytes) -> DetectFacesResponse:
    return detector(models).detect_faces(DetectFacesRequest(image=image))


def report_album(name: str, albums: list[DetectedAlbum], detect: Detect) -> None:
    photos = [photo for album in albums for photo in album.photos]
    missed = Counter(truth.kind for photo in photos for truth in photo.missed)
    listed = missed.total() + sum(bool(truth) for photo in photos for truth in photo.truths)
    others = sum(not truth for photo in photos for truth in photo.truths)
    print(f"{name}: {missed.total()} of {listed} missed {dict(missed)}; {others} others reported")

    found: list[bool] = []
    for index, photo in enumerate(photos[::4]):
        quarters = 1 + index % 3
        truths = [truth for truth in (*photo.truths, *photo.missed) if truth]
        centres = np.array([complex(truth.x, truth.y) for truth in truths])
        turned = (centres - (0.5 + 0.5j)) / 1j**quarters + (0.5 + 0.5j)
        response = detect(to_jpeg(np.rot90(read(photo.path), quarters)))
        reaches = np.array([0.4 * truth.size for truth in truths])
        found.extend(are_found(response, np.stack([turned.real, turned.imag], axis=1), reaches))
    print(f"  turned, with no tag: {len(found) - sum(found)} of {len(found)} missed")


def are_found(response: DetectFacesResponse, centres: Doubles, reach: Doubles | float) -> Bools:
    boxes = [face.box for face in response.faces]
    found = np.reshape([(box.x + box.width / 2, box.y + box.height / 2) for box in boxes], (-1, 2))
    distances = np.abs(centres[:, None] - found).max(axis=2)
    return np.asarray(distances.min(axis=1, initial=np.inf) < reach)


def report_small_faces(data: Path, nature: list[Path], detect: Detect) -> None:
    """Paste real heads on 12 MP backgrounds, beside one that is 800 pixels high."""
    heads = heads_in(data)
    plain = [np.full((1, 1, 3), (110, 130, 150), np.uint8)]
    scenes = [read(path) for path in nature]
    rng = np.random.default_rng(0)
    for name, backgrounds in (("plain", plain), ("nature", scenes), ("nature in grey", scenes)):
        for count, photos in GROUPS:
            found: list[bool] = []
            for index in range(photos):
                background = backgrounds[index % len(backgrounds)]
                picture, centres = group_photo(background, heads, count, rng)
                if "grey" in name:
                    picture = np.asarray(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), np.uint8)
                reach = 0.4 * SMALL_FACE / TWELVE_MP[1]
                found.extend(are_found(detect(to_jpeg(picture)), centres / TWELVE_MP, reach))
            print(f"{count} of {SMALL_FACE} px on {name}: {sum(found)} of {len(found)} found")


def report_scaling(data: Path, nature: list[Path], detect: Detect) -> None:
    """Send 12 MP photos as `scaled_down` makes them, with three faces of one height in each."""
    heads, rng = heads_in(data), np.random.default_rng(0)
    for height in SCALED_FACES:
        found, sent = Counter[int](), Counter[int]()
        for background in map(read, nature):
            picture, centres = group_photo(background, heads, 3, rng, height)
            original, reach = to_jpeg(picture), 0.4 * height / TWELVE_MP[1]
            for side in SCALED_SIDES:
                sent[side] += len(image := scaled_down(original, side))
                found[side] += int(are_found(detect(image), centres / TWELVE_MP, reach).sum())
        for side in SCALED_SIDES:
            share = f"{sent[side] / sent[TWELVE_MP[0]]:.0%} of the bytes"
            print(f"{height} px, sent at {side}: {found[side]} of {3 * len(nature)} found, {share}")


def heads_in(data: Path) -> Iterator[Bytes]:
    people = sorted(path for path in (data / "heads-lfw").iterdir() if path.is_dir())[::2]
    return (read(min(person.glob("*.jpg"))) for person in people * 10)


def group_photo(
    background: Bytes,
    heads: Iterator[Bytes],
    count: int,
    rng: np.random.Generator,
    small: int = SMALL_FACE,
) -> tuple[Bytes, Doubles]:
    picture = np.asarray(cv2.resize(background, TWELVE_MP, interpolation=cv2.INTER_CUBIC), np.uint8)
    seats = np.mgrid[1500:3900:120, 100:2900:120].reshape(2, -1).T
    centres = rng.choice(seats, count, replace=False) + rng.integers(0, 32, (count, 2))
    for (x, y), height in [((700, 1500), 800), *((centre, small) for centre in centres)]:
        half = round(height * HEAD_SIDE / FACE_HEIGHT / 2)
        head = cv2.resize(next(heads), (2 * half, 2 * half), interpolation=cv2.INTER_AREA)
        picture[y - half : y + half, x - half : x + half] = head
    return picture, centres.astype(np.float64)


def report_speed(paths: list[Path], models: Path) -> None:
    """Time a whole call against OpenCV's decoding and one pass of the same network."""
    plain = cv2.FaceDetectorYN.create(str(models / YUNET.name), "", (PLAIN_SIDE, PLAIN_SIDE), 0.7)

    def one_pass(image: bytes) -> None:
        picture = np.asarray(cv2.imdecode(np.frombuffer(image, np.uint8), cv2.IMREAD_COLOR))
        scale = PLAIN_SIDE / max(picture.shape)
        small = cv2.resize(picture, None, fx=scale, fy=scale)
        plain.setInputSize(small.shape[1::-1])
        plain.detect(small)

    rng = np.random.default_rng(0)
    sets = {
        "artemis": [path.read_bytes() for path in paths],
        "12 MP": [to_jpeg(enlarged(read(path), rng)) for path in paths[::6]],
    }
    for name, images in sets.items():
        times = [(timed(detect_with, models, image), timed(one_pass, image)) for image in images]
        ours, theirs = 1000 * np.mean(times, axis=0)
        print(f"{name}: {ours:.1f} ms of CPU a photo, {ours / theirs:.2f} x one OpenCV pass")


def timed(function: Callable[..., object], *arguments: object) -> float:
    start = time.process_time()
    function(*arguments)
    return time.process_time() - start


def enlarged(picture: Bytes, rng: np.random.Generator) -> Bytes:
    scale = np.sqrt(np.prod(TWELVE_MP) / np.prod(picture.shape[:2]))
    large = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
    grain = rng.integers(-3, 4, large.shape, np.int16)
    return np.asarray((large + grain).clip(0, 255), np.uint8)


def report_memory(path: Path, models: Path) -> None:
    for size in (TWELVE_MP, (30_000, 2_500), (16_320, 12_240)):
        image = to_jpeg(np.asarray(cv2.resize(read(path), size), np.uint8))
        with ProcessPoolExecutor(1, get_context("spawn")) as fresh:
            seconds, megabytes = fresh.submit(cost_of, models, image).result()
        print(f"{size[0]} x {size[1]} JPEG: {seconds:.2f} s, {megabytes:.0f} MB at the peak")


def cost_of(models: Path, image: bytes) -> tuple[float, float]:
    detector(models)
    seconds = timed(detect_with, models, image)
    status = dict(line.split(":") for line in Path("/proc/self/status").read_text().splitlines())
    return seconds, int(status["VmHWM"].split()[0]) / 1024


def read(path: Path) -> Bytes:
    return decode(path.read_bytes()).picture


def to_jpeg(picture: Bytes) -> bytes:
    bgr = cv2.cvtColor(picture, cv2.COLOR_RGB2BGR) if picture.ndim == 3 else picture
    return cv2.imencode(".jpg", bgr, [cv2.IMWRITE_JPEG_QUALITY, 93])[1].tobytes()


if __name__ == "__main__":
    main()
