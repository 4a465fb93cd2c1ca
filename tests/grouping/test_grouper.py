"""Grouping made-up faces with the real workers."""

import random
from dataclasses import replace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.ranking.conftest import World
from training.libraries import local_workers
from whosin.v1.evidence_pb2 import MassFunction
from whosin_server.inference.groups.naming import name_clusters

DAY = 1440
DOUBTFUL = MassFunction(singletons={"hypotheses": [0, 1, 2], "masses": [0.8, 0.1, 0.1]})
MURKY, SHARP = 0.1, 0.78


@pytest.fixture
def world(models):
    return World(local_workers(models))


def sets(*clusters):
    return {frozenset(cluster.split()) for cluster in clusters}


def snaps(world, who, face_ids, quality=0.75):
    for face_id in face_ids.split():
        world.snap(face_id, who, quality, minutes=len(world.photos) * DAY)


def test_a_library_with_no_faces_has_no_groups(world):
    world.photo("landscape")
    assert world.groups() == set()


def test_faces_group_by_looks_across_days(world):
    snaps(world, "ann", "a1 a2 a3")
    snaps(world, "bob", "b1 b2")
    snaps(world, "cyd", "c1")
    assert world.groups() == sets("a1 a2 a3", "b1 b2", "c1")


@pytest.mark.parametrize(
    ("outfit", "minutes", "joins"),
    [("red", 3, True), ("red", 30 * DAY, False), ("red", None, False)],
)
def test_clothes_place_a_murky_face_on_the_same_day_alone(world, outfit, minutes, joins):
    for number in range(3):
        ann = world.face(f"a{number}", "ann", outfit="red")
        world.photo(f"p{number}", ann, world.face(f"b{number}", "bob", outfit="blue"))
    world.snap("murky", "ann", MURKY, outfit, minutes)
    anns = ["a0 a1 a2 murky"] if joins else ["a0 a1 a2", "murky"]
    assert world.groups() == sets(*anns, "b0 b1 b2")


def test_a_uniform_joins_nobody(world):
    for number in range(3):
        for who in ("ann", "bob", "cyd"):
            world.snap(f"{who[0]}{number}", who, outfit="uniform", minutes=number)
    world.snap("murky", "dan", MURKY, "uniform")
    assert world.groups() == sets("a0 a1 a2", "b0 b1 b2", "c0 c1 c2", "murky")


def test_sisters_who_are_seen_together_stay_apart(world):
    for number in range(6):
        sisters = [world.face(f"{who}{number}", f"{who}+mother+father") for who in "ab"]
        world.photo(f"p{number}", *sisters, minutes=number * DAY)
    assert world.groups() == sets("a0 a1 a2 a3 a4 a5", "b0 b1 b2 b3 b4 b5")


@pytest.mark.parametrize("other_look", ["ann", "ann+ann+cap"])
def test_a_mirror_does_not_halve_a_person(world, other_look):
    snaps(world, "ann", " ".join(f"a{number}" for number in range(12)))
    snaps(world, other_look, " ".join(f"b{number}" for number in range(12)))
    world.photo("mirror", world.face("real", "ann"), world.face("image", other_look))
    assert max(map(len, world.groups())) >= 25


def test_a_person_may_put_two_faces_of_a_photo_together(world):
    world.photo("mirror", world.face("real", "ann"), world.face("image", "ann+glass"))
    assert world.groups() == sets("real", "image")
    assert world.groups(labels={"real": "ann", "image": "ann"}) == sets("real image")
    assert world.groups(pins={"real": "g", "image": "g"}) == sets("real image")


def test_what_is_no_face_has_no_group_unless_a_user_put_it_in_one(world):
    for face_id in ("r1", "r2", "r3"):
        world.photo(face_id, replace(world.face(face_id, face_id), detection=DOUBTFUL))
    snaps(world, "ann", "a1")
    assert world.groups(non_faces=frozenset({"r3"}), pins={"r2": "g", "r3": "g"}) == sets(
        "r2", "a1"
    )


def test_open_faces_join_their_labelled_person_and_no_other(world):
    snaps(world, "ann", "a1 a2 a3 twin")
    snaps(world, "ann as a baby", "baby")
    labels = {"a1": "ann", "a2": "ann", "baby": "ann", "twin": "twin"}
    found = world.groups(labels=labels, rejections={"a3": frozenset({"twin"})})
    assert found == sets("a1 a2 a3 baby", "twin")


def test_pinned_faces_follow_the_label_among_them_unless_they_reject_it(world):
    snaps(world, "ann", "a1 a2", SHARP)
    snaps(world, "bob", "b1 b2")
    said = {"labels": {"a1": "ann"}, "pins": dict.fromkeys(["a1", "b1", "b2"], "g")}
    assert world.groups(**said) == sets("a1 a2 b1 b2")
    assert world.groups(**said, rejections={"b2": frozenset({"ann"})}) == sets("a1 a2 b1", "b2")


FACES = [f"f{number}" for number in range(12)]
some_faces = st.sampled_from(FACES)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(verdicts=st.dictionaries(some_faces, st.sampled_from(["p", "q", "!p", "?", "+x", "-x"])))
def test_no_group_goes_against_what_was_said(world, verdicts):
    if not world.photos:
        for number, pair in enumerate(zip(FACES[::2], FACES[1::2], strict=True)):
            world.photo(f"p{number}", *(world.face(face, "ann") for face in pair))
    labels = {face: said for face, said in verdicts.items() if said in "pq"}
    found = world.groups(
        labels=labels,
        rejections={face: frozenset("p") for face, said in verdicts.items() if said == "!p"},
        strangers=frozenset(face for face, said in verdicts.items() if said == "?"),
        cannot_link={face: frozenset([said]) for face, said in verdicts.items() if "x" in said},
    )
    assert sorted(face for group in found for face in group) == sorted(FACES)
    for group in found:
        said = {verdicts.get(face) for face in group}
        for clash in ({"p", "q"}, {"p", "!p"}, {"p", "?"}, {"q", "?"}, {"+x", "-x"}):
            assert not clash <= said
        assert all(face in group for face, person in labels.items() if person in said)


def test_arrival_order_changes_nothing(world):
    for day in range(3):
        world.party(["ann", "bob", "cyd", "dan", "eve"], photos=12, day=day)
    expected = world.groups()
    world.photos = dict(random.Random(0).sample(sorted(world.photos.items()), len(world.photos)))
    assert world.groups() == expected
    assert 5 <= len(expected) <= 8


@pytest.mark.parametrize("is_dated", [True, False])
def test_people_are_found_across_a_library_too_large_to_compare_whole(world, is_dated):
    for number in range(3000):
        who = f"regular{number % 7}" if number % 3 else f"guest{number}"
        world.snap(f"{who}/{number}", who, minutes=number * DAY if is_dated else None)
    found = world.groups()
    regulars = [g for g in found if any(face.startswith("regular") for face in g)]
    assert [len({face.split("/")[0] for face in group}) for group in regulars] == [1] * 7


def test_an_id_stays_with_most_of_its_faces():
    previous = {"a": "x", "b": "x", "c": "x", "d": "y"}
    ids = name_clusters([["a"], ["b", "c", "d", "new"]], previous, pins={})
    assert {ids[face] for face in ("b", "c", "d", "new")} == {"x"}
    assert ids["a"] not in ("x", "y")


def test_a_pin_gives_its_id():
    assert set(name_clusters([["a", "b", "c"]], {"a": "x", "b": "x"}, {"c": "p"}).values()) == {"p"}


def test_a_face_that_leaves_the_group_named_after_it_gets_another_id():
    first = name_clusters([["a", "b", "c"]], {}, {})
    second = name_clusters([["a"], ["b", "c"]], first, {})
    assert second["b"] == first["b"] != second["a"]
