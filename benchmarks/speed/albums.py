"""The photos that are timed."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from PIL import Image

from benchmarks.speed.bench import Bench, progress
from whosin_server.common.cores import available_cores

_PIXELS = 12_000_000
_GRAIN = 2.0
"""In grey levels. A scaled-up picture is smoother than a camera's, and so quicker to decode."""
_QUALITY = 93


def twelve_megapixels(bench: Bench) -> Path:
    """Return artemis with its photos scaled up, made once."""
    album = bench.cache / "albums" / "artemis-12mp"
    if not album.exists():
        progress("scaling artemis up to 12 MP, once")
        draft = album.with_suffix(".draft")
        (draft / "photos").mkdir(parents=True, exist_ok=True)
        for portrait in bench.artemis.glob("people/*/*"):
            copy = draft / portrait.relative_to(bench.artemis)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(portrait, copy)
        shutil.copyfile(bench.artemis / "truth.csv", draft / "truth.csv")
        with ThreadPoolExecutor(available_cores()) as pool:
            list(pool.map(partial(_enlarge, draft / "photos"), photos_of(bench.artemis)))
        draft.rename(album)
    return album


def photos_of(album: Path) -> list[Path]:
    return sorted(album.glob("photos/*.jpg"))


def _enlarge(folder: Path, path: Path) -> None:
    with Image.open(path) as photo:
        scale = (_PIXELS / (photo.width * photo.height)) ** 0.5
        small, exif = np.asarray(photo.convert("RGB")), photo.getexif()
    large = cv2.resize(small, None, fx=scale, fy=scale, interpolation=cv2.INTER_CUBIC)
    noise = np.random.default_rng(0).standard_normal((*large.shape[:2], 1), np.float32)
    grainy = (large + np.rint(_GRAIN * noise).astype(np.int16)).clip(0, 255).astype(np.uint8)
    Image.fromarray(grainy).save(folder / path.name, quality=_QUALITY, exif=exif)
