"""A simulated user names a composed album: by our questions, and by the face-only peer's groups.

python -m benchmarks.labelling [--seeds N]

Both start with an empty address book and never err. One action is any of:
- answering for the faces shown together: giving their name, ignoring them, or saying yes or no;
- correcting one of those faces, which gives it its right name or ignores it;
- drawing and naming one face that was never offered, such as an undetected one.
They stop once 98 % of the faces that the truth file names, detected or not, bear that label.
"""

import argparse
import csv
import json
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.albums import ROOT, Bench
from training.albums import SCENARIOS
from whosin import Box, LibraryClient, Photo, Question, QuestionKind
from whosin_server.app.assembly import Setup, embedded_client

GOAL = 0.98
PLOT = ROOT / "docs" / "images" / "labelling.svg"
STRANGER = ""
_REACH = 0.4
"""How far a detection's centre may lie from a listed face's, in that face's heights."""

Actions = Iterator[int]
"""For each action, the number of faces that it rightly names."""


class Truth:
    def __init__(self, folder: Path) -> None:
        self._rows = defaultdict[str, list[dict[str, str]]](list)
        with (folder / "truth.csv").open(newline="") as table:
            for row in csv.DictReader(table):
                self._rows[row["file"]].append(row)
        self.named = sum(bool(row["name"]) for rows in self._rows.values() for row in rows)

    def names(self, file: str, boxes: Sequence[Box]) -> list[str]:
        """Return who each box shows. One that shows no listed face counts as a stranger."""
        names = [STRANGER] * len(boxes)
        centres = np.reshape([(b.x + b.width / 2, b.y + b.height / 2) for b in boxes], (-1, 2))
        for row in self._rows[file]:
            distances = abs(centres - (float(row["x"]), float(row["y"]))).max(axis=1)
            if distances.min(initial=np.inf) < _REACH * float(row["size"]):
                names[distances.argmin()] = row["name"]
        return names


def answer(shown: Sequence[str]) -> Actions:
    """Give the commonest name to all the faces shown, and then correct the others."""
    [(commonest, count)] = Counter(shown).most_common(1)
    yield count * bool(commonest)
    yield from (int(bool(name)) for name in shown if name != commonest)


def name_peers_groups(result: Path, truth: Truth) -> Actions:
    """The largest first. Strangers in no group cost nothing, as if the user knew to pass them."""
    groups = defaultdict[str, list[str]](list)
    for line in map(json.loads, result.read_text().splitlines()):
        names = truth.names(Path(line["file"]).name, [Box(**f["box"]) for f in line["faces"]])
        for face, name in zip(line["faces"], names, strict=True):
            if face.get("group"):
                groups[face["group"]].append(name)
    for shown in sorted(groups.values(), key=len, reverse=True):
        yield from answer(shown)


def follow_questions(library: LibraryClient, folder: Path, truth: Truth) -> Actions:
    paths, name_of = sorted(folder.glob("photos/*.jpg")), dict[str, str]()
    for path, photo in zip(paths, library.add_photos(paths), strict=True):
        if not isinstance(photo, Photo):
            raise photo
        names = truth.names(path.name, [face.box for face in photo.faces])
        name_of.update(zip((face.id for face in photo.faces), names, strict=True))
    library.settle()
    while question := library.next_question():
        yield from _reply(library, question, name_of)
        library.settle()


def _reply(library: LibraryClient, question: Question, name_of: Mapping[str, str]) -> Actions:
    if question.kind == QuestionKind.QUESTION_KIND_SAME_PERSON:
        # Nothing is skipped, so these are two people, and this user has told them apart rightly.
        library.dismiss_merge(question.merge)
        yield 0
        return
    shown = [name_of[face_id] for face_id in question.face_ids]
    for name in dict.fromkeys(shown):
        faces = [face_id for face_id in question.face_ids if name_of[face_id] == name]
        if name == STRANGER:
            library.ignore(faces)
        else:
            library.label(faces, library.create_person(name, person_id=name).id)
    yield from answer(shown)


def progress(actions: Iterable[int], truth: Truth) -> list[float]:
    """Return the share of faces named after 0, 1, 2... actions, until the goal is reached."""
    needed, named = math.ceil(GOAL * truth.named), [0]
    for count in actions:
        named.append(named[-1] + count)
        if named[-1] >= needed:
            break
    named += range(named[-1] + 1, needed + 1)  # the rest, one at a time
    return [count / truth.named for count in named]


def plot(curves: Mapping[str, Mapping[str, list[list[float]]]]) -> None:
    plt.rcParams |= {"svg.hashsalt": "whosin", "svg.fonttype": "none"}
    figure, axes = plt.subplots(1, len(curves), figsize=(11, 3), sharey=True, layout="constrained")
    for axis, (album, methods) in zip(axes, curves.items(), strict=True):
        for (method, runs), colour in zip(methods.items(), ("#1f6feb", "#8c8c8c"), strict=True):
            for number, run in enumerate(runs):
                axis.plot(100 * np.array(run), color=colour, label=None if number else method)
        axis.axhline(100 * GOAL, color="black", linestyle=":", linewidth=0.8)
        axis.set(title=album, xlabel="Actions", ylim=(0, 102))
        axis.spines[["top", "right"]].set_visible(False)
    axes[0].set_ylabel("Faces rightly named, %")
    axes[0].legend(frameon=False, loc="lower right")
    PLOT.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(PLOT, metadata={"Date": None})


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--shared", type=Path, default=ROOT.parent / "shared")
    parser.add_argument("--models", type=Path, default=ROOT / ".cache" / "models")
    parser.add_argument("--split", choices=("report", "fit"), default="report")
    parser.add_argument("--seeds", type=int, default=1)
    args = parser.parse_args()
    bench = Bench(args.shared, ROOT / ".cache", args.models, args.split, args.seeds)
    curves: dict[str, dict[str, list[list[float]]]] = {}
    print("| Album | Faces to name | Our actions | The peer's | Ratio |\n|---|---|---|---|---|")
    with threadpool_limits(1), embedded_client(Setup(args.models)) as client:
        for album in SCENARIOS:
            runs = curves[album] = {"Whosin's questions": [], "The peer's groups": []}
            for folder in bench.folders(album):
                truth, library = Truth(folder), client.create_library(folder.name)
                bench.peer(folder)
                result = bench.work / "albums" / f"peer-{folder.name}.jsonl"
                ours = progress(follow_questions(library, folder, truth), truth)
                peers = progress(name_peers_groups(result, truth), truth)
                library.delete()
                for kept, run in zip(runs.values(), (ours, peers), strict=True):
                    kept.append(run)
                counts = (folder.name, truth.named, len(ours) - 1, len(peers) - 1)
                print(
                    "|", *(f"{c} |" for c in counts), f"{counts[2] / counts[3]:.2f} |", flush=True
                )
    plot(curves)


if __name__ == "__main__":
    main()
