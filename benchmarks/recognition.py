"""Measure the recognition service on `report` people: speed, verification, gender, references."""

import argparse
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from threadpoolctl import threadpool_limits

from training.albums import compose, detect_album
from training.recognition.calibration import cost
from training.recognition.damage import photographed, shake
from training.recognition.manifests import read_genders
from training.recognition.portraits import Portrait, shared_portraits
from whosin.v1.photo_pb2 import FaceCrop
from whosin.v1.recognition_pb2 import DatedFace, DescribeFacesRequest, Enrolment, MatchFacesRequest
from whosin_server.common.arrays import (
    Bools,
    Bytes,
    Doubles,
    Floats,
    Indices,
    from_pixels,
    to_pixels,
)
from whosin_server.models import SFACE, ModelStore, Tuning
from whosin_server.models.alignment import MARGIN
from whosin_server.recognition import gallery
from whosin_server.recognition.faces import Faces, unit
from whosin_server.recognition.manifest import SHIPPED, read_manifest
from whosin_server.recognition.network import Network, sface_tuning
from whosin_server.recognition.servicer import RecognitionServicer

FALSE_ACCEPTS = 0.01
MANIFEST = read_manifest(SHIPPED)


class Bench:
    def __init__(self, shared: Path, work: Path, models: Path) -> None:
        self._shared, self._work, self._models = shared, work, models
        self._store = store = ModelStore(models)
        self._integers = Network(store, MANIFEST.network, store)
        self._floats = Network(store, replace(MANIFEST.network, peaks=None), store)
        self._portraits = shared_portraits(shared, "heads-lfw", "report", work, models)

    def speed(self) -> None:
        crops = [portrait.crop for portrait in self._portraits[:40]]
        graphs = {
            "published graph": None,
            "rebuilt graph": sface_tuning(),
            "integer graph": sface_tuning(MANIFEST.network.peaks),
        }
        runs = {name: partial(self._embedder(tuning), crops) for name, tuning in graphs.items()}
        baseline, expected = _seconds(runs["published graph"]), unit(runs["published graph"]())
        for name, run in runs.items():
            seconds, cosines = _seconds(run), (unit(run()) * expected).sum(axis=1)
            each, gain = 1000 * seconds / len(crops), baseline / seconds
            print(f"{name}: {each:.1f} ms a face, {gain:.1f}x, mean cosine {cosines.mean():.4f}")

        service = RecognitionServicer(self._store)
        request = DescribeFacesRequest(crops=[FaceCrop(pixels=to_pixels(it)) for it in crops])
        seconds = _seconds(partial(service.describe_faces, request))
        print(f"DescribeFaces: {1000 * seconds / len(crops):.1f} ms a face")
        faces = [DatedFace(face=it) for it in service.describe_faces(request).descriptors]
        people = [Enrolment(references=faces[row % 20 : row % 20 + 2]) for row in range(1000)]
        matching = MatchFacesRequest(probes=faces * 25, people=people)
        seconds = _seconds(partial(service.match_faces, matching))
        print(f"MatchFaces, 1,000 faces by 1,000 people of 2 references: {seconds:.2f} s")

    def verification(self) -> None:
        """Weigh albums' faces against two references a person, by the kind of damage."""
        plain = self._embedder(sface_tuning())
        scores: dict[str, dict[str, list[Doubles]]] = defaultdict(lambda: defaultdict(list))
        for scenario, seed in (("varied", 0), ("varied", 1), ("poses", 0)):
            probes, references = self._album(scenario, seed)
            names, counts = np.unique([it.person for it in references], return_counts=True)
            starts, crops = np.cumsum(counts) - counts, [it.crop for it in references]
            templates = unit(np.add.reduceat(unit(plain(crops)), starts))
            tables = {
                "same": np.array([probe.person == names for probe in probes]),
                "SFace alone": unit(plain([it.crop for it in probes])) @ templates.T,
            }
            for name, network in (("floats", self._floats), ("integers", self._integers)):
                tables[name] = _match(_faces(network, probes), _faces(network, references), counts)
            for row, probe in enumerate(probes):
                group = scenario if scenario == "poses" else probe.collection
                for name, table in tables.items():
                    scores[group][name].append(table[row])
        print(f"missed at {FALSE_ACCEPTS:.0%} false accepts, and (Cllr)")
        for group, columns in sorted(scores.items()):
            joined = {name: np.concatenate(rows) for name, rows in columns.items()}
            same = joined.pop("same").astype(np.bool_)
            cells = [f"{name} {_missed(values, same):.1%}" for name, values in joined.items()]
            costs = [
                f"{cost(joined[name].astype(np.float32), same):.3f}" for name in list(joined)[1:]
            ]
            print(f"{group}, {same.sum()} faces: {', '.join(cells)} ({', '.join(costs)})")

    def gender(self) -> None:
        is_female = read_genders(self._shared)
        each = list({it.person: it for it in self._portraits if it.person in is_female}.values())
        female = np.array([is_female[portrait.person] for portrait in each])
        right = (_faces(self._integers, each).female_log_ratios > 0) == female
        for name, rows in (("women", female), ("men", ~female), ("all", female | ~female)):
            print(f"gender, {rows.sum()} {name}: {right[rows].mean():.1%}")

    def references(self) -> None:
        """Give people who have 20 portraits various sets of labels, and weigh 8 of the rest."""
        own = defaultdict(list)
        for portrait in self._portraits:
            own[portrait.person].append(portrait)
        chosen = [portrait for each in own.values() if len(each) >= 20 for portrait in each[:20]]
        faces, rows = _faces(self._integers, chosen), np.arange(len(chosen)).reshape(-1, 20)
        labels, probes = rows[:, :12], faces[rows[:, 12:].ravel()]
        owners = np.repeat(np.arange(len(rows)), 8)
        sets = {
            "1 label": labels[:, :1],
            "2 labels": labels[:, :2],
            "2 labels, one copied 40 times": labels[:, [1, *[0] * 41]],
            "5 labels": labels[:, :5],
            "5 labels and a wrong one": np.c_[labels[:, :5], np.roll(labels[:, -1], -1)],
            "12 labels": labels,
        }
        for name, labelled in sets.items():
            table = _match(probes, faces[labelled.ravel()], np.full(len(rows), labelled.shape[1]))
            right, other = (np.median(table[np.arange(len(probes)), owners - it]) for it in (0, 1))
            print(f"{name}: median log ratio {right:.1f} for the person, {other:.1f} for the next")

    def _album(self, scenario: str, seed: int) -> tuple[list[Portrait], list[Portrait]]:
        """Return an album's faces, with their kind of damage as collection, and its references.

        The album's blur is straight and even, so some clear faces are added under a bent shake.
        """
        album = compose(self._shared, self._work, scenario, seed, "report")
        detected, random = detect_album(album, self._work, self._models), np.random.default_rng(0)
        probes = [
            Portrait(from_pixels(face.crop.pixels, "crop"), truth.name, truth.kind)
            for photo in detected.photos
            for face, truth in zip(photo.found.faces, photo.truths, strict=True)
            if truth
        ]
        references = [
            Portrait(from_pixels(face.crop.pixels, "crop"), name)
            for name, face in detected.references
        ]
        if scenario != "poses":
            probes += [
                Portrait(photographed(shake(it.crop / 1.0, random), random), it.person, "shake")
                for it in [probe for probe in probes if probe.collection == "clear"][::4]
            ]
        return probes, references

    def _embedder(self, tuning: Tuning | None) -> Callable[[Sequence[Bytes]], Floats]:
        session = self._store.session(SFACE, tuning)

        def embed(crops: Sequence[Bytes]) -> Floats:
            faces = np.array(crops)[:, None, MARGIN:-MARGIN, MARGIN:-MARGIN]
            batches = np.ascontiguousarray(np.moveaxis(faces, -1, 2), np.float32)
            return np.concatenate([session.run(None, {"data": batch})[0] for batch in batches])

        return embed


def _faces(network: Network, portraits: Sequence[Portrait]) -> Faces:
    return MANIFEST.heads.describe(network.read(portrait.crop for portrait in portraits))


def _match(probes: Faces, references: Faces, counts: Indices) -> Doubles:
    looks = gallery.pool(references, counts, MANIFEST.calibration)
    return gallery.match(probes, looks, MANIFEST.calibration)


def _missed(scores: Doubles, same: Bools) -> float:
    return float(np.mean(scores[same] < np.quantile(scores[~same], 1 - FALSE_ACCEPTS)))


def _seconds(run: Callable[[], object]) -> float:
    def once() -> float:
        start = time.process_time()
        run()
        return time.process_time() - start

    return min(once() for _ in range(3))


def main() -> None:
    parts = ["speed", "verification", "gender", "references"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--shared", type=Path, default=Path("../shared"))
    parser.add_argument("--work", type=Path, default=Path(".cache"))
    parser.add_argument("--models", type=Path, default=Path(".cache/models"))
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    with threadpool_limits(1):
        bench = Bench(arguments.shared, arguments.work, arguments.models)
        for part in [arguments.only] if arguments.only else parts:
            getattr(bench, part)()


if __name__ == "__main__":
    main()
