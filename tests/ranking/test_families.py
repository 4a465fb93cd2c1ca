"""What real families bring: relatives, children, wrong dates, wrong labels, mirrors and things."""

from dataclasses import replace
from datetime import date

import numpy as np
import pytest

from tests.ranking.test_evidence import chance, first, reasons
from whosin.v1.ranking_pb2 import CANDIDATE_KIND_NOT_A_FACE, STRATEGY_FACE, STRATEGY_REINFORCE
from whosin_server.inference.album import Person

DAY, YEAR = 1440, 525_960


def snaps(world, prefix, who, count, quality=0.7, **traits):
    face_ids = [f"{prefix}{number}" for number in range(count)]
    for face_id in face_ids:
        face = world.face(face_id, who, quality, **traits)
        world.photo(f"photo of {face_id}", face, minutes=len(world.photos) * DAY)
    return face_ids


def names(rankings, face_ids):
    return {first(rankings[face_id]) for face_id in face_ids}


def aged(years):
    return {"age": years, "age_spread": 0.3}


def test_an_unnamed_mother_is_not_called_by_her_daughters_name(world):
    world.photo("portrait", world.face("portrait", "amy+family"), is_reference=True)
    daughter, mother = snaps(world, "d", "amy+family", 60), snaps(world, "m", "mum+family", 60)
    rankings = world.rank(world.album(labels={"portrait": "amy"}))
    assert (names(rankings, daughter), names(rankings, mother)) == ({"amy"}, {""})
    assert max(chance(rankings[face], "amy") for face in mother) < 0.2


@pytest.mark.parametrize("kind", ["rejections", "strangers"])
def test_one_objection_to_a_recurring_stranger_clears_their_other_faces(world, kind):
    world.enrol("ann", "bob")
    double = snaps(world, "x", "ann+ann+x+y+z", 12)
    assert names(world.rank(), double) == {"ann"}
    said = {"x3": frozenset({"ann"})} if kind == "rejections" else frozenset({"x3"})
    assert names(world.rank(world.album(**{kind: said})), double) == {""}


def test_rejecting_a_sisters_one_face_leaves_the_rest_their_name(world):
    world.photo("portrait", world.face("portrait", "amy+family+family"), is_reference=True)
    amy = snaps(world, "a", "amy+family+family", 30)
    world.snap("sister", "sue+family+family")
    album = world.album(labels={"portrait": "amy"}, rejections={"sister": frozenset({"amy"})})
    assert names(world.rank(album), amy) == {"amy"}


@pytest.mark.parametrize("is_settled", [False, True])
@pytest.mark.parametrize("is_labelled", [False, True])
def test_a_face_split_off_is_not_suggested_as_the_same_person(world, is_settled, is_labelled):
    world.enrol("ann")
    rest, [split] = snaps(world, "a", "ann", 5), snaps(world, "s", "ann+x", 1)
    before = None if is_settled else world.ranker.settle(world.album())
    sides = dict.fromkeys([*rest, *["ann"] * is_labelled], frozenset({"+s"}))
    album = world.album(cannot_link=sides | {split: frozenset({"-s"})}, pins={split: "g"})
    rankings = world.rank(album, before)
    if is_settled or is_labelled:
        assert chance(rankings[split], "ann") == 0
    assert names(rankings, rest) == {"ann"}


def test_a_birth_year_tells_two_babies_apart(world):
    for name, born in (("old", 0), ("young", 6)):
        for age in (1, 2, 3):
            world.snap(
                f"{name}{age}", f"{name}+family", 0.6, minutes=(born + age) * YEAR, **aged(age)
            )
            world.labels[f"{name}{age}"] = name
    world.snap("baby", "family+old+young", 0.4, minutes=int(6.5 * YEAR), **aged(0.5))
    ranking = world.rank()["baby"]
    assert chance(ranking, "young") > chance(ranking, "old")
    assert reasons(ranking)["age"] > 0.5


def test_a_stated_birth_date_sorts_a_caption(world):
    world.photo("p", world.face("child", "x", **aged(3)), world.face("adult", "y", **aged(35)))
    people = [Person("kid", born=date(2021, 1, 1)), Person("dad", born=date(1988, 1, 1))]
    rankings = world.rank(world.album(people, mentions={"p": frozenset({"kid", "dad"})}))
    assert chance(rankings["child"], "kid") > 0.8 < chance(rankings["adult"], "dad")


def test_a_name_follows_a_person_through_the_years(world):
    stages = ["ann+a+b", "ann+b+c", "ann+c+d", "ann+d+e"]
    for who, age in zip(stages, (2, 7, 16, 35), strict=True):
        for number in range(4):
            minutes = age * YEAR + number * DAY
            world.snap(f"{age}/{number}", who, 0.7, minutes=minutes, **aged(age))
    world.enrol("bob")
    rankings = world.rank(world.album(labels={"35/0": "ann"}))
    assert first(rankings["2/1"]) == "ann"


def test_a_date_before_someones_birth_counts_against_them_and_is_flagged(world):
    world.enrol("ann", "bob")
    snaps(world, "a", "ann", 5)
    world.snap("reset", "ann", minutes=-24 * YEAR)
    world.snap("unclear", "ann+x", 0.5, minutes=-23 * YEAR)
    rankings = world.rank(world.album([Person("ann", born=date(2015, 1, 1))]))
    best = rankings["reset"].candidates[0]
    assert (best.person_id, best.before_birth) == ("ann", True)
    assert best.probability > 0.9
    assert reasons(rankings["reset"])["birth"] < -3
    assert not rankings["a0"].candidates[0].before_birth
    assert chance(rankings["unclear"], "ann") < chance(world.rank()["unclear"], "ann") / 10


def test_agreeing_machine_tags_name_their_group_and_outvote_a_wrong_one(world):
    ann, bob, eve = (snaps(world, who, who, 10) for who in ("ann", "bob", "eve"))
    tags = {face: {face[:3]: 0.0} for face in (*ann[:4], *bob[:4])} | {ann[9]: {"bob": 0.0}}
    rankings = world.rank(world.album([Person("ann"), Person("bob")], machine_tags=tags))
    assert [names(rankings, faces) for faces in (ann, bob, eve)] == [{"ann"}, {"bob"}, {""}]
    assert chance(rankings[ann[8]], "ann") > 0.9


@pytest.mark.parametrize("probability", [0.3, 0.6, 0.95])
def test_a_lone_tag_is_as_sure_as_it_says(world, probability):
    world.photo("photo", world.face("p", "ann"))
    album = world.album([Person("ann")], machine_tags={"p": {"ann": probability}})
    assert chance(world.rank(album)["p"], "ann") == pytest.approx(probability, abs=0.1)


def test_captions_alone_name_those_whom_they_tell_apart(world):
    mentions = {}
    for number, pair in enumerate([("ann", "bob"), ("ann", "cat"), ("bob", "cat")] * 2):
        faces = [world.face(f"{who}{number}", who) for who in pair]
        world.photo(f"p{number}", *faces, minutes=number * DAY)
        mentions[f"p{number}"] = frozenset(pair)
    world.snap("later", "bob", minutes=99 * DAY)
    album = world.album([Person(name) for name in ("ann", "bob", "cat")], mentions=mentions)
    assert first(world.rank(album)["later"]) == "bob"


def test_a_caption_for_one_of_two_who_are_always_together_is_sure_of_neither(world):
    for number in range(5):
        faces = [world.face(f"{who}{number}", who) for who in ("ann", "bob")]
        world.photo(f"p{number}", *faces, minutes=number * DAY)
    mentions = {f"p{number}": frozenset({"ann"}) for number in range(5)}
    rankings = world.rank(world.album([Person("ann")], mentions=mentions))
    assert max(chance(ranking, "ann") for ranking in rankings.values()) < 0.7


@pytest.mark.parametrize("who", ["ann", "stranger"])
def test_a_label_that_the_rest_contradict_is_doubted_and_kept(world, who):
    world.enrol("ann", "bob")
    snaps(world, "b", "bob", 8)
    slip, *others = snaps(world, "x", who, 8)
    album = world.album(labels={slip: "bob"})
    rankings = world.rank(album)
    assert list(world.ranker.settle(album).doubted) == [slip]
    assert chance(rankings[slip], "bob") == 1
    assert names(rankings, others) == {"ann" if who == "ann" else ""}


def test_a_label_stands_once_confirmed_or_if_the_years_explain_it(world):
    world.photo(
        "portrait", world.face("portrait", "bob", **aged(60)), minutes=None, is_reference=True
    )
    world.labels["portrait"] = "bob"
    baby, odd = snaps(world, "baby", "x", 5, **aged(1)), snaps(world, "odd", "y", 5, **aged(60))
    album = world.album(labels={baby[0]: "bob", odd[0]: "bob"}, confirmed=frozenset(odd[:1]))
    assert not world.ranker.settle(album).doubted
    assert names(world.rank(album), [*baby, *odd]) == {"bob"}


@pytest.mark.parametrize("strategy", [0, STRATEGY_FACE, STRATEGY_REINFORCE])
def test_a_portrait_stays_a_reference_however_many_labels_there_are(world, strategy):
    world.enrol("ann", "bob")
    world.photo("portrait", world.face("portrait", "ann"), is_reference=True)
    labels = dict.fromkeys(["portrait", *snaps(world, "child", "ann as a child", 100)], "ann")
    world.snap("adult", "ann", minutes=None)
    assert first(world.rank(world.album(labels=labels), strategy=strategy)["adult"]) == "ann"


def test_clear_faces_of_one_person_keep_their_name_in_a_collage(world):
    world.enrol("ann", "bob")
    world.photo("strip", *(world.face(f"a{number}", "ann") for number in range(4)))
    assert names(world.rank(), ["a0", "a1", "a2", "a3"]) == {"ann"}


@pytest.mark.parametrize("photos", [1, 8])
def test_sisters_in_one_photo_never_share_a_name(world, photos):
    world.photo("portrait", world.face("portrait", "amy+mum+dad"), is_reference=True)
    for number in range(photos):
        sisters = [world.face(f"{who}{number}", f"{who}+mum+dad") for who in ("amy", "sue")]
        world.photo(f"p{number}", *sisters, minutes=number * DAY)
    rankings = world.rank(world.album(labels={"portrait": "amy"}))
    assert (first(rankings["amy0"]), first(rankings["sue0"])) == ("amy", "")


def shot_again(face, face_id, seed):
    embedding = np.frombuffer(face.look.embedding, "<f4")
    embedding = embedding + np.random.default_rng(seed).normal(0, 0.02, len(embedding))
    look = type(face.look).FromString(face.look.SerializeToString())
    look.embedding = (embedding / np.linalg.norm(embedding)).astype("<f4").tobytes()
    return replace(face, id=face_id, look=look)


@pytest.mark.parametrize(("is_marked", "quality"), [(False, 0.76), (True, 0.5)])
def test_a_portrait_on_the_wall_does_not_take_the_living_persons_name(world, is_marked, quality):
    world.enrol("ann", "bob")
    framed = world.face("framed", "ann")
    for number in range(6):
        faces = (
            world.face(f"ann{number}", "ann", quality),
            shot_again(framed, f"wall{number}", number),
        )
        world.photo(f"p{number}", *faces, minutes=number * DAY)
    marks = {"wall0": "ann"} if is_marked else {}
    album = world.album(labels=marks, pictures=marks)
    rankings = world.rank(album)
    assert names(rankings, [f"ann{number}" for number in range(6)]) == {"ann"}
    copies = {f"wall{number}": "ann" for number in range(1, 6) if is_marked}
    assert world.ranker.settle(album).copies == copies


def test_statues_form_no_group(world):
    people = snaps(world, "a", "ann", 3, thing_log_ratio=-6)
    snaps(world, "s", "statue", 6, thing_log_ratio=7)
    world.snap("lifelike", "statue", thing_log_ratio=2)
    assert world.groups() == {frozenset(people)}


def test_not_a_face_carries_forward_to_look_alikes(world):
    marked, ann = snaps(world, "d", "doll", 2), snaps(world, "a", "ann", 3)
    settled = world.ranker.settle(world.album(non_faces=frozenset(marked)))
    world.snap("later", "doll", minutes=400 * DAY)
    ranking = world.rank(world.album(non_faces=frozenset(marked)), settled)["later"]
    assert ranking.candidates[0].kind == CANDIDATE_KIND_NOT_A_FACE
    assert world.groups(non_faces=frozenset(marked)) == {frozenset(ann)}
