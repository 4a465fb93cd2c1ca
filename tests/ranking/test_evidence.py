"""What each source of evidence does to a ranking."""

from dataclasses import replace
from datetime import date

import pytest

from whosin.errors import InvalidArgumentError
from whosin.v1.evidence_pb2 import GENDER_FEMALE, GENDER_MALE, MassFunction
from whosin.v1.ranking_pb2 import CANDIDATE_KIND_NOT_A_FACE, CANDIDATE_KIND_UNKNOWN, STRATEGY_FACE
from whosin_server.inference.album import Person
from whosin_server.inference.options import SOURCES, Options
from whosin_server.inference.people.looks import SettledState

HIDDEN = 0.05


def first(ranking):
    return ranking.candidates[0].person_id


def chance(ranking, person):
    return sum(c.probability for c in ranking.candidates if c.person_id == person)


def reasons(ranking):
    return {effect.source: effect.weight for effect in ranking.candidates[0].sources}


def test_clear_faces_get_their_names_and_strangers_none(world):
    world.enrol("ann", "bob")
    world.photo("p", *(world.face(f"p-{who}", who) for who in ("ann", "bob", "eve")))
    rankings = world.rank()
    assert [first(rankings[f"p-{who}"]) for who in ("ann", "bob", "eve")] == ["ann", "bob", ""]
    assert max(reasons(rankings["p-ann"]).items(), key=lambda item: item[1])[0] == "face"


def test_clothes_name_a_hidden_face_and_keep_a_stranger_unnamed(world):
    world.enrol("ann", "bob")
    for who in ("ann", "bob", "eve"):
        for number in range(3):
            world.snap(f"{who}{number}", who, outfit=who, minutes=number)
        world.snap(f"hidden-{who}", who, HIDDEN, outfit=who, minutes=5)
    rankings = world.rank()
    assert [first(rankings[f"hidden-{who}"]) for who in ("ann", "bob", "eve")] == ["ann", "bob", ""]
    assert reasons(rankings["hidden-ann"])["clothes"] > 1
    assert rankings["hidden-ann"].candidates[0].witnesses[0].face_id.startswith("ann")
    assert chance(world.rank(without=frozenset({"clothes"}))["hidden-ann"], "ann") < 0.5


def test_a_change_of_clothes_is_survived(world):
    world.enrol("ann", "bob")
    for number in range(20):
        world.snap(f"before{number}", "ann", outfit="gown", minutes=number)
        world.snap(f"bob{number}", "bob", outfit="overalls", minutes=number)
    world.snap("after", "ann", outfit="overalls", minutes=21)
    assert chance(world.rank()["after"], "ann") > 0.95


def test_a_persons_faces_at_other_events_are_evidence(world):
    world.enrol("ann", "bob")
    for day in range(1, 7):
        world.snap(f"older{day}", "ann+ann+ann+grey+grey", minutes=day * 10_000)
    world.snap("oldest", "ann+grey+grey", minutes=100_000)
    assert chance(world.rank(strategy=STRATEGY_FACE)["oldest"], "ann") < 0.5
    assert chance(world.rank()["oldest"], "ann") > 0.5


def test_copies_of_a_photo_do_not_confirm_each_other(world):
    world.enrol("ann", "bob")
    world.party(["ann", "bob", "eve", "joe"], 30, day=9)
    face = world.face("0", "ann+x+y", 0.5, "coat")
    world.photo("0", face)
    alone = chance(world.rank()["0"], "ann")
    for number in range(1, 12):
        world.photo(str(number), replace(face, id=str(number)))
    assert 0.1 < alone < 0.9
    assert chance(world.rank()["0"], "ann") == pytest.approx(alone, abs=0.1)


def test_what_users_said_is_honoured(world):
    world.enrol("ann", "bob")
    for face_id in ("labelled", "rejected", "ignored", "poster"):
        world.snap(face_id, "ann")
    album = world.album(
        labels={"labelled": "bob"},
        rejections={"rejected": frozenset({"ann"})},
        strangers=frozenset({"ignored"}),
        non_faces=frozenset({"poster"}),
    )
    for settled in (None, SettledState(), world.ranker.settle(world.album())):
        found = {name: ranking.candidates for name, ranking in world.rank(album, settled).items()}
        assert (found["labelled"][0].person_id, found["labelled"][0].probability) == ("bob", 1)
        assert "ann" not in [candidate.person_id for candidate in found["rejected"]]
        assert [(c.kind, c.probability) for c in found["ignored"]] == [(CANDIDATE_KIND_UNKNOWN, 1)]
        assert found["poster"][0].kind == CANDIDATE_KIND_NOT_A_FACE


def test_a_caption_is_resolved_to_the_face_that_is_left(world):
    world.enrol("ann", "bob")
    world.photo("p", world.face("known", "ann"), world.face("new", "cat"))
    album = world.album([Person("cat")], mentions={"p": frozenset({"ann", "cat"})})
    rankings = world.rank(album)
    assert (first(rankings["known"]), first(rankings["new"])) == ("ann", "cat")
    assert reasons(rankings["new"])["mentions"] > 2


def test_a_caption_does_not_rename_someone_known(world):
    world.enrol("ann", "bob")
    world.snap("p", "ann")
    assert first(world.rank(world.album(mentions={"p": frozenset({"bob"})}))["p"]) == "ann"


def test_gender_sorts_a_caption_unless_it_is_switched_off(world):
    faces = world.face("her", "cat"), world.face("him", "dan")
    faces[0].look.female_log_ratio, faces[1].look.female_log_ratio = 3, -3
    world.photo("p", *faces)
    people = [Person("cat", GENDER_FEMALE), Person("dan", GENDER_MALE)]
    mentions = {"p": frozenset({"cat", "dan"})}
    rankings = world.rank(world.album(people, mentions=mentions))
    assert chance(rankings["her"], "cat") > 0.8 < chance(rankings["him"], "dan")
    rankings = world.rank(world.album(people, mentions=mentions, use_gender=False))
    assert chance(rankings["her"], "cat") == pytest.approx(chance(rankings["her"], "dan"), abs=0.02)


def test_a_caller_adds_evidence_of_their_own(world):
    world.enrol("bob", "ann")
    world.snap("p", "bob", HIDDEN)
    beacon = MassFunction(
        singletons={"hypotheses": [4], "masses": [0.99]},
        focal_sets=[{"complement": True, "mass": 0.01}],
    )
    ranking = world.rank(evidence={"p": {"beacon": beacon}})["p"]
    assert (first(ranking), reasons(ranking)["beacon"]) == ("bob", pytest.approx(4.605, abs=1e-3))
    beacon.singletons.masses[0] = 0.5
    with pytest.raises(InvalidArgumentError, match=r"evidence\['p'\]\['beacon'\]"):
        world.rank(evidence={"p": {"beacon": beacon}})
    with pytest.raises(InvalidArgumentError, match="named 'face'"):
        Options(evidence={"p": {"face": beacon}})


@pytest.mark.parametrize(
    "source", ["face", "look-alikes", "clothes", "recurrence", "uniqueness", "detector"]
)
def test_a_source_that_is_switched_off_gives_no_reasons(world, source):
    world.enrol("ann", "bob", "cat")
    world.party(["ann", "bob", "cat", "eve"], 12)

    def given(*without):
        rankings = world.rank(without=frozenset(without)).values()
        return {effect.source for r in rankings for c in r.candidates for effect in c.sources}

    assert source in given() <= {"user", *SOURCES}
    assert source not in given(source)


def test_an_unknown_source_is_refused():
    with pytest.raises(InvalidArgumentError, match=r"'cloths'.*clothes"):
        Options(without=frozenset({"cloths"}))


def test_context_alone_names_a_photo_with_no_face(world):
    world.enrol("ann", "bob", "cat", "dan")
    world.party(["ann", "bob"], 30, day=0)
    world.party(["cat", "dan"], 8, day=5)
    world.photo("backs", minutes=5 * 1440 + 3)
    world.photo("scan", minutes=None)

    def names(photo_id, **statements):
        album = world.album(**statements)
        rankings = world.ranker.rank_names(album, world.ranker.settle(album), ["backs", "scan"])
        return [candidate.person_id for candidate in rankings[photo_id].candidates]

    assert set(names("backs")[:2]) == {"cat", "dan"}
    assert set(names("scan")[:2]) == {"ann", "bob"}
    beside_cat = names("backs", mentions={"backs": frozenset({"cat"})})
    assert beside_cat[0] == "dan"
    assert "cat" not in beside_cat
    assert "dan" not in names("backs", people=[Person("dan", born=date(2030, 1, 1))])


def test_ignoring_a_stranger_reaches_the_copy_of_their_photo(world):
    world.enrol("ann", "bob")
    face = world.face("original", "ann+x", 0.6)
    world.photo("original", face)
    world.photo("copy", replace(face, id="copy"))
    before = chance(world.rank()["copy"], "ann")
    after = chance(world.rank(world.album(strangers=frozenset({"original"})))["copy"], "ann")
    assert after < before / 2


def test_apparent_gender_does_not_make_strangers_of_a_person_with_a_poor_reference(world):
    world.enrol("ann", "bob")
    for number in range(30):
        face = world.face(str(number), "ann+older+older", 0.6)
        face.look.female_log_ratio = 4
        world.photo(str(number), face, minutes=number)
    with_gender, without = world.rank()["7"], world.rank(world.album(use_gender=False))["7"]
    assert chance(with_gender, "ann") == pytest.approx(chance(without, "ann"), abs=0.02)


def test_a_much_labelled_person_does_not_swallow_a_look_alike(world):
    for number in range(200):
        world.snap(f"ann{number}", "ann+family", minutes=number)
    for number in range(6):
        world.snap(f"amy{number}", "amy+family", minutes=30 * number)
    labels = {face: face[:3] for face in world.photos if face != "amy5"}
    assert first(world.rank(world.album(labels=labels))["amy5"]) == "amy"


def test_one_wrong_label_does_little_harm(world):
    world.enrol("ann", "bob")
    for number in range(10):
        world.snap(f"ann{number}", "ann", 0.6, "gown", minutes=number)
    rankings = world.rank(world.album(labels={"ann0": "bob"}))
    assert [first(rankings[f"ann{number}"]) for number in range(1, 10)] == ["ann"] * 9


def test_a_callers_certainty_does_not_overrule_a_rejection(world):
    world.enrol("ann", "bob")
    world.snap("p", "ann")
    sure = MassFunction(singletons={"hypotheses": [3], "masses": [1]})
    album = world.album(rejections={"p": frozenset({"ann"})})
    ranking = world.rank(album, evidence={"p": {"badge": sure}})["p"]
    assert (chance(ranking, "ann"), first(ranking)) == (0, "")


def test_absent_people_do_not_make_strangers_of_those_present(world):
    world.enrol("ann", *(f"absent{number}" for number in range(1000)))
    for number in range(40):
        world.snap(str(number), "ann+ann+older", 0.7, minutes=number)
    album = world.album()
    rankings = world.ranker.rank(album, world.ranker.settle(album), map(str, range(40)))
    assert set(map(first, rankings.values())) == {"ann"}


def test_a_long_address_book_does_not_name_passers_by(world):
    world.enrol(*(f"absent{number}" for number in range(1000)))
    for number in range(100):
        world.snap(str(number), f"passer{number}", 0.45, minutes=None)
    album = world.album()
    rankings = world.ranker.rank(album, world.ranker.settle(album), map(str, range(100)))
    assert sum(bool(first(ranking)) for ranking in rankings.values()) <= 2
