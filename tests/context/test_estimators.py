from datetime import datetime, timedelta

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from training.context import hide_labels, read_families
from whosin_server.inference.album import Photo
from whosin_server.inference.context import Context, Presence, Scenes, Weights

ANN, BOB, CY, DEE = range(4)
HOME, CLUB = (48.85, 2.35), (48.9, 2.4)
WEIGHTS = Weights(popularity=1, place=2, event=2, company=1)


def context_of(*photos, people_count=4):
    """Each photo is a day, a position and {person: probability}; rows are in the order given."""
    by_id, sightings = {}, []
    for row, (day, position, people) in enumerate(photos):
        taken_at = None if day is None else datetime(2024, 1, 1) + timedelta(day)
        by_id[f"{row:03}"] = Photo(f"{row:03}", (), taken_at, position)
        sightings += [(row, person, weight) for person, weight in people.items()]
    rows, people, weights = np.array(sightings).reshape(-1, 3).T
    presence = Presence(rows.astype(np.intp), people.astype(np.intp), weights)
    return Context(Scenes(by_id.values()), presence, people_count, weights=WEIGHTS)


def likeliest(context, row, company):
    order = np.argsort(-context.estimate(row, company).weighted, kind="stable")
    return [person for person in order.tolist() if person not in company]


def test_numbers_worked_by_hand():
    context = context_of(
        (0, CLUB, {}),
        (0, CLUB, {CY: 0.5}),
        (7, CLUB, {BOB: 1}),
        (9, HOME, {ANN: 1}),
        (9, HOME, {ANN: 1}),
    )
    estimate = context.estimate(0)
    # Popularity gives (3, 2, 1, 1) / 7; the place makes that (6, 11, 2, 2) / 21.
    assert np.exp(estimate.log_ratios["popularity"]) / 4 == pytest.approx(
        np.array([3, 2, 1, 1]) / 7
    )
    assert estimate.weighted == pytest.approx(np.array([12, 22, 14.5, 4]) / 52.5)


def test_a_companion_suggests_who_is_usually_beside_them():
    context = context_of(
        (0, None, {ANN: 1}), (0, None, {ANN: 1, BOB: 1}), *[(0, None, {CY: 1})] * 2
    )
    assert likeliest(context, 0, {})[0] == CY
    assert likeliest(context, 0, {ANN: 1}) == [BOB, CY, DEE]
    assert context.estimate(0, {ANN: 1}).log_ratios["company"][ANN] == pytest.approx(0)


def test_a_source_switched_off_says_nothing():
    context = context_of(
        (0, None, {}), (0, None, {BOB: 1}), (5, None, {ANN: 1}), (6, None, {ANN: 1})
    )
    estimate = context.estimate(0, sources={"popularity"})
    assert list(estimate.log_ratios) == ["popularity"]
    assert estimate.weighted == pytest.approx(np.array([3, 2, 1, 1]) / 7)


def test_a_photo_from_outside_gets_popularity():
    assert context_of((0, HOME, {CY: 1})).estimate(None).weighted == pytest.approx(
        [0.2, 0.2, 0.4, 0.2]
    )


def test_an_empty_library_and_an_empty_address_book():
    assert context_of().estimate(None).weighted == pytest.approx([0.25] * 4)
    assert likeliest(context_of((0, HOME, {}), people_count=0), 0, {}) == []


def test_a_crowd_is_no_company():
    crowd = dict.fromkeys(range(100), 1)
    context = context_of((0, None, crowd), (0, None, crowd), people_count=100)
    assert not context.estimate(0, {ANN: 1}).counts["company"].any()


PEOPLE = st.dictionaries(st.integers(0, 3), st.floats(0.01, 1), max_size=3)
PHOTOS = st.tuples(st.sampled_from([None, 0, 1]), st.sampled_from([None, HOME, CLUB]), PEOPLE)


@given(PHOTOS, st.lists(PHOTOS, max_size=8), PEOPLE)
def test_a_photo_never_votes_for_itself(photo, others, company):
    estimate = context_of(photo, *others).estimate(0, company)
    blank = context_of((*photo[:2], {}), *others).estimate(0, company)
    assert estimate.weighted == pytest.approx(blank.weighted)
    assert np.exp(sum(estimate.log_ratios.values())) / 4 == pytest.approx(estimate.weighted)


def test_the_order_of_sightings_changes_no_digit():
    rng = np.random.default_rng(0)
    photos = {str(n): Photo(str(n), (), datetime(2024, 1, 1 + n % 3), HOME) for n in range(20)}
    columns = rng.integers(20, size=300), rng.integers(4, size=300), rng.random(300) / 4
    first, second = (
        Context(Scenes(photos.values()), Presence(*(c[order] for c in columns)), 4)
        for order in (rng.permutation(300), rng.permutation(300))
    )
    assert (first.estimate(3, {ANN: 0.7}).weighted == second.estimate(3, {ANN: 0.7}).weighted).all()


def test_context_alone_beats_chance_on_real_albums(shared):
    family = read_families(shared, "report")[0]
    labelled, questions = hide_labels(family, 0.5, np.random.default_rng(0))
    context = Context(labelled.scenes, labelled.presence, labelled.people_count)
    hits = [q.answer in likeliest(context, q.row, q.company)[:5] for q in questions[:500]]
    assert np.mean(hits) > 10 * 5 / family.people_count
