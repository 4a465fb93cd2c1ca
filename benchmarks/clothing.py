"""Compare clothing descriptors on pairs of torsos from one event, in the `report` albums."""

import argparse
import itertools
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np
from sklearn.metrics import roc_auc_score
from threadpoolctl import threadpool_limits

from training.albums import compose, detect_album
from whosin.v1.clothing_pb2 import CompareClothesRequest, DescribeClothesRequest
from whosin.v1.photo_pb2 import TorsoCrop
from whosin_server.clothing import histogram, network
from whosin_server.clothing.cells import describe_cells
from whosin_server.clothing.servicer import ClothingServicer
from whosin_server.clothing.torso import SIDE, Torso
from whosin_server.common.arrays import Bools, Floats, Indices, to_pairs
from whosin_server.detection.torso import cut_torsos

SEEDS = (0, 1)
LOG_RATIO_BANDS = (-np.inf, -2, 0, 2, 4, np.inf)
_TIMED_PAIRS = 100_000
_BLACK = 12
_CHROMA_KNOTS = np.linspace(-0.6, 0.6, 7, dtype=np.float32)
_BRIGHTNESS_KNOTS = np.linspace(3, 5.5, 4, dtype=np.float32)
_TYPICAL_SKIN = np.log(np.array([190, 140, 120], np.float32) + _BLACK)
_SKIN_TOLERANCE = 0.08
_TEXTURE_THRESHOLD = 4


@dataclass(frozen=True)
class Trial:
    torsos: list[Torso]
    first: Indices
    second: Indices
    same: Bools


@dataclass(frozen=True)
class Descriptor:
    name: str
    describe: Callable[[Torso], Floats]
    compare: Callable[[Floats, Indices, Indices], Floats]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shared", type=Path, default=Path("../shared"))
    parser.add_argument("--work", type=Path, default=Path(".cache"))
    parser.add_argument("--models", type=Path, default=Path(".cache/models"))
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    threadpool_limits(1)
    trials = {
        scenario: read_trial(arguments.shared, arguments.work, arguments.models, scenario)
        for scenario in ("varied", "poses")
    }
    trials["varied, harsh light"] = relight(trials["varied"])
    for name, trial in trials.items():
        print(f"{name}: {len(trial.torsos)} torsos, {len(trial.same) // 2} pairs")

    print("\nAUC, and per cent of torsos whose best match is someone else's\n")
    print("| Descriptor |", " | ".join(trials), "| µs a torso |\n|---|---|---|---|---|")
    descriptors = list(list_descriptors())
    for descriptor in descriptors:
        cells, seconds = [], []
        for trial in trials.values():
            scores, spent = score(descriptor, trial)
            auc, confusions = roc_auc_score(trial.same, scores), count_confusions(trial, scores)
            cells.append(f"{auc:.3f}, {100 * confusions:.1f} %")
            seconds.append(spent)
        print(f"| {descriptor.name} |", " | ".join(cells), f"| {1e6 * min(seconds):.0f} |")
    print_calibration(trials["varied"], score(descriptors[-1], trials["varied"])[0])
    print_costs()


def read_trial(shared: Path, work: Path, models: Path, scenario: str) -> Trial:
    torsos: list[Torso] = []
    wearers, events = [], defaultdict(list)
    for seed in SEEDS:
        album = compose(shared, work, scenario, seed, "report")
        for photo in detect_album(album, work, models).photos:
            for face, truth in zip(photo.found.faces, photo.truths, strict=True):
                if truth and face.HasField("torso"):
                    events[seed, photo.path.name.partition("_")[0]].append(len(torsos))
                    torsos.append(Torso.from_crop(face.torso, "torso"))
                    wearers.append(truth.who)
    pairs = [pair for event in events.values() for pair in itertools.permutations(event, 2)]
    first, second = np.transpose(pairs)
    return Trial(torsos, first, second, np.take(wearers, first) == np.take(wearers, second))


def relight(trial: Trial) -> Trial:
    """Add a spread of half a stop in exposure and of 12 % between warm and cold light."""
    rng = np.random.default_rng(0)
    torsos = []
    for torso in trial.torsos:
        light = 2 ** rng.normal(-0.25, 0.5) * np.exp(rng.normal(0, 0.12) * np.array([1, 0, -1]))
        pixels, skin = (
            (rgb * light).clip(0, 255).astype(np.uint8) for rgb in (torso.pixels, torso.skin)
        )
        torsos.append(replace(torso, pixels=pixels, skin=skin))
    return replace(trial, torsos=torsos)


def list_descriptors() -> Iterator[Descriptor]:
    def intersect(rows: Floats, first: Indices, second: Indices) -> Floats:
        return histogram.intersect(rows[first], rows[second])

    def correlate(rows: Floats, first: Indices, second: Indices) -> Floats:
        products: Floats = np.einsum("ij,ij->i", rows[first], rows[second])
        return products

    whole = np.ones((SIDE, SIDE), np.float32)
    yield Descriptor("HSV histogram", lambda t: histogram.hsv_histogram(t.pixels, whole), intersect)
    yield Descriptor("... masked", lambda t: histogram.hsv_histogram(t.pixels, t.mask), intersect)
    yield Descriptor("Soft log-chromaticity, masked", soft_colours, correlate)
    yield Descriptor("... without skin", partial(soft_colours, without_skin=True), correlate)
    yield Descriptor("... face as white", partial(soft_colours, face_as_white=True), correlate)
    yield Descriptor(
        "... with local binary patterns",
        lambda torso: np.concatenate([soft_colours(torso), binary_patterns(torso)]),
        correlate,
    )
    weights = network.load_weights()
    yield Descriptor(
        "Learned",
        lambda torso: network.describe(weights, *describe_cells(torso)),
        lambda rows, first, second: network.Outfits(weights, rows).compare(first, second),
    )


def soft_colours(
    torso: Torso, *, without_skin: bool = False, face_as_white: bool = False
) -> Floats:
    logs = np.log(torso.pixels[::2, ::2].reshape(-1, 3) + np.float32(_BLACK))
    skin = _TYPICAL_SKIN if torso.skin is None else np.log(torso.skin + np.float32(_BLACK))
    weights = torso.mask[::2, ::2].ravel()
    if without_skin:
        weights = weights * ((logs - skin).std(axis=1) > _SKIN_TOLERANCE)
    if face_as_white:
        logs -= skin - _TYPICAL_SKIN - np.mean(skin - _TYPICAL_SKIN)
    red, blue = (_spread(logs[:, channel] - logs[:, 1], _CHROMA_KNOTS) for channel in (0, 2))
    light = _spread(logs.mean(axis=1), _BRIGHTNESS_KNOTS) * weights[:, None]
    return _root((red[:, :, None] * blue[:, None]).reshape(len(logs), -1).T @ light)


def binary_patterns(torso: Torso) -> Floats:
    grey = cv2.cvtColor(torso.pixels, cv2.COLOR_RGB2GRAY).astype(np.int16)
    around = [shift for shift in itertools.product((-1, 0, 1), repeat=2) if any(shift)]
    codes = np.zeros(grey.shape, np.intp)
    for shift in around:
        codes = 2 * codes + (np.roll(grey, shift, (0, 1)) > grey + _TEXTURE_THRESHOLD)
    return _root(np.bincount(codes.ravel(), torso.mask.ravel(), 256).astype(np.float32))


def score(descriptor: Descriptor, trial: Trial) -> tuple[Floats, float]:
    """Return the pairs' scores, and the CPU seconds that describing one torso took."""
    start = time.process_time()
    rows = np.array([descriptor.describe(torso) for torso in trial.torsos])
    seconds = (time.process_time() - start) / len(rows)
    return descriptor.compare(rows, trial.first, trial.second), seconds


def count_confusions(trial: Trial, scores: Floats) -> float:
    best = np.full((2, len(trial.torsos)), -np.inf)
    np.maximum.at(best, (trial.same.astype(np.intp), trial.first), scores)
    wrong, right = best[:, np.isfinite(best).all(axis=0)]
    return float(np.mean(wrong >= right))


def print_calibration(trial: Trial, log_ratios: Floats) -> None:
    print("\n| Log ratio | Of one outfit's pairs | Of other pairs | Observed log ratio |")
    print("|---|---|---|---|")
    for low, high in itertools.pairwise(LOG_RATIO_BANDS):
        inside = (log_ratios > low) & (log_ratios <= high)
        same, other = inside[trial.same].mean(), inside[~trial.same].mean()
        print(f"| {low} to {high} | {same:.2%} | {other:.2%} | {np.log(same / other):.1f} |")


def print_costs() -> None:
    rng = np.random.default_rng(0)
    picture = rng.integers(256, size=(3000, 4000, 3), dtype=np.uint8)
    service = ClothingServicer()
    crops: Sequence[TorsoCrop] = []
    print()
    for faces in (3, 20, 200):
        corners = rng.uniform(0, (3800, 2600), (faces, 2))
        boxes = np.c_[corners, np.tile((80, 100), (faces, 1))]
        marks = corners[:, None] + [(20, 35), (60, 35), (40, 55), (25, 75), (55, 75)]
        start, repeats = time.process_time(), 1000 // faces
        for _ in range(repeats):
            crops = list(filter(None, cut_torsos(picture, boxes, marks)))
            described = service.describe_clothes(DescribeClothesRequest(torsos=crops))
        each = (time.process_time() - start) / repeats / faces
        print(f"Cutting and describing, {faces} faces a photo: {1e3 * each:.2f} ms a torso")
    pairs = to_pairs(*rng.integers(len(crops), size=(2, _TIMED_PAIRS)))
    request = CompareClothesRequest(outfits=described.descriptors, pairs=pairs)
    start = time.process_time()
    service.compare_clothes(request)
    print(f"Comparing: {1e6 * (time.process_time() - start) / _TIMED_PAIRS:.2f} µs a pair")


def _spread(values: Floats, knots: Floats) -> Floats:
    """Share each value between its two nearest knots."""
    gaps = np.abs(values.clip(knots[0], knots[-1])[:, None] - knots)
    shares: Floats = np.maximum(0, 1 - gaps / (knots[1] - knots[0]))
    return shares


def _root(counts: Floats) -> Floats:
    return np.sqrt(counts.ravel() / (counts.sum() or 1), dtype=np.float32)


if __name__ == "__main__":
    main()
