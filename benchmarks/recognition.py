"""Measure the recognition service on people and things that nothing was fitted on."""

import argparse
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

from training.recognition import pairs_within
from training.recognition.datasets import Datasets, KnownFace
from whosin_server.common.arrays import Bools, Bytes, Floats
from whosin_server.models import SFACE, ModelStore, Tuning
from whosin_server.models.alignment import MARGIN
from whosin_server.recognition import age
from whosin_server.recognition.faces import Faces, unit
from whosin_server.recognition.fitting.augmentation import degrade, fade
from whosin_server.recognition.fitting.calibration import Pairs, cost
from whosin_server.recognition.manifest import SHIPPED, read_manifest
from whosin_server.recognition.network import Network, sface_tuning

FALSE_ACCEPTS = 0.01
THING_ODDS = 0.01
"""Of a confident detection being a thing, before the recogniser has looked."""
COLLECTIONS = "ages", "profiles", "phone", "heads-lfw", "heads-poses"
MANIFEST = read_manifest(SHIPPED)


class Bench:
    def __init__(self, data: Datasets) -> None:
        self._data, self._store = data, ModelStore(data.models)
        self._network = Network(self._store, MANIFEST.network, self._store)
        self._read = cache(self._read_collection)

    def speed(self) -> None:
        crops = [face.crop for face in self._data.faces("ages", "report")[:40]]
        runs = {
            "published graph": partial(self._embedder(None), crops),
            "rebuilt graph": partial(self._embedder(sface_tuning()), crops),
            "integer graph": partial(self._embedder(sface_tuning(MANIFEST.network.peaks)), crops),
        }
        expected = runs["published graph"]()
        for name, run in runs.items():
            each, cosines = 1000 * _seconds(run) / len(crops), (run() * expected).sum(axis=1)
            print(f"{name}: {each:.1f} ms a run, mean cosine {cosines.mean():.4f}")
        each = 1000 * _seconds(partial(self._describe, crops)) / len(crops)
        print(f"describing a face, every step: {each:.1f} ms")

    def verification(self) -> None:
        """Compare every two faces of a collection, beside SFace with none of Whosin's steps."""
        print(f"pairs of one person missed at {FALSE_ACCEPTS:.0%} false accepts")
        embed = self._embedder(sface_tuning(MANIFEST.network.peaks))
        for collection in COLLECTIONS:
            known, faces = self._read(collection)
            people, crops = np.array([it.person for it in known]), [it.crop for it in known]
            first, second = np.triu_indices(len(known), 1)
            pairs = Pairs.of(faces, first, second, people[first] == people[second])
            plain = replace(faces, embeddings=embed(crops)).cosines(first, second)
            ratios = pairs.log_ratios(MANIFEST.calibration)
            subsets = {collection: np.ones(len(first), np.bool_)}
            if collection == "ages":
                bands = age.band_of(_years(known))
                for band, name in enumerate(age.BANDS):
                    subsets[f"  both {name}"] = (bands[first] == band) & (bands[second] == band)
                subsets["  two bands"] = bands[first] != bands[second]
            for name, rows in subsets.items():
                same = pairs.same[rows]
                print(
                    f"{name}, {same.sum()} pairs: SFace alone {_missed(plain[rows], same):.1%}, "
                    f"Whosin {_missed(ratios[rows], same):.1%}, Cllr {cost(ratios[rows], same):.2f}"
                    f", strangers over 20 to 1 {np.mean(ratios[rows][~same] > np.log(20)):.2%}"
                )
        known, faces = self._read("relatives")
        first, second = pairs_within([it.family for it in known])
        pairs = Pairs.of(faces, first, second, np.zeros(len(first), np.bool_))
        mistaken = np.mean(pairs.log_ratios(MANIFEST.calibration) > np.log(20))
        print(f"parent and child over 20 to 1, {len(first)} pairs: {mistaken:.1%}")

    def age(self) -> None:
        for collection in ("ages", "phone"):
            known, faces = self._read(collection)
            years = _years(known)
            errors = age.to_log(faces.ages) - age.to_log(years)
            true, seen = age.band_of(years), age.band_of(faces.ages)
            for band in np.unique(true):
                rows = true == band
                print(
                    f"{collection}, {rows.sum()} {age.BANDS[band]}: "
                    f"in that band {np.mean(seen[rows] == band):.0%}, "
                    f"in it or the next {np.mean(abs(seen[rows] - band) <= 1):.0%}, "
                    f"median error {np.median(abs(faces.ages - years)[rows]):.1f} years, "
                    f"bias in logs {errors[rows].mean():+.2f}"
                )
            print(
                f"{collection}: under 13 or not, {np.mean((true < 2) == (seen < 2)):.1%} right; "
                f"errors are {np.sqrt(np.mean((errors / faces.age_spreads) ** 2)):.2f} spreads"
            )

    def gender(self) -> None:
        is_female = self._data.genders()
        known, faces = self._read("heads-lfw")
        rows = np.array(list({it.person: row for row, it in enumerate(known)}.values()))
        for name, sign in (("women", 1), ("men", -1)):
            own = [row for row in rows if is_female.get(known[row].person) == (sign > 0)]
            _print_gender(f"LFW, {name}", sign * faces.female_log_ratios[own])
        # FG-NET states no gender, so it is model-labelled, from each person's photos at 16 or over.
        known, faces = self._read("ages")
        people, years = np.array([it.person for it in known]), _years(known)
        grown = (people[:, None] == people) & (years >= 16)
        signs = np.sign(grown @ faces.female_log_ratios)
        for band, name in enumerate(age.BANDS):
            for sex, sign in (("female", 1), ("male", -1)):
                chosen = (age.band_of(years) == band) & (signs == sign)
                _print_gender(f"FG-NET, {name}, {sex}", sign * faces.female_log_ratios[chosen])

    def things(self) -> None:
        print(f"taken for things, from prior odds of {THING_ODDS}")
        things = self._data.things("report")
        kinds = np.array([it.person for it in things])
        ratios = self._describe([it.crop for it in things]).thing_log_ratios
        groups = {kind: ratios[kinds == kind] for kind in np.unique(kinds)}
        groups |= {it: self._read(it)[1].thing_log_ratios for it in (*COLLECTIONS, "relatives")}
        known, faces = self._read("ages")
        groups["babies"] = faces.thing_log_ratios[age.band_of(_years(known)) == 0]
        random = np.random.default_rng(0)
        faded = [fade(it.crop, random).clip(0, 255).astype(np.uint8) for it in known]
        groups["ages, faded"] = self._describe(faded).thing_log_ratios
        degraded = [degrade(it.crop, random) for it in known]
        groups["ages, degraded"] = self._describe(degraded).thing_log_ratios
        for name, each in groups.items():
            print(f"{name}: {np.sum(each > -np.log(THING_ODDS))} of {len(each)}")

    def _read_collection(self, collection: str) -> tuple[list[KnownFace], Faces]:
        known = self._data.faces(collection, "all" if collection == "phone" else "report")
        return known, self._describe([it.crop for it in known])

    def _describe(self, crops: Sequence[Bytes]) -> Faces:
        return MANIFEST.heads.describe(self._network.read(crops, MANIFEST.heads.age))

    def _embedder(self, tuning: Tuning | None) -> Callable[[Sequence[Bytes]], Floats]:
        session = self._store.session(SFACE, tuning)

        def embed(crop: Bytes) -> Floats:
            face = crop[None, MARGIN:-MARGIN, MARGIN:-MARGIN].transpose(0, 3, 1, 2)
            return unit(session.run(None, {"data": np.ascontiguousarray(face, np.float32)})[0][0])

        return lambda crops: np.array(list(map(embed, crops)))


def _years(known: Sequence[KnownFace]) -> Floats:
    """Return the middle of each face's year or range of years."""
    ranges = ([int(end) for end in face.age.split("-")] for face in known)
    return np.array([np.mean(each) + 0.5 for each in ranges], np.float32)


def _print_gender(name: str, for_the_truth: Floats) -> None:
    misleading = np.mean(for_the_truth < -np.log(3))
    print(
        f"{name}, {len(for_the_truth)} faces: leans the right way {np.mean(for_the_truth > 0):.1%}"
        f", wrong by over 3 to 1 {misleading:.1%}"
    )


def _missed(scores: Floats, same: Bools) -> float:
    return float(np.mean(scores[same] < np.quantile(scores[~same], 1 - FALSE_ACCEPTS)))


def _seconds(run: Callable[[], object]) -> float:
    def once() -> float:
        start = time.process_time()
        run()
        return time.process_time() - start

    return min(once() for _ in range(3))


def main() -> None:
    parts = ["speed", "verification", "age", "gender", "things"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=parts, nargs="+", default=parts)
    parser.add_argument("--shared", type=Path, default=Path("../shared"))
    parser.add_argument("--work", type=Path, default=Path(".cache"))
    parser.add_argument("--models", type=Path, default=Path(".cache/models"))
    arguments = parser.parse_args()
    with threadpool_limits(1):
        bench = Bench(Datasets(arguments.shared, arguments.work, arguments.models))
        for part in arguments.only:
            getattr(bench, part)()


if __name__ == "__main__":
    main()
