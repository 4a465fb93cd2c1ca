"""The photos that are timed. Each album is made once, and has the people of artemis."""

import shutil
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import product
from pathlib import Path

import cv2
import numpy as np
import pillow_heif
from PIL import Image, ImageDraw, ImageFont

from benchmarks.speed.bench import Bench, progress
from whosin_server.common.cores import available_cores
from whosin_server.detection.photo import decode

_Writer = Callable[[Path], object]
"""Writes one photo into a folder."""

_TWELVE_MP, _FORTY_EIGHT_MP = 12_000_000, 48_000_000
_GRAIN = 2.0
"""In grey levels. A scaled-up picture is smoother than a camera's, and so quicker to decode."""
_QUALITY = 93
_IPHONE_HEIC = {"quality": 50, "tile_size": 512, "enc_params": {"preset": "ultrafast"}}
_SCREEN = 1179, 2556


def many_small(bench: Bench) -> Path:
    """Five copies of artemis: 760 photos, most of 1.7 MP."""
    copies = product(photos_of(bench.artemis), range(5))
    return _album(bench, "artemis-760", (partial(_copy, path, n) for path, n in copies))


def twelve_megapixels(bench: Bench) -> Path:
    writers = (partial(_enlarge, path, path.name) for path in photos_of(bench.artemis))
    return _album(bench, "artemis-12mp", writers)


def nobody(bench: Bench) -> Path:
    """153 views of nature at 12 MP, and one portrait, without which the peer fails."""
    views = product(_nature(bench), range(17))
    writers = [partial(_enlarge, path, f"{path.stem}-{n}.jpg", view=n) for path, n in views]
    portrait = partial(_enlarge, photos_of(bench.artemis)[0], "portrait.jpg")
    return _album(bench, "nobody-12mp", [*writers, portrait])


def iphone(bench: Bench) -> Path:
    """Sixty copies of a real 12 MP HEIC."""
    path = bench.shared / "data/formats/immich/formats/heic/IMG_2682.heic"
    return _album(bench, "iphone", (partial(_copy, path, n) for n in range(60)))


def mixed_roll(bench: Bench) -> Path:
    """30 HEIC and 50 JPEG of 12 MP, 10 JPEG of 48 MP and 10 screenshots. Half show nobody."""
    people = [(path, 0) for path in photos_of(bench.artemis)[1::3][:50]]
    nature = [(path, 100 + n) for n in range(5) for path in _nature(bench)][:40]
    kinds = [("heic", _TWELVE_MP)] * 3 + [("jpg", _TWELVE_MP)] * 5 + [("jpg", _FORTY_EIGHT_MP)]
    writers: list[_Writer] = [partial(_screenshot, n) for n in range(10)]
    for n, (path, view) in enumerate(people + nature):
        suffix, pixels = kinds[n % len(kinds)]
        writers.append(partial(_enlarge, path, f"{n * 37 % 90}.{suffix}", pixels=pixels, view=view))
    return _album(bench, "mixed-roll", writers)


def as_jpeg(bench: Bench, album: Path) -> Path:
    """Return an album's photos in the one format that the peer reads."""
    writers = (partial(_convert, path) for path in photos_of(album))
    return _album(bench, f"{album.name}-jpeg", writers)


def photos_of(album: Path) -> list[Path]:
    return sorted(album.glob("photos/*"))


def _album(bench: Bench, name: str, writers: Iterable[_Writer]) -> Path:
    album = bench.cache / "albums" / name
    if not album.exists():
        progress(f"making {name}, once")
        pillow_heif.register_heif_opener()
        draft = album.with_suffix(".draft")
        (draft / "photos").mkdir(parents=True, exist_ok=True)
        for file in [*bench.artemis.glob("people/*/*"), bench.artemis / "truth.csv"]:
            copy = draft / file.relative_to(bench.artemis)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)
        with ThreadPoolExecutor(available_cores()) as pool:
            list(pool.map(lambda write: write(draft / "photos"), writers))
        draft.rename(album)
    return album


def _nature(bench: Bench) -> list[Path]:
    return sorted(bench.shared.glob("data/formats/immich/albums/nature/*.jpg"))


def _copy(path: Path, number: int, folder: Path) -> None:
    """An empty box at its end, which decoders pass over, makes each copy another file."""
    ending = (8 + number).to_bytes(4) + b"free" + bytes(number)
    (folder / f"{number}-{path.name}").write_bytes(path.read_bytes() + ending)


def _enlarge(path: Path, name: str, folder: Path, pixels: int = _TWELVE_MP, view: int = 0) -> None:
    """Each `view` but 0 is another part of the picture."""
    rng = np.random.default_rng(view)
    with Image.open(path) as photo:
        small, exif = np.asarray(photo.convert("RGB")), photo.getexif()
    if view:
        top, left = (rng.random(2) * small.shape[:2] / 4).astype(int)
        small = small[top:, left:][:, :: rng.choice([1, -1])]
    scale = (pixels / (small.shape[0] * small.shape[1])) ** 0.5
    large = cv2.resize(small, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
    noise = rng.standard_normal((*large.shape[:2], 1), np.float32)
    grainy = (large + np.rint(_GRAIN * noise).astype(np.int16)).clip(0, 255).astype(np.uint8)
    options = _IPHONE_HEIC if name.endswith("heic") else {"quality": _QUALITY}
    Image.fromarray(grainy).save(folder / name, None, exif=exif.tobytes(), **options)


def _screenshot(number: int, folder: Path) -> None:
    rng, font = np.random.default_rng(number), ImageFont.load_default(44)
    screen = Image.new("RGB", _SCREEN, "white")
    pen = ImageDraw.Draw(screen)
    for top in range(100, _SCREEN[1], 160):
        pen.ellipse((40, top, 150, top + 110), tuple(rng.integers(0, 256, 3).tolist()))
        pen.text((190, top + 30), rng.bytes(14).hex(" ", 3), "black", font)
    screen.save(folder / f"screen-{number}.png")


def _convert(path: Path, folder: Path) -> None:
    if path.suffix == ".jpg":
        shutil.copyfile(path, folder / path.name)
        return
    picture = decode(path.read_bytes()).picture
    Image.fromarray(picture).save(folder / f"{path.stem}.jpg", quality=_QUALITY)
