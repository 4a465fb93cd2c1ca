"""The public data sets of faces and of things, as crops with their labels."""

import csv
from dataclasses import dataclass
from pathlib import Path

from training.albums import detect_files
from training.splits import SPLITS
from whosin.v1.detection_pb2 import DetectedFace
from whosin_server.common.arrays import from_pixels
from whosin_server.recognition.fitting.samples import LabelledFace

_KINDS_TO_FIT = {"buddha", "butterfly", "cup", "kangaroo", "lotus", "snoopy", "wild_cat"}
_THINGS_WITH_PEOPLE = {"cup-08", "kangaroo-18", "kangaroo-24"}
"""Caltech-101's pictures in which a real face is found too."""


@dataclass(frozen=True, eq=False)
class KnownFace(LabelledFace):
    family: str = ""
    age: str = ""
    """In whole years, or a range such as 4-6; empty if unknown."""


@dataclass(frozen=True)
class Datasets:
    shared: Path
    work: Path
    models: Path

    def faces(self, collection: str, split: str) -> list[KnownFace]:
        """Cut the central face of each picture. No family is in both `fit` and `report`."""
        folder = self.shared / "data" / collection
        rows = _index_of(folder)
        families = set(sorted({row["family"] for row in rows})[SPLITS[split]])
        listed = {folder / row["file"]: row for row in rows if row["family"] in families}
        found = detect_files(list(listed), f"{collection}-{split}", self.work, self.models)
        return [
            KnownFace(
                from_pixels(min(found[file].faces, key=_off_centre).crop.pixels, "crop"),
                row["person"],
                collection,
                row["family"],
                row["age"],
            )
            for file, row in listed.items()
            if found[file].faces
        ]

    def things(self, split: str) -> list[LabelledFace]:
        """Cut whatever is detected in pictures of things. Each is labelled with its kind.

        Statues are in `fit`; dogs and the portraits on banknotes are in `report`.
        """
        pictures = sorted((self.shared / "data" / "things").glob("*.jpg"))
        kind_of = {it: it.stem.rpartition("-")[0] for it in pictures}
        files = [
            file
            for file, kind in kind_of.items()
            if (kind in _KINDS_TO_FIT) == (split == "fit") and file.stem not in _THINGS_WITH_PEOPLE
        ]
        return [
            LabelledFace(from_pixels(face.crop.pixels, "crop"), kind_of[file], "things")
            for file, found in detect_files(
                files, f"things-{split}", self.work, self.models
            ).items()
            for face in found.faces
        ]

    def genders(self) -> dict[str, bool]:
        """Return whether each of LFW's people is labelled female."""
        rows = _read_table(self.shared / "data" / "heads-lfw" / "gender.csv")
        return {row["person"]: row["gender"] == "female" for row in rows if row["gender"]}


def _index_of(folder: Path) -> list[dict[str, str]]:
    if (folder / "index.csv").exists():
        return _read_table(folder / "index.csv")
    return [
        {"file": f"{person}/{file.name}", "family": person, "person": person, "age": ""}
        for file in sorted(folder.glob("*/*.jpg"))
        for person in [file.parent.name]
    ]


def _read_table(path: Path) -> list[dict[str, str]]:
    with path.open(newline="") as table:
        return list(csv.DictReader(table))


def _off_centre(face: DetectedFace) -> float:
    box = face.box
    return abs(complex(box.x + box.width / 2 - 0.5, box.y + box.height / 2 - 0.5))
