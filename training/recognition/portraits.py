"""Labelled faces, and what a network makes of them whole and spoilt."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from training.albums import detect_files
from training.recognition.damage import spoil
from whosin.v1.detection_pb2 import DetectedFace
from whosin_server.common.arrays import Bools, Bytes, Indices, from_pixels
from whosin_server.recognition.network import Network, Readings

SPLITS = {"report": slice(0, None, 2), "fit": slice(1, None, 2)}

_SPOILT_COPIES = 2


@dataclass(frozen=True, eq=False)
class Portrait:
    crop: Bytes
    person: str
    collection: str = ""
    """Strangers are compared only within a collection, whose photos have a style in common."""


@dataclass(frozen=True, eq=False)
class Samples:
    """The portraits' readings, and then those of their spoilt copies."""

    readings: Readings
    sources: Indices
    """For each sample, the row of the portrait that it was made from."""
    people: NDArray[np.str_]
    collections: NDArray[np.str_]

    @property
    def whole(self) -> Bools:
        return np.asarray(self.sources == np.arange(len(self.sources)))

    @property
    def recurring(self) -> Bools:
        """Whether the person has another portrait."""
        counts = Counter(self.people[self.whole])
        return np.array([counts[person] > 1 for person in self.people])


def shared_portraits(
    shared: Path, collection: str, split: str, work: Path, models: Path
) -> list[Portrait]:
    """Cut the faces of one split of a folder of heads under `shared`."""
    people = sorted(path for path in (shared / "data" / collection).iterdir() if path.is_dir())
    files = [file for person in people[SPLITS[split]] for file in sorted(person.glob("*.jpg"))]
    return [
        Portrait(
            from_pixels(min(found.faces, key=_off_centre).crop.pixels, "crop"),
            file.parent.name,
            collection,
        )
        for file, found in detect_files(files, f"{collection}-{split}", work, models).items()
        if found.faces
    ]


def read_samples(
    network: Network, portraits: Sequence[Portrait], copies: int = _SPOILT_COPIES
) -> Samples:
    random = np.random.default_rng(0)
    sources = np.tile(np.arange(len(portraits)), 1 + copies)
    readings = network.read(
        portraits[source].crop if row == source else spoil(portraits[source].crop, random)
        for row, source in enumerate(sources)
    )
    people = np.array([portrait.person for portrait in portraits])
    collections = np.array([portrait.collection for portrait in portraits])
    return Samples(readings, sources, people[sources], collections[sources])


def _off_centre(face: DetectedFace) -> float:
    box = face.box
    return abs(complex(box.x + box.width / 2 - 0.5, box.y + box.height / 2 - 0.5))
