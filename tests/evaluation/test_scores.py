import csv
import json
import runpy
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import roc_curve

from whosin_server.evaluation.scores import Answer, Guess, Scores
from whosin_server.evaluation.truth import KnownFace, Spot, Truth

NAMES = ["", "ann", "bob", "cy", "dee", "eve"]


def spot(x, photo="p.jpg"):
    return Spot(Path(photo), x, 0.5, 0.1)


def answer(x, **chances):
    return Answer(spot(x), [Guess(name.removeprefix("nobody"), p) for name, p in chances.items()])


@pytest.mark.parametrize(("kind", "mistakes", "tagged"), [("clear", 3, 0), ("real", 2, 1 / 3)])
def test_figures_worked_by_hand(kind, mistakes, tagged):
    listed = {0.1: "ann", 0.3: "bob", 0.5: "", 0.7: "cy"}
    truth = Truth([KnownFace(spot(x), name, kind) for x, name in listed.items()])
    answers = [
        answer(0.11, ann=0.95, bob=0.05),
        answer(0.3, ann=0.65, bob=0.35),
        answer(0.5, nobody=0.85, cy=0.15),
        answer(0.75, dee=0.99),
    ]
    scores = Scores(truth, {Path("p.jpg"): answers})
    assert (scores.error, scores.missed, scores.twice) == (mistakes / 4, 1 / 4, 1)
    assert (scores.hit_rate(1), scores.hit_rate(2), scores.tagged) == (1 / 3, 2 / 3, tagged)
    assert scores.calibration_error == pytest.approx((0.05 + 0.65 + 0.15) / 3)
    assert [mistake.spot.x for mistake in scores.mistakes] == [0.75, 0.3, 0.7][-mistakes:]


def test_finding_no_face_at_all_is_scored():
    scores = Scores(Truth([KnownFace(spot(0.5), "ann")]), {})
    assert (scores.error, scores.tagged, scores.hit_rate(5), scores.calibration_error) == (
        1,
        0,
        0,
        0,
    )
    assert [rates.tolist() for rates in scores.roc(3)] == [[0], [0]]


def random_album(seed, kind, wobble):
    """Mostly right answers with tied probabilities, among missed and unlisted faces."""
    rng = np.random.default_rng(seed)
    faces, answers = [], {}
    for number in range(150):
        found = answers[Path(f"{number}.jpg")] = []
        for x in (0.2, 0.4, 0.6):
            name = str(rng.choice(NAMES))
            chances = rng.dirichlet([2.5 if other == name else 0.15 for other in NAMES]).round(2)
            guesses = [Guess(NAMES[i], chances[i].item()) for i in np.argsort(-chances)]
            found.append(Answer(spot(x + rng.normal(0, wobble), f"{number}.jpg"), guesses))
            if rng.random() > wobble:
                faces.append(KnownFace(spot(x, f"{number}.jpg"), name, kind))
    return Truth(faces), answers


def test_the_roc_curve_is_scikit_learns():
    truth, answers = random_album(0, "clear", wobble=0)
    scores = Scores(truth, answers)
    pairs = [(g.name == o.name, g.probability) for o in scores.listed for g in o.answer.names]
    expected = roc_curve(*zip(*pairs, strict=True), drop_intermediate=False)[:2]
    assert np.array(scores.roc(len(NAMES) - 1)) == pytest.approx(np.array(expected))


@pytest.mark.parametrize("kind", ["clear", "real"])
@pytest.mark.parametrize(("seed", "wobble"), [(0, 0.002), (1, 0.02), (2, 0.03)])
def test_figures_agree_with_the_reference_scorer(shared, tmp_path, seed, wobble, kind):
    truth, answers = random_album(seed, kind, wobble)
    with (tmp_path / "truth.csv").open("w", newline="") as table:
        rows = [(*vars(face.spot).values(), face.name, "", kind) for face in truth.faces]
        csv.writer(table).writerows([("file", "x", "y", "size", "name", "who", "kind"), *rows])
    with (tmp_path / "result").open("w") as lines:
        for photo, found in answers.items():
            faces = [
                {"box": {"x": a.spot.x, "y": a.spot.y}, "candidates": list(map(vars, a.guesses))}
                for a in found
            ]
            print(json.dumps({"file": str(photo), "faces": faces}), file=lines)
    theirs = runpy.run_path(shared / "tools" / "score.py")["score"](tmp_path, tmp_path / "result")

    ours = Scores(truth, answers)
    figures = (
        ours.error,
        ours.missed,
        ours.tagged,
        ours.hit_rate(3),
        ours.calibration_error,
        ours.twice,
    )
    keys = "error", "missed", "tagged", "top3", "ece", "twice"
    assert figures == pytest.approx([theirs[key] for key in keys])
