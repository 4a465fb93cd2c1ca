import math
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from whosin.errors import InvalidArgumentError
from whosin.v1.fusion_pb2 import Inquiry, RankFacesRequest, SettleFacesRequest
from whosin.v1.ranking_pb2 import (
    CANDIDATE_KIND_NOT_A_FACE,
    CANDIDATE_KIND_UNKNOWN,
    STRATEGY_ADAPTIVE,
    STRATEGY_CONTEST,
    STRATEGY_FACE,
    STRATEGY_REINFORCE,
)
from whosin_server.common.window import Threshold
from whosin_server.fusion.paper import THRESHOLDS
from whosin_server.fusion.servicer import FusionServicer

ANN, BOB, CAT = 3, 4, 5
PEOPLE = ["ann", "bob", "cat"]
WINDOWED = [STRATEGY_ADAPTIVE, STRATEGY_CONTEST, STRATEGY_REINFORCE]
EVEN = {"singletons": {"hypotheses": [1, ANN, BOB, CAT], "masses": [0.25] * 4}}


def support(masses):
    return {
        "singletons": {"hypotheses": list(masses), "masses": list(masses.values())},
        "focal_sets": [{"complement": True, "mass": max(1 - sum(masses.values()), 0)}],
    }


def inquiry(*sources, photos=("",), **fields):
    return Inquiry(
        person_ids=PEOPLE,
        faces=[{"face_id": f"f{n}", "photo_id": p, "quality": 0.5} for n, p in enumerate(photos)],
        sources=[{"name": f"s{n}", "evidence": evidence} for n, evidence in enumerate(sources)],
        **fields,
    )


def witnessed(strategy, beliefs, **measures):
    count = len(beliefs)
    measures = {"seconds": 0, **measures}
    return inquiry(
        strategy=strategy,
        prior=EVEN,
        witnesses=[
            {"face_id": f"w{n}", "photo_id": f"p{n}", "quality": 0.8, "belief": support(belief)}
            for n, belief in enumerate(beliefs)
        ],
        links={
            "pairs": {"first": [0] * count, "second": range(1, count + 1)},
            **{name: np.broadcast_to(value, count).tolist() for name, value in measures.items()},
        },
    )


def rank(message, max_candidates=10):
    request = RankFacesRequest(inquiry=message, max_candidates=max_candidates)
    return FusionServicer().rank_faces(request).rankings


def by_name(ranking):
    kinds = {CANDIDATE_KIND_UNKNOWN: "nobody", CANDIDATE_KIND_NOT_A_FACE: "no face"}
    return {c.person_id or kinds[c.kind]: c for c in ranking.candidates}


def odds(message, name, against="cat"):
    found = by_name(rank(message)[0])
    return found[name].probability / found[against].probability


def test_two_sources_worked_by_hand():
    either = {
        "focal_sets": [{"hypotheses": [BOB, 1, 2], "mass": 0.5}, {"complement": True, "mass": 0.5}]
    }
    [ranking] = rank(inquiry([support({ANN: 0.6})], [either], strategy=STRATEGY_FACE))
    # {ann} 0.3, {bob, unknowns} 0.2, frame 0.2, empty 0.3.
    assert ranking.conflict == pytest.approx(0.3)
    found = {n: (c.belief, c.probability, c.plausibility) for n, c in by_name(ranking).items()}
    assert list(found) == ["ann", "nobody", "bob", "no face", "cat"]
    assert found["ann"] == pytest.approx((3 / 7, 3 / 7 + 2 / 42, 5 / 7))
    assert found["nobody"] == pytest.approx((0, 4 / 21 + 4 / 42, 4 / 7))


def test_a_discount_weakens_a_source():
    message = inquiry([support({ANN: 1})], strategy=STRATEGY_FACE)
    message.sources[0].discount = 0.25
    assert by_name(rank(message)[0])["ann"].belief == pytest.approx(0.75)


@pytest.mark.parametrize(("weight", "expected"), [(0, 1), (0.5, 2), (1, 4), (2, 16)])
def test_a_weight_is_a_power_of_the_likelihood_ratio(weight, expected):
    message = inquiry([support({ANN: 0.75})], prior=EVEN, weights={"s0": weight})
    assert odds(message, "ann") == pytest.approx(expected)


def test_a_source_may_speak_of_some_faces_only():
    message = inquiry([support({BOB: 0.9})], photos=("a", "b"), prior=EVEN)
    message.sources[0].faces.append(1)
    first, second = map(by_name, rank(message))
    assert (first["bob"].probability, second["bob"].probability) == pytest.approx((0.25, 10 / 13))


def test_each_source_reports_its_change_to_the_log_odds():
    against = {"contests": {"hypotheses": [ANN], "masses": [0.5]}}
    [ranking] = rank(inquiry([support({ANN: 0.9})], [against], prior=EVEN))
    effects = [(e.source, e.weight) for e in by_name(ranking)["ann"].sources]
    assert effects[:2] == [("s0", pytest.approx(math.log(10))), ("s1", pytest.approx(-math.log(2)))]


def test_nobody_known_is_always_listed_and_the_ruled_out_never():
    assert list(by_name(rank(inquiry([support({ANN: 0.5, BOB: 0.4})]), 1)[0])) == ["ann", "nobody"]
    assert list(by_name(rank(inquiry([support({ANN: 1})]))[0])) == ["ann", "nobody"]


def phi(value, threshold):
    return 1 / (1 + math.exp(-threshold.slope * (value - threshold.middle)))


def test_contesting_follows_equations_18_to_23(monkeypatch):
    monkeypatch.setitem(THRESHOLDS, "contest", Threshold(0.2, 10))
    message = witnessed(STRATEGY_CONTEST, [{ANN: 0.8}, {ANN: 0.5, BOB: 0.5}], intersections=0.02)
    alpha = 1 - phi(0.02, THRESHOLDS["contest"])
    assert odds(message, "ann") == pytest.approx((1 - 0.8 * alpha) * (1 - 0.5 * alpha), rel=5e-3)
    assert odds(message, "bob") == pytest.approx(1 - 0.5 * alpha, rel=5e-3)
    witnesses = by_name(rank(message)[0])["ann"].witnesses
    assert [(w.face_id, w.photo_id, w.weight < 0) for w in witnesses] == [
        ("w0", "p0", True),
        ("w1", "p1", True),
    ]


def test_reinforcing_follows_equations_24_to_27():
    message = witnessed(STRATEGY_REINFORCE, [{ANN: 0.8}, {ANN: 0.5}], intersections=0.9)
    alpha = phi(0.9, THRESHOLDS["reinforce"])
    assert 1 / odds(message, "ann") == pytest.approx(
        (1 - 0.8 * alpha) * (1 - 0.5 * alpha), rel=5e-3
    )


@pytest.mark.parametrize("strategy", WINDOWED)
@pytest.mark.parametrize("gap", [{"seconds": 1e6}, {"seconds": -1}, {"metres": 1e6}])
def test_clothes_say_nothing_outside_the_window(strategy, gap):
    alike = witnessed(strategy, [{ANN: 1}], intersections=1, clothes_log_ratios=5, **gap)
    unlike = witnessed(strategy, [{ANN: 1}], intersections=0, clothes_log_ratios=-5, **gap)
    assert odds(alike, "ann") == pytest.approx(odds(unlike, "ann"), rel=1e-3)


def test_the_same_clothes_name_a_face_and_say_who_showed_it():
    message = witnessed(STRATEGY_ADAPTIVE, [{BOB: 1}, {ANN: 1}], clothes_log_ratios=[-4, 4])
    first = rank(message)[0].candidates[0]
    assert (first.person_id, first.witnesses[0].face_id) == ("ann", "w1")
    assert {effect.source: effect.weight for effect in first.sources}["clothes"] > 1


def test_a_burst_counts_once():
    once = witnessed(STRATEGY_ADAPTIVE, [{ANN: 1}], clothes_log_ratios=3)
    burst = witnessed(STRATEGY_ADAPTIVE, [{ANN: 1}] * 8, clothes_log_ratios=3, redundancies=7 / 8)
    once.population = burst.population = 500
    assert odds(burst, "ann") == pytest.approx(odds(once, "ann"))


@pytest.mark.parametrize("strategy", WINDOWED)
@pytest.mark.parametrize("prior", [True, False])
def test_ten_thousand_neighbours_give_a_defined_answer(strategy, prior):
    message = witnessed(
        strategy,
        [{ANN + n % 3: 1} for n in range(10_000)],
        intersections=float(strategy != STRATEGY_CONTEST),
        face_log_ratios=1e4,
        clothes_log_ratios=1e4,
    )
    if not prior:
        message.ClearField("prior")
    [ranking] = rank(message)
    assert sum(c.probability for c in ranking.candidates) == pytest.approx(1)
    assert 0 <= ranking.conflict <= 1
    assert all(math.isfinite(e.weight) for c in ranking.candidates for e in c.sources)


@pytest.mark.parametrize("strategy", [*WINDOWED, STRATEGY_FACE])
def test_total_conflict_reads_as_ignorance(strategy):
    sure = [support({ANN: 1})] * 2, [support({BOB: 1})] * 2
    ranking, _ = rank(inquiry(*sure, photos="aa", strategy=strategy))
    assert ranking.conflict == 1
    assert [c.probability for c in ranking.candidates] == pytest.approx([2 / 6, *[1 / 6] * 4])
    assert {(c.belief, c.plausibility) for c in ranking.candidates} == {(0, 1)}


def test_look_alikes_in_one_photo_get_different_names():
    faces = [support({ANN: 0.6, BOB: 0.39}), support({ANN: 0.9, BOB: 0.09})]
    firsts = [r.candidates[0].person_id for r in rank(inquiry(faces, photos="aa", prior=EVEN))]
    assert firsts == ["bob", "ann"]
    firsts = [r.candidates[0].person_id for r in rank(inquiry(faces, photos="ab", prior=EVEN))]
    assert firsts == ["ann", "ann"]


@pytest.mark.parametrize(("strategy", "names"), [(STRATEGY_ADAPTIVE, 2), (STRATEGY_FACE, 1)])
def test_only_the_adaptive_strategy_names_two_unmistakable_faces_alike(strategy, names):
    faces = [support({ANN: 1 - 1e-6})] * 2
    rankings = rank(inquiry(faces, photos="aa", prior=EVEN, strategy=strategy))
    assert [r.candidates[0].person_id for r in rankings].count("ann") == names


def test_certainty_survives_a_mirror():
    rankings = rank(inquiry([support({ANN: 1})] * 2, photos="aa", prior=EVEN))
    assert [by_name(ranking)["ann"].probability for ranking in rankings] == [1, 1]


@given(st.lists(st.tuples(*[st.floats(0, 25)] * 3), min_size=2, max_size=6), st.booleans())
def test_nobody_comes_first_twice_and_the_measures_keep_their_order(rows, with_prior):
    faces = [
        support(dict(zip((ANN, BOB, CAT), np.exp(row) / (np.exp(row).sum() + 1), strict=True)))
        for row in rows
    ]
    prior = {"prior": EVEN} if with_prior else {}
    rankings = rank(inquiry(faces, photos="a" * len(rows), strategy=STRATEGY_FACE, **prior))
    firsts = [r.candidates[0].person_id for r in rankings if r.candidates[0].person_id]
    assert len(firsts) == len(set(firsts))
    for ranking in rankings:
        probabilities = [c.probability for c in ranking.candidates]
        assert probabilities == sorted(probabilities, reverse=True)
        assert sum(probabilities) == pytest.approx(1)
        assert all(
            0 <= c.belief <= c.probability <= c.plausibility <= 1 for c in ranking.candidates
        )


def test_settling_carries_a_name_along_a_chain():
    message = inquiry([support({ANN: 0.999}), {}, {}], photos="abc", prior=EVEN)
    message.links.MergeFrom(
        type(message.links)(
            pairs={"first": [1, 2, 1], "second": [0, 1, 2]},
            seconds=[5] * 3,
            face_log_ratios=[8] * 3,
        )
    )
    before = by_name(rank(message)[2])["ann"].probability
    beliefs = FusionServicer().settle_faces(SettleFacesRequest(inquiry=message)).beliefs
    for face, belief in zip(message.faces, beliefs, strict=True):
        face.belief.CopyFrom(belief)
    assert before < 0.3 < 0.5 < by_name(rank(message)[2])["ann"].probability


def test_an_empty_inquiry_gets_an_empty_answer():
    assert not rank(Inquiry())
    assert not FusionServicer().settle_faces(SettleFacesRequest()).beliefs


HALF = {"singletons": {"hypotheses": [ANN], "masses": [0.5]}}
PAIR = {"first": [0], "second": [1]}


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [
        (
            {"sources": [{"name": "beacon", "evidence": [HALF]}]},
            r"sources\['beacon'\].evidence\[0\]",
        ),
        ({"sources": [{"name": "x", "evidence": [{}, {}]}]}, "2 mass functions for 1 faces"),
        ({"sources": [{"name": "x", "evidence": [{}], "faces": [1]}]}, r"\.faces must ascend"),
        ({"sources": [{"name": "x", "evidence": [{}], "discount": 2}]}, r"\.discount holds 2"),
        ({"sources": [{"name": "uniqueness", "evidence": [{}]}]}, r"sources\[0\].name"),
        ({"prior": HALF}, "inquiry.prior"),
        ({"witnesses": [{"belief": HALF}]}, r"witnesses\[0\].belief"),
        ({"witnesses": [{"quality": 2}]}, "quality holds 2"),
        ({"weights": {"typo": 1}}, "weights names 'typo'"),
        ({"weights": {"clothes": -1}}, r"weights\['clothes'\] holds -1"),
        ({"strategy": 9}, "inquiry.strategy"),
        ({"person_ids": ["ann"]}, "person_ids lists someone twice"),
        ({"links": {"pairs": PAIR}}, "links.pairs.second"),
        ({"links": {"pairs": {"first": [0], "second": [0]}}}, "to another face"),
        ({"witnesses": [{}], "links": {"pairs": PAIR, "seconds": [1, 2]}}, "links.seconds has 2"),
        ({"witnesses": [{}], "links": {"pairs": PAIR, "metres": [math.nan]}}, "metres holds nan"),
        ({"witnesses": [{}] * 50_001}, "witnesses has 50,001; the limit"),
        ({"faces": [{}] * 5000, "person_ids": map(str, range(5000))}, "send fewer photos"),
    ],
)
def test_a_malformed_inquiry_is_refused_by_field(fields, complaint):
    message = inquiry()
    message.MergeFrom(Inquiry(**fields))
    with pytest.raises(InvalidArgumentError, match=complaint):
        rank(message)


def test_the_manuals_example():
    manual = (Path(__file__).parents[2] / "docs" / "mathematics.md").read_text()
    scope = {}
    exec(manual.split("```python")[1].split("```")[0], scope)
    first = FusionServicer().rank_faces(scope["request"]).rankings[0].candidates[0]
    assert first.person_id == "ann"
    measures = first.belief, first.probability, first.plausibility
    assert measures == pytest.approx((0.72, 0.83, 1), abs=0.005)


def weights(*log_ratios):
    return {"weights": np.array([0, 0, 0, *log_ratios], "<f4").tobytes()}


def test_weights_are_the_supports_and_contests_that_they_stand_for():
    written = support({ANN: 0.75}) | {"contests": {"hypotheses": [BOB], "masses": [0.5]}}
    given = [weights(math.log(4), math.log(0.5), 0), written]
    weighed, listed = map(by_name, rank(inquiry(given, photos=("a", "b"), strategy=STRATEGY_FACE)))
    assert weighed["ann"].belief == pytest.approx(0.75)
    for name in listed:
        for measure in ("belief", "probability", "plausibility"):
            assert getattr(weighed[name], measure) == pytest.approx(getattr(listed[name], measure))


@pytest.mark.parametrize("fields", [{}, {"prior": EVEN}, {"weights": {"s1": 0.5}}])
def test_leaving_out_the_reasons_changes_no_number(fields):
    sources = (
        [weights(2, -1, 0.5), weights(1, 1, -math.inf)],
        [weights(-1, 3, 0), weights(0.5, 2, 4)],
        [support({CAT: 0.3}), weights(0, 0, 1)],
    )
    message = inquiry(*sources, photos=("p", "p"), **fields)
    request = RankFacesRequest(inquiry=message, max_candidates=10, without_reasons=True)
    for brief, full in zip(
        FusionServicer().rank_faces(request).rankings, rank(message), strict=True
    ):
        assert not any(candidate.sources for candidate in brief.candidates)
        numbers = (
            np.array([(c.belief, c.probability, c.plausibility) for c in each.candidates])
            for each in (brief, full)
        )
        assert next(numbers) == pytest.approx(next(numbers), abs=1e-6)


@pytest.mark.parametrize(
    ("function", "complaint"),
    [
        (weights(1, 2), "weights has 20 bytes, not 24"),
        (weights(1, 2, math.nan), "weights holds NaN"),
        (weights(1, 2, math.inf), "weights holds NaN or infinity"),
        (weights(1, 2, 3) | support({ANN: 0.5}), "has both weights and masses"),
    ],
)
def test_malformed_weights_are_refused(function, complaint):
    with pytest.raises(InvalidArgumentError, match=complaint):
        rank(inquiry([function]))
