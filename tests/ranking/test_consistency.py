"""What must not change a ranking, and what must change it at once."""

import gc
import weakref
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, replace
from datetime import date

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from whosin.errors import NotFoundError
from whosin.v1.ranking_pb2 import Strategy
from whosin_server.inference.album import Album, Person, Photos
from whosin_server.inference.options import Options
from whosin_server.inference.people.looks import SettledState
from whosin_server.inference.ranker import Ranker

GUESTS = ["ann", "bob", "cat", "eve", "joe"]


@pytest.fixture
def parties(world):
    world.enrol(*GUESTS[:3])
    for day in range(3):
        world.party(GUESTS, 15, day)
    for number in range(5):
        world.snap(f"scan{number}", GUESTS[number], 0.5, minutes=None)
    return world


def answers(ranking):
    return {(c.kind, c.person_id): c.probability for c in ranking.candidates}


def firsts(rankings, who):
    return [r.candidates[0].person_id for face, r in rankings.items() if face.endswith(f"-{who}")]


@pytest.mark.parametrize("strategy", Strategy.values())
def test_a_photo_ranks_the_same_alone_as_with_all_others(parties, strategy):
    album = parties.album()
    settled = parties.ranker.settle(album)
    together = parties.rank(album, settled, strategy=strategy)
    for photo_id in ["0-0", "1-7", "scan1"]:
        alone = parties.ranker.rank(album, settled, [photo_id], Options(strategy))
        assert len(alone) == len(album.photos.by_id[photo_id].faces)
        for face_id, ranking in alone.items():
            assert answers(ranking) == pytest.approx(answers(together[face_id]), abs=1e-6)


def test_arrival_order_changes_nothing(parties):
    album = parties.album()
    parties.photos = dict(reversed(parties.photos.items()))
    parties.labels = dict(reversed(parties.labels.items()))
    backwards = parties.album()
    assert parties.ranker.settle(album).to_bytes() == parties.ranker.settle(backwards).to_bytes()
    assert parties.rank(album) == parties.rank(backwards)


def test_ids_change_nothing(parties):
    before = parties.rank()
    parties.photos = {p.id[::-1]: replace(p, id=p.id[::-1]) for p in parties.photos.values()}
    for face_id, ranking in parties.rank().items():
        assert answers(ranking) == pytest.approx(answers(before[face_id]), abs=1e-6)


def test_a_settled_state_survives_storage(parties):
    album = parties.album()
    settled = parties.ranker.settle(album)
    assert parties.rank(album, SettledState.from_bytes(settled.to_bytes())) == parties.rank(
        album, settled
    )


@pytest.mark.parametrize(
    "stored",
    [b"", b"[]", b'{"people": [], "beliefs": {"f": [[3], [0.5]]}}', b'{"look_of": {"f": 7}}'],
)
def test_a_state_that_is_older_or_damaged_is_as_good_as_none(stored):
    assert asdict(SettledState.from_bytes(stored)) == asdict(SettledState())


def test_a_new_name_reaches_a_settled_strangers_faces_at_once(parties):
    parties.snap("portrait", "eve", outfit="eve")
    stale = parties.ranker.settle(parties.album())
    assert set(firsts(parties.rank(settled=stale), "eve")) == {""}
    named = firsts(parties.rank(parties.album(labels={"portrait": "eve"}), stale), "eve")
    assert named.count("eve") >= 0.9 * len(named)


def test_a_corrected_label_takes_its_guesses_along_at_once(parties):
    stale = parties.ranker.settle(parties.album())
    album = parties.album(parties.album().statements.people.values(), labels={"ann": "anne"})
    named = firsts(parties.rank(album, stale), "ann")
    assert "ann" not in named
    assert named.count("anne") >= 0.9 * len(named)


def test_a_stale_state_outlives_people_and_photos(parties):
    stale = parties.ranker.settle(parties.album())
    del parties.labels["ann"], parties.photos["0-3"]
    parties.party(GUESTS, 15, day=7)
    rankings = parties.rank(settled=stale)
    assert all(c.person_id != "ann" for ranking in rankings.values() for c in ranking.candidates)
    assert firsts(rankings, "bob").count("bob") >= 0.9 * len(firsts(rankings, "bob"))


def test_a_library_of_many_segments_is_ranked_in_bounded_pieces(world):
    world.enrol(*GUESTS[:3])
    for number in range(1200):
        world.snap(f"{number}-{GUESTS[number % 5]}", GUESTS[number % 5], minutes=number)
    album = world.album()
    settled = world.ranker.settle(album)
    rankings = world.rank(album, settled)
    assert set(firsts(rankings, "ann")) == {"ann"}
    assert set(firsts(rankings, "eve")) == {""}
    [alone] = world.ranker.rank(album, settled, ["1024-joe"]).values()
    assert answers(alone) == pytest.approx(answers(rankings["1024-joe"]), abs=1e-4)


def test_threads_agree(parties):
    album = parties.album()
    settled = Ranker(parties.workers).settle(album)
    photo_ids = [[photo_id] for photo_id in list(album.photos.by_id)[:16]]

    def rank(ids):
        return parties.ranker.rank(album, settled, ids)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(rank, photo_ids)) == list(map(rank, photo_ids))


def test_nothing_is_kept_of_an_album_that_is_gone(parties):
    album = parties.album()
    settled = parties.ranker.settle(album)
    parties.rank(album, settled)
    index = weakref.ref(parties.ranker.index_of(album.photos))
    del album
    gc.collect()
    assert index() is None


def test_empty_things_rank_as_empty(world):
    assert world.rank(Album(Photos())) == {}
    world.photo("landscape")
    assert world.rank() == {}
    world.snap("only", "eve")
    assert max(answers(world.rank()["only"]).values()) > 0.999
    with pytest.raises(NotFoundError, match="'lost'"):
        world.ranker.rank(world.album(), SettledState(), ["lost"])


FACES = [f"f{number}" for number in range(8)]
some = st.sampled_from(FACES)
anyone = st.sampled_from(GUESTS[:3])
people = st.frozensets(anyone, min_size=1)
STATEMENTS = st.fixed_dictionaries(
    {
        "labels": st.dictionaries(some, anyone, max_size=3),
        "rejections": st.dictionaries(some, people, max_size=3),
        "strangers": st.frozensets(some, max_size=2),
        "non_faces": st.frozensets(some, max_size=2),
        "mentions": st.dictionaries(st.sampled_from(["p0", "p1"]), people),
        "pins": st.dictionaries(some, st.sampled_from("gh"), max_size=3),
        "cannot_link": st.dictionaries(some, st.sampled_from([{"+s"}, {"-s"}]), max_size=3),
        "machine_tags": st.dictionaries(some, st.dictionaries(anyone, st.floats(0, 1)), max_size=3),
    }
)


@pytest.mark.filterwarnings("error")
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(then=STATEMENTS, now=STATEMENTS)
def test_whatever_was_said_then_and_since_gives_a_whole_ranking(world, then, now):
    for number, pair in enumerate(zip(FACES[::2], FACES[1::2], strict=True)):
        if f"p{number}" not in world.photos:
            traits = {"age": 30 * number, "age_spread": 0.4}
            faces = (
                world.face(f, GUESTS[int(f[1]) % 3], number / 3, "coat", **traits) for f in pair
            )
            world.photo(f"p{number}", *faces, minutes=number or None)
    book = [Person(name, born=date(2000 + 20 * n, 1, 1)) for n, name in enumerate(GUESTS[:3])]
    before, album = world.album(book, **then), world.album(book, **now)
    grouped = [face for group in world.groups(people=book, **now) for face in group]
    assert len(grouped) == len(set(grouped))
    assert now["labels"].keys() <= set(grouped)
    for face_id, ranking in world.rank(album, world.ranker.settle(before)).items():
        assert sum(c.probability for c in ranking.candidates) == pytest.approx(1)
        assert all(np.isfinite(e.weight) for c in ranking.candidates for e in c.sources)
        if label := now["labels"].get(face_id):
            assert (ranking.candidates[0].person_id, ranking.candidates[0].probability) == (
                label,
                1,
            )
        else:
            offered = {candidate.person_id for candidate in ranking.candidates}
            assert offered.isdisjoint(now["rejections"].get(face_id, ()))
