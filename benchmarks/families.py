"""Accuracy on real, unaltered faces, beside the face-only peer.

python -m benchmarks.families [real] [relatives] [bands] [tags] [reliability] [--seeds N]
"""

import csv
import runpy
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from benchmarks.albums import REAL_FACES, ROOT, Bench, Row, means, per_cent, print_tables
from training import conditions
from training.albums import heads_of, lay_out, write_set
from training.libraries import KnownLibrary, load_portrait
from whosin_server.common.arrays import Doubles

MEASURES = ("error", "auto", "rash", "ece", "groups")
PLOT = ROOT / "docs" / "images" / "real-reliability.svg"
AGE_BANDS = {"0 to 2": 3, "3 to 12": 13, "13 to 19": 20, "20 and over": 200}
_CAST, _CASTS, _FACES_EACH = 6, 8, 12
_BINS, _FEWEST_IN_BIN = 10, 10


def real(bench: Bench) -> Iterator[Row]:
    yield "Set", "Method", *MEASURES, "worst seed's error", "error / peer's"
    for album in REAL_FACES:
        libraries, peer = bench.libraries(album), list(map(bench.peer, bench.folders(album)))
        yield album, "peer", *means(peer, MEASURES), f"{per_cent(peer).max():.1f}", ""
        variants = {
            "Whosin": libraries,
            "Whosin, undated": list(map(conditions.undated, libraries)),
            "Whosin, one reference": bench.libraries(album, references=1),
        }
        for name, variant in variants.items():
            errors = per_cent(runs := list(map(bench.ours, variant)))
            ratio = f"{errors.mean() / per_cent(peer).mean():.2f}" if name == "Whosin" else ""
            yield album, name, *means(runs, MEASURES), f"{errors.max():.1f}", ratio


def relatives(bench: Bench) -> Iterator[Row]:
    """The people of LFW who are nearest each other, and real faces made into families."""
    yield "Set", "Method", *MEASURES
    faces = _nearest_casts(bench)
    folders = [lay_out(bench.shared, bench.work, faces, s, "all") for s in range(bench.seeds)]
    yield "Nearest in LFW", "peer", *means(list(map(bench.peer, folders)), MEASURES)
    yield "Nearest in LFW", "Whosin", *means([bench.ours(bench.load(f)) for f in folders], MEASURES)
    for album in ("ages", "profiles"):
        families = map(conditions.related, bench.libraries(album), range(bench.seeds))
        yield f"{album}, made related", "Whosin", *means(list(map(bench.ours, families)), MEASURES)


def bands(bench: Bench) -> Iterator[Row]:
    """The error on the ages set by true age, and on all the real faces by apparent gender."""
    yield "Faces", "Number", "Error"
    mistakes = defaultdict[str, list[bool]](list)
    ages = _true_ages(bench)
    for album in REAL_FACES:
        for library in bench.libraries(album):
            rankings = bench.run(library).rankings
            faces = [face for photo in library.album.photos.by_id.values() for face in photo.faces]
            leaning = defaultdict[str, float](float)
            for face in (face for face in faces if face.id in library.truths):
                leaning[library.truths[face.id].who] += face.look.female_log_ratio
            for face in (face for face in faces if face.id in library.truths):
                truth = library.truths[face.id]
                is_wrong = rankings[face.id].candidates[0].person_id != library.name_of(truth)
                gender = "women and girls" if leaning[truth.who] > 0 else "men and boys"
                mistakes[f"{album}, who seem {gender}"].append(is_wrong)
                if (age := ages.get(face.look.embedding)) is not None:
                    band = next(name for name, end in AGE_BANDS.items() if age < end)
                    mistakes[f"ages, aged {band}"].append(is_wrong)
    for name, wrong in sorted(mistakes.items()):
        yield name, f"{len(wrong) // bench.seeds}", f"{100 * np.mean(wrong):.1f}"


def tags(bench: Bench) -> Iterator[Row]:
    """No labels at all: a machine has tagged some of the named faces, a tenth of them wrongly."""
    yield "Set", "Faces tagged", *MEASURES, "error on the tagged faces", "the tags' own"
    for album in (*REAL_FACES, "varied"):
        for share in (0.25, 1.0):
            tagged = [conditions.machine_tagged(it, share, 0.1) for it in bench.libraries(album)]
            ours, theirs = np.mean([_tagged_errors(bench, it) for it in tagged], axis=0)
            figures = means(list(map(bench.ours, tagged)), MEASURES)
            yield album, f"{share:.0%}", *figures, f"{100 * ours:.1f}", f"{100 * theirs:.1f}"


def reliability(bench: Bench) -> Iterator[Row]:
    """How often the first candidate is right, by its probability. Also draws PLOT."""
    yield "Set", "Probability", "Faces", "Right"
    figure = Figure((10, 3.4), layout="constrained")
    for album, axes in zip(
        REAL_FACES, figure.subplots(1, len(REAL_FACES), sharey=True), strict=True
    ):
        firsts = [
            (best.probability, best.person_id == library.name_of(library.truths[face_id]))
            for library in bench.libraries(album)
            for face_id, ranking in bench.run(library).rankings.items()
            if face_id in library.truths
            for best in ranking.candidates[:1]
        ]
        claimed, right = np.transpose(firsts)
        bins = np.minimum(claimed * _BINS, _BINS - 1).astype(np.intp)
        counts = np.bincount(bins)
        shown = counts >= _FEWEST_IN_BIN
        x, y = (100 * np.bincount(bins, it)[shown] / counts[shown] for it in (claimed, right))
        axes.plot((0, 100), (0, 100), color="black", linewidth=0.7, linestyle=":")
        axes.plot(x, y, color="#0072b2")
        axes.scatter(x, y, 5 * np.sqrt(counts[shown]), "#0072b2", alpha=0.6, lw=0)
        axes.set(title=album, xlabel="Probability of the first candidate, %")
        axes.spines[["top", "right"]].set_visible(False)
        for claim, count, share in zip(x, counts[shown], y, strict=True):
            yield album, f"{claim:.1f}", f"{count}", f"{share:.1f}"
    figure.axes[0].set_ylabel("Right, %")
    with matplotlib.rc_context({"svg.hashsalt": "whosin", "svg.fonttype": "none"}):
        figure.savefig(PLOT, metadata={"Date": None, "Creator": None})


def _tagged_errors(bench: Bench, library: KnownLibrary) -> tuple[float, float]:
    rankings, wrong = bench.run(library).rankings, []
    for face_id, [tag] in library.album.statements.machine_tags.items():
        name = library.truths[face_id].name
        wrong.append((rankings[face_id].candidates[0].person_id != name, tag != name))
    ours, theirs = np.mean(wrong, axis=0)
    return ours, theirs


def _true_ages(bench: Bench) -> dict[bytes, int]:
    """Return each face's age by its embedding, which is the same in every album that shows it."""
    tool = runpy.run_path(str(bench.shared / "tools" / "make_library.py"))
    folder, ages = bench.shared / "data" / "ages", dict[bytes, int]()
    with TemporaryDirectory() as scratch, (folder / "index.csv").open(newline="") as table:
        for row in csv.DictReader(table):
            tool["write_photo"](path := Path(scratch, "face.jpg"), [folder / row["file"]], None)
            faces = load_portrait(path, bench.work, bench.models).faces
            ages |= {face.look.embedding: int(row["age"]) for face in faces}
    return ages


def _nearest_casts(bench: Bench) -> Path:
    """Write a set for make_library.py, of casts whose people look most like each other."""
    files = [own[:_FACES_EACH] for own in heads_of(bench.shared, bench.split) if len(own) >= 5]
    looks = np.array([_mean_look(bench, own[:3]) for own in files])
    cosines, chosen = looks @ looks.T - 2 * np.eye(len(looks)), []
    for _ in range(_CASTS):
        centre = np.sort(cosines, axis=1)[:, 1 - _CAST :].sum(axis=1).argmax()
        members = [centre, *np.argsort(cosines[centre])[1 - _CAST :]]
        cosines[members], cosines[:, members] = -1, -1
        chosen += [file for member in members for file in files[member]]
    return write_set(bench.work, f"nearest-{bench.split}", chosen)


def _mean_look(bench: Bench, files: list[Path]) -> Doubles:
    faces = (face for file in files for face in load_portrait(file, bench.work, bench.models).faces)
    total = np.sum([np.frombuffer(face.look.embedding, "<f4") for face in faces], axis=0)
    return np.asarray(total / np.linalg.norm(total))


if __name__ == "__main__":
    print_tables(__doc__, real, relatives, bands, tags, reliability)
