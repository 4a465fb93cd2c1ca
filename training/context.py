"""Fit the context's weights on PIPA's albums, which say who is in each photo."""

import csv
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from whosin_server.common.arrays import Doubles
from whosin_server.inference.album import Photo
from whosin_server.inference.context import SOURCES, Context, Presence, Scenes, Weights
from whosin_server.inference.context.estimators import DEFAULT_WEIGHTS, WEIGHTS_FILE

# With fewer, any list of five names is right.
MIN_PEOPLE = 6
LABELLED_SHARES = (0.1, 0.5)
_QUESTIONS_PER_FAMILY = 40
_FITTED = ("popularity", "event", "company")

Albums = dict[str, dict[str, set[str]]]
"""Album, then photo, then the people in it."""


@dataclass(frozen=True)
class Family:
    """Albums that share people, taken as one library."""

    scenes: Scenes
    presence: Presence
    people_count: int


@dataclass(frozen=True)
class Question:
    """Who is this, in the photo at `row`, beside the labelled `company`?"""

    row: int
    company: dict[int, float]
    answer: int


def fit(shared: Path, work: Path, models: Path) -> None:
    rng = np.random.default_rng(0)
    exams = []
    for family in read_families(shared, "fit"):
        for share in LABELLED_SHARES:
            labelled, questions = hide_labels(family, share, rng)
            exams.append((labelled, questions[:_QUESTIONS_PER_FAMILY]))

    def surprise(log_weights: Doubles) -> float:
        weights = replace(DEFAULT_WEIGHTS, **dict(zip(_FITTED, np.exp(log_weights), strict=True)))
        return float(np.mean(list(_surprises(exams, weights))))

    best = minimize(surprise, np.zeros(len(_FITTED)), method="L-BFGS-B", tol=1e-5).x
    fitted = dict(zip(_FITTED, np.exp(best).round(2).tolist(), strict=True))
    WEIGHTS_FILE.write_text(json.dumps(fitted, indent=2) + "\n")


def read_families(shared: Path, split: str) -> list[Family]:
    """Return every other family by size: `report` has the largest, `fit` the next."""
    albums: Albums = defaultdict(lambda: defaultdict(set))
    with (shared / "data" / "layouts.csv").open(newline="") as table:
        for row in csv.DictReader(table):
            albums[row["album"]][row["photo"]].add(row["person"])

    circles: list[tuple[set[str], Albums]] = []
    for name, photos in albums.items():
        people, members = set[str]().union(*photos.values()), {name: photos}
        related = [circle for circle in circles if circle[0] & people]
        circles = [circle for circle in circles if not circle[0] & people]
        for others, their_albums in related:
            people, members = people | others, members | their_albums
        circles.append((people, members))
    circles.sort(key=lambda circle: (-len(circle[0]), min(circle[1])))
    chosen = [circle for circle in circles if len(circle[0]) >= MIN_PEOPLE][split == "fit" :: 2]
    return [_to_family(sorted(people), members) for people, members in chosen]


def hide_labels(
    family: Family, labelled_share: float, rng: np.random.Generator
) -> tuple[Family, list[Question]]:
    """Keep a random share of the labels, and ask for each of the others, in random order."""
    truth = family.presence
    kept = rng.random(len(truth.rows)) < labelled_share
    company: defaultdict[int, dict[int, float]] = defaultdict(dict)
    for row, person in zip(truth.rows[kept].tolist(), truth.people[kept].tolist(), strict=True):
        company[row][person] = 1.0
    questions = [
        Question(row, company[row], person)
        for row, person in rng.permutation(np.c_[truth.rows, truth.people][~kept]).tolist()
    ]
    labels = Presence(truth.rows[kept], truth.people[kept], truth.weights[kept])
    return replace(family, presence=labels), questions


def _to_family(people: Sequence[str], albums: Albums) -> Family:
    # PIPA has no times, so each album is dated as one event.
    photos, sightings = {}, []
    column_of = {person: column for column, person in enumerate(people)}
    for day, album in enumerate(sorted(albums)):
        for photo_id, present in albums[album].items():
            photos[photo_id] = Photo(photo_id, (), datetime(2000, 1, 1) + timedelta(days=day))
            sightings += [(photo_id, column_of[person]) for person in sorted(present)]
    scenes = Scenes(photos.values())
    rows, columns = np.array([(scenes.row_of[photo], column) for photo, column in sightings]).T
    return Family(scenes, Presence(rows, columns, np.ones(len(rows))), len(people))


def _surprises(exams: Sequence[tuple[Family, list[Question]]], weights: Weights) -> Iterator[float]:
    for family, questions in exams:
        context = Context(family.scenes, family.presence, family.people_count, weights=weights)
        for question in questions:
            # Popularity must also stand alone, as it does for a photo with no time.
            for sources in (SOURCES, ("popularity",)):
                odds = context.estimate(question.row, question.company, sources=sources).weighted
                odds[list(question.company)] = 0
                yield -np.log(odds[question.answer] / odds.sum())
