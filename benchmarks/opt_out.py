"""Measure how many of someone's faces their opt-out template discards, and how many of others'."""

import argparse
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from training.recognition.datasets import Datasets
from whosin_server.library.analysis.likeness import unmistakable
from whosin_server.models import ModelStore
from whosin_server.recognition import wire
from whosin_server.recognition.manifest import SHIPPED, read_manifest
from whosin_server.recognition.network import Network
from whosin_server.recognition.servicer import RecognitionServicer

COLLECTIONS = "relatives", "heads-lfw", "profiles", "ages", "phone"
MANIFEST = read_manifest(SHIPPED)


def measure(data: Datasets, collection: str, split: str) -> None:
    """Each person's template is their clearest face, and meets every other face."""
    store = ModelStore(data.models)
    known = data.faces(collection, "all" if collection == "phone" else split)
    network, recognition = Network(store, MANIFEST.network, store), RecognitionServicer(store)
    readings = network.read([face.crop for face in known], MANIFEST.heads.age)
    described = MANIFEST.heads.describe(readings)
    faces = wire.to_descriptors(described, MANIFEST.version)
    people, families = (np.array([getattr(f, key) for f in known]) for key in ("person", "family"))
    clearest = {people[row]: row for row in np.argsort(described.qualities).tolist()}

    counts = {kind: np.zeros(2, int) for kind in ("their own", "relatives'", "others'")}
    for row in clearest.values():
        is_discarded = np.zeros(len(faces), np.bool_)
        is_discarded[list(unmistakable(recognition, [faces[row]], faces))] = True
        is_own, is_kin = people == people[row], families == families[row]
        kinds = is_own & (np.arange(len(faces)) != row), is_kin & ~is_own, ~is_kin
        for count, among in zip(counts.values(), kinds, strict=True):
            count += is_discarded[among].sum(), among.sum()
    for kind, (discarded, met) in counts.items():
        if met:
            print(f"{collection}, {kind}: {discarded:,} of {met:,} ({discarded / met:.2%})")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=COLLECTIONS, nargs="+", default=COLLECTIONS)
    parser.add_argument("--split", choices=("fit", "report"), default="report")
    parser.add_argument("--shared", type=Path, default=Path("../shared"))
    parser.add_argument("--work", type=Path, default=Path(".cache"))
    parser.add_argument("--models", type=Path, default=Path(".cache/models"))
    arguments = parser.parse_args()
    data = Datasets(arguments.shared, arguments.work, arguments.models)
    with threadpool_limits(1):
        for collection in arguments.only:
            measure(data, collection, arguments.split)


if __name__ == "__main__":
    main()
