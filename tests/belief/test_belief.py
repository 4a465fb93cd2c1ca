from collections import defaultdict
from dataclasses import replace
from functools import reduce

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from whosin.errors import InvalidArgumentError
from whosin.v1.evidence_pb2 import FocalSet, Masses, MassFunction
from whosin_server.belief import (
    MassFunctions,
    TooManyFocalSetsError,
    bracket,
    conflict,
    conjoin,
    dempster,
    discount,
    measure,
)
from whosin_server.common.evidence import from_messages, to_messages

SIZE = 5
FRAME = frozenset(range(SIZE))
hypotheses = st.integers(0, SIZE - 1)


@st.composite
def messages(draw):
    sets = draw(st.lists(st.frozensets(hypotheses, min_size=1), max_size=4))
    singletons = draw(st.lists(hypotheses, max_size=3))
    weights = [draw(st.integers(1, 50)) for _ in [*sets, *singletons]]
    masses = [weight / sum(weights) for weight in weights]
    contests = draw(st.lists(st.tuples(hypotheses, st.integers(0, 10)), max_size=6))
    return MassFunction(
        focal_sets=[FocalSet(hypotheses=s, mass=m) for s, m in zip(sets, masses, strict=False)],
        singletons=Masses(hypotheses=singletons, masses=masses[len(sets) :]),
        contests=Masses(hypotheses=[h for h, _ in contests], masses=[m / 10 for _, m in contests]),
    )


def read(*rows, size=SIZE):
    return from_messages(rows, size, lambda row: f"rows[{row}]")


def brute_conjoin(left, right):
    result = defaultdict(float)
    for a, mass_a in left.items():
        for b, mass_b in right.items():
            result[a & b] += mass_a * mass_b
    return result


def expand(message):
    base = defaultdict(float)
    for focal in message.focal_sets:
        base[frozenset(focal.hypotheses)] += focal.mass
    for one, mass in zip(message.singletons.hypotheses, message.singletons.masses, strict=True):
        base[frozenset([one])] += mass
    contests = zip(message.contests.hypotheses, message.contests.masses, strict=True)
    supports = [{FRAME - {one}: mass, FRAME: 1 - mass} for one, mass in contests]
    return reduce(brute_conjoin, supports, base or {FRAME: 1.0})


def assert_matches(functions, row, masses):
    kept = sum(mass for members, mass in masses.items() if members)
    assert conflict(functions)[row] == pytest.approx(1 - kept, abs=1e-12)
    measures = measure(functions)
    for one in FRAME:
        holding = [(len(members), mass) for members, mass in masses.items() if one in members]
        holding = [(size, mass / kept) for size, mass in holding] if kept else [(SIZE, 1.0)]
        expected = [
            sum(mass for size, mass in holding if size == 1),
            sum(mass / size for size, mass in holding),
            sum(mass for _, mass in holding),
        ]
        found = [measures.belief, measures.pignistic, measures.plausibility]
        assert [table[row, one] for table in found] == pytest.approx(expected, abs=1e-10)


@given(st.lists(st.tuples(messages(), messages(), messages()), min_size=1, max_size=3))
def test_the_conjunctive_rule_matches_brute_force(rows):
    combined = conjoin(*(read(*column) for column in zip(*rows, strict=True)))
    for index, row in enumerate(rows):
        assert_matches(combined, index, reduce(brute_conjoin, map(expand, row)))


@given(messages(), messages())
def test_dempsters_rule_removes_all_but_total_conflict(left, right):
    masses = brute_conjoin(expand(left), expand(right))
    kept = sum(mass for members, mass in masses.items() if members)
    normalised = {members: mass / kept for members, mass in masses.items() if members and kept}
    assert_matches(dempster(read(left), read(right)), 0, normalised)


@given(messages(), st.integers(0, 10))
def test_discounting_a_base_matches_brute_force(message, tenths):
    message.ClearField("contests")
    masses = defaultdict(float, {s: m * (1 - tenths / 10) for s, m in expand(message).items()})
    masses[FRAME] += tenths / 10
    assert_matches(discount(read(message), np.array([tenths / 10])), 0, masses)


def test_discounting_weakens_a_contest():
    certain = read(MassFunction(contests=Masses(hypotheses=[2], masses=[1])))
    assert_matches(discount(certain, np.array([0.25])), 0, {FRAME - {2}: 0.75, FRAME: 0.25})


@given(st.lists(messages(), min_size=1, max_size=3))
def test_the_wire_loses_nothing(rows):
    again = read(*to_messages(read(*rows))).take(np.arange(len(rows))[::-1])
    for index, row in enumerate(reversed(rows)):
        assert_matches(again, index, expand(row))


def test_zadehs_doctors_agree_on_what_both_doubt():
    first = MassFunctions.from_probabilities(np.array([[0.99, 0.01, 0.0]]))
    second = MassFunctions.from_probabilities(np.array([[0.0, 0.01, 0.99]]))
    assert conflict(conjoin(first, second)) == pytest.approx([0.9999])
    assert measure(dempster(first, second)).belief[0] == pytest.approx([0, 1, 0])


@given(st.lists(st.floats(-20, 20), min_size=SIZE, max_size=SIZE))
def test_likelihood_ratios_and_a_prior_follow_bayes(log_ratios):
    prior = np.array([[0.1, 0.2, 0.3, 0.15, 0.25]])
    evidence = read(*to_messages(MassFunctions.from_log_ratios(np.array([log_ratios]))))
    posterior = prior * np.exp(log_ratios)
    found = measure(dempster(MassFunctions.from_probabilities(prior), evidence)).pignistic
    assert found == pytest.approx(posterior / posterior.sum(), rel=1e-6)


@pytest.mark.parametrize("spared", [1.0, 0.5, 1e-3])
def test_few_nodes_integrate_a_large_frame(spared):
    size = 3000
    functions = replace(
        MassFunctions.vacuous(1, size), log_spared=np.full((1, size), np.log(spared))
    )
    agreement = 1 - (1 - spared) ** size
    assert measure(functions).plausibility[0, 0] == pytest.approx(spared / agreement, rel=1e-9)


def test_overwhelming_evidence_stays_finite():
    against = MassFunctions.from_log_ratios(np.array([[-9000.0, -9001.0, -20000.0]]))
    assert measure(against).pignistic[0] == pytest.approx([0.731059, 0.268941, 0], abs=1e-6)
    support = MassFunctions.from_log_ratios(np.array([[9000.0, 8000.0, 0.0]]))
    veto = MassFunctions.from_log_ratios(np.array([[-np.inf, 0.0, 0.0]]))
    assert measure(dempster(support, veto)).pignistic[0, 0] == 0


def test_an_explosion_of_focal_sets_is_refused():
    rng = np.random.default_rng(0)
    sets = [FocalSet(hypotheses=rng.choice(60, 50), mass=1 / 40) for _ in range(120)]
    sources = [read(MassFunction(focal_sets=sets[k::3]), size=60) for k in range(3)]
    with pytest.raises(TooManyFocalSetsError):
        conjoin(*sources)


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [
        ({"singletons": {"hypotheses": [1], "masses": [0.5]}}, r" has .* sum to 0.5, not 1"),
        ({"singletons": {"hypotheses": [1], "masses": [0]}}, r" has .* sum to 0, not 1"),
        ({"singletons": {"hypotheses": [5], "masses": [1]}}, r".singletons.hypotheses holds 5"),
        ({"contests": {"hypotheses": [1, 2], "masses": [1]}}, r".contests.* differ in length"),
        ({"contests": {"hypotheses": [1], "masses": [np.nan]}}, r".contests.masses holds nan"),
        ({"contests": {"hypotheses": [1], "masses": [-0.1]}}, r".contests.masses holds -0.1"),
        ({"focal_sets": [{"mass": 1}]}, r".focal_sets\[0\] is the empty set"),
        ({"focal_sets": [{"hypotheses": [9], "mass": 1}]}, r".focal_sets\[0\].hypotheses holds 9"),
        ({"focal_sets": [{"complement": True, "mass": 2}]}, r".focal_sets\[0\].mass holds 2"),
        ({"focal_sets": [{"complement": True}] * 65}, r".focal_sets lists 65 sets"),
    ],
)
def test_a_malformed_message_is_refused_by_field(fields, complaint):
    with pytest.raises(InvalidArgumentError, match=r"rows\[1\]" + complaint):
        read(MassFunction(focal_sets=[{"complement": True, "mass": 1}]), MassFunction(**fields))


@given(messages(), st.frozensets(hypotheses, min_size=1, max_size=SIZE - 1))
def test_the_belief_in_a_set_matches_brute_force(message, members):
    masses = {focal: mass for focal, mass in expand(message).items() if focal and mass}
    masses = masses or {FRAME: 1.0}
    inside = sum(mass for focal, mass in masses.items() if focal <= members)
    touching = sum(mass for focal, mass in masses.items() if focal & members)
    found = bracket(read(message), np.isin(np.arange(SIZE), list(members)))
    total = sum(masses.values())
    assert np.concatenate(found) == pytest.approx([inside / total, touching / total], abs=1e-9)
