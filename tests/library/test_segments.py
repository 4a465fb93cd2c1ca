"""A library of many small segments, settled change by change."""

import random
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import numpy as np
import pytest

import whosin
from benchmarks import filling
from tests.ranking.conftest import World
from whosin_server.app.assembly import Setup, build_core
from whosin_server.inference import cutting
from whosin_server.inference.album import Album, Person, Photo, Photos, Statements
from whosin_server.library.api.servicer import LibraryServicer
from whosin_server.library.db import schema
from whosin_server.library.jobs import portrait_search
from whosin_server.library.reading import cache, loading
from whosin_server.library.store import segments
from whosin_server.transport.services import Service

NAMED, UNNAMED = ["ann", "bob", "cat", "dan"], ["eve", "fay", "gus"]
DAYS = 12


class Home:
    """A library with no server round it, into which sampled faces are written."""

    def __init__(self, core, world, library_id="home"):
        self.core, self.world = core, world
        client = whosin.Client(Service.LIBRARY.methods_of(LibraryServicer(core)), lambda: None)
        self.library = client.create_library(library_id)

    def store(self, photo_ids, people=()):
        photos = Photos({each: self.world.photos[each] for each in photo_ids})
        said = Statements({who: Person(who) for who in people}, self.world.labels)
        filling.store(self.core.database, self.library.id, Album(photos, said))

    def add(self, photo_id, *people, day, qualities=(0.45, 0.8)):
        rng = random.Random(photo_id)
        faces = [
            self.world.face(f"{photo_id}-{who}", who, rng.uniform(*qualities), f"{who}{day}")
            for who in people
        ]
        self.world.photo(photo_id, *faces, minutes=day * 2880 + rng.randrange(180))
        self.store([photo_id])

    def fill(self):
        self.world.enrol(*NAMED)
        self.store(NAMED, NAMED)
        rng = random.Random(0)
        for number in range(8 * DAYS):
            self.add(f"p{number}", *rng.sample(NAMED + UNNAMED, 2), day=number // 8)
        self.library.settle()

    def faces(self, who=""):
        return [face for face in self.library.list_faces() if face.id.endswith(who)]

    def names(self, who=""):
        return {face.id: face.person_id for face in self.faces(who)}

    def versions(self):
        with self.core.database.read(self.library.id) as scope:
            return {segment.version for segment in segments.in_order(scope)}

    def redone_by(self, change):
        before = self.versions()
        change()
        assert self.library.settle().settled
        return len(self.versions() - before)


@pytest.fixture
def core(models, tmp_path, new_database, monkeypatch):
    monkeypatch.setattr(cutting, "SEGMENT_FACES", 40)
    with ExitStack() as cleanup:
        yield build_core(Setup(models, database_url=new_database()), tmp_path, cleanup)


@pytest.fixture
def home(core):
    home = Home(core, World(core.workers))
    home.fill()
    assert len(home.versions()) >= 5
    return home


def change_at_random(home, rng, number):
    library, faces = home.library, home.faces()
    face, people = rng.choice(faces), [person.id for person in library.list_people()]
    who = face.id.rpartition("-")[2]
    action = rng.choice(["add"] * 3 + ["label"] * 2 + ["reject", "merge", "delete", "undo"])
    if action == "add":
        home.add(f"n{number}", *rng.sample(NAMED + UNNAMED, 2), day=rng.randrange(DAYS + 2))
    elif action == "label":
        if who not in people:
            library.create_person(who, person_id=who)
        library.label([face.id], who)
    elif action == "reject":
        library.reject([face.id], rng.choice([each for each in people if each != who]))
    elif action == "merge" and who in people:
        library.create_person("Twice", person_id=f"twice{number}")
        library.label([face.id], f"twice{number}")
        library.settle()
        library.merge_people(f"twice{number}", into=who)
    elif action == "delete":
        library.delete_photo(face.photo_id)
    elif action == "undo":
        library.label([face.id], rng.choice(people))
        library.settle()
        library.undo()


@pytest.mark.parametrize("seed", range(2))
def test_after_any_changes_faces_are_named_as_by_a_rebuild(home, seed):
    rng = random.Random(seed)
    for number in range(25):
        change_at_random(home, rng, number)
        if rng.random() < 0.7:
            assert home.library.settle().settled
    home.library.settle()
    incremental = home.names()
    home.library.settle(rebuild=True)
    rebuilt = home.names()
    assert sum(map(bool, rebuilt.values())) > len(rebuilt) / 3
    assert np.mean([incremental[face] == rebuilt[face] for face in rebuilt]) >= 0.995


def test_a_rebuild_does_not_depend_on_the_order_of_arrival(home):
    other = Home(home.core, home.world, "other")
    other.store([], NAMED)
    photo_ids = sorted(home.world.photos, key=lambda each: random.Random(each).random())
    for start in range(0, len(photo_ids), 25):
        other.store(photo_ids[start : start + 25])
        other.library.settle()
    for each in (home, other):
        each.library.settle(rebuild=True)
    listed = [{(f.id, f.person_id, f.probability) for f in it.faces()} for it in (home, other)]
    assert listed[0] == listed[1]


def test_a_change_settles_only_what_it_touches(home):
    assert home.redone_by(lambda: home.library.update_person("ann", name="Anne")) == 0
    assert home.redone_by(lambda: home.add("new", "ann", "eve", day=3)) == 1
    assert home.redone_by(lambda: home.library.label(["new-ann"], "ann")) == 1
    assert home.redone_by(lambda: home.library.delete_photo("new")) == 1


def test_a_group_is_one_across_segments_and_keeps_its_id_when_it_is_named(home):
    groups = defaultdict(set)
    for face in home.faces():
        groups[face.id.rpartition("-")[2]].add(face.group_id)
    assert all(len(ids) == 1 for ids in groups.values())
    assert len(set.union(*groups.values())) == len(groups)

    first, *_, last = sorted(home.faces("eve"), key=lambda face: int(face.photo_id[1:]))
    home.library.create_person("Eve", person_id="eve")
    home.library.label([first.id], "eve")
    assert home.library.get_face(last.id).person_id == "eve"  # at once, from another segment
    home.library.settle()
    assert {(face.person_id, face.group_id) for face in home.faces("eve")} == {
        ("eve", first.group_id)
    }

    home.library.undo()
    assert home.library.get_face(last.id).person_id == ""
    home.library.settle()
    assert set(home.names("eve").values()) == {""}


def test_merged_and_split_groups_hold_across_segments(home):
    eve, fay = (home.faces(who)[0].group_id for who in ("eve", "fay"))
    home.library.merge_groups([fay], into=eve)
    home.add("new", "fay", day=DAYS)
    home.library.settle()
    assert {face.group_id for who in ("eve", "fay") for face in home.faces(who)} == {eve}

    gus = home.faces("gus")
    home.library.split_group(gus[0].group_id, [gus[0].id])
    home.library.settle()
    assert [f.id for f in home.faces("gus") if f.group_id != gus[0].group_id] == [gus[0].id]


def test_a_read_and_the_list_agree(home):
    for listed in home.faces()[::9]:
        read = home.library.get_face(listed.id)
        assert read.person_id == listed.person_id
        assert read.probability == pytest.approx(listed.probability, abs=0.02)


def test_a_deleted_portrait_takes_its_sum_and_its_name_away(home):
    def holds_her_sum():
        with home.core.database.read(home.library.id) as scope:
            return any(embedding in row.parts for row in scope.rows(schema.segments))

    home.world.enrol("zoe")
    home.store(["zoe"], ["zoe"])
    home.library.settle()
    look = home.world.photos["zoe"].faces[0].look
    weight = np.float32(look.quality / (1 - look.quality**2))
    embedding = (np.frombuffer(look.embedding, "<f4") * weight).tobytes()
    assert holds_her_sum()
    home.library.delete_photo("zoe")
    assert not holds_her_sum()

    home.library.delete_photo("ann")
    home.library.settle()
    assert set(home.names("ann").values()) == {""}
    assert set(home.names("bob").values()) == {"bob"}


def test_an_event_that_outgrows_a_segment_stays_one_event(home):
    for number in range(40):
        home.add(f"wedding{number}", "ann", "bob", day=DAYS + 1)
    home.library.settle()
    assert len(list(home.library.list_events())) == DAYS + 1


def test_several_workers_share_one_library(home):
    home.library.create_person("Eve", person_id="eve")
    home.library.label([face.id for face in home.faces("eve")[::3]], "eve")
    for day in range(DAYS):
        home.add(f"late{day}", "hal", day=day, qualities=(0.7, 0.8))
    with ThreadPoolExecutor(3) as pool:
        assert all(each.settled for each in pool.map(lambda _: home.library.settle(), range(3)))
    assert set(home.names("eve").values()) == {"eve"}
    assert len({face.group_id for face in home.faces("hal")}) == 1


def test_memory_is_bounded_in_bytes(home, monkeypatch):
    monkeypatch.setattr(cache, "MAX_BYTES", home.core.cache.size_in_bytes // 3)
    home.core.cache.drop(home.library.id)
    for face in home.faces("ann"):
        assert home.library.get_face(face.id).person_id == "ann"
        assert 0 < home.core.cache.size_in_bytes <= cache.MAX_BYTES


@pytest.fixture
def faces_read(monkeypatch):
    """The ids of the faces whose descriptors are read from the database."""
    ids, read = set(), loading._face
    monkeypatch.setattr(loading, "_face", lambda row, *rest: ids.add(row.id) or read(row, *rest))
    return ids


def test_groups_and_searches_go_by_sums_and_read_few_faces(home, faces_read):
    library, eves = home.library, {face.id for face in home.faces("eve")}
    anns, everyone = home.faces("ann"), len(home.faces())
    home.core.cache.drop(library.id)
    assert {match.face.id for match in library.search_faces(face_id=anns[3].id)} == {
        face.id for face in anns if face.id != "ann"
    }
    assert len(faces_read) < everyone / 10
    assert {match.face.id for match in library.search_faces(face_id=min(eves))} == eves
    assert len(faces_read - eves) < everyone / 10

    found = [each.face.id for each in library.find_similar_faces(min(eves))]
    assert set(found[: len(eves) - 1]) == eves - {min(eves)}
    assert library.next_question().face_ids
    group_id = library.get_face(min(eves)).group_id
    [group] = (each for each in library.list_groups() if each.id == group_id)
    assert (group.size, len(eves.intersection(group.sample_face_ids))) == (len(eves), 6)


def test_groups_follow_edits_and_new_photos_before_they_are_settled(home):
    library, (first, second, *rest) = home.library, home.faces("eve")
    assert not any(m.into.person_id == "eve" for m in library.list_merge_suggestions())
    library.create_person("Eve", person_id="eve")
    library.label([first.id], "eve")
    [merge] = (each for each in library.list_merge_suggestions() if each.into.person_id == "eve")
    assert (merge.source.group_id, merge.source.size) == (first.group_id, len(rest) + 1)

    library.split_group(first.group_id, [second.id])
    apart = library.get_face(second.id, strategy=None).group_id
    assert [g.id for g in library.list_groups(around=apart)][:2] == [apart, first.group_id]
    home.add("new", "fay", day=2, qualities=(0.8, 0.8))
    assert "new-fay" in {m.face.id for m in library.search_faces(face_id=home.faces("fay")[-1].id)}


def test_an_erasure_finds_unsettled_faces_without_reading_other_segments(home, faces_read):
    home.world.enrol("zoe")
    home.store(["zoe"], ["zoe"])
    home.add("known", "zoe", "ann", day=1, qualities=(0.7, 0.8))
    home.library.settle()
    home.add("unsettled", "zoe", "bob", day=DAYS - 1, qualities=(0.7, 0.8))
    everyone = len(home.faces())
    home.core.cache.drop(home.library.id)
    faces_read.clear()
    receipt = home.library.erase_person("zoe")
    assert set(receipt.face_ids) == {"zoe", "known-zoe", "unsettled-zoe"}
    assert len(faces_read) < 0.7 * everyone


def test_a_portrait_finds_someone_unnamed_in_every_segment(home):
    core, portrait = home.core, Photo("\0", (home.world.face("selfie", "eve", 0.8),))
    snapshot = core.snapshots.current(home.library.id)
    found = portrait_search.search(
        core.database, core.suggester, core.trials, core.workers.recognition, snapshot, portrait
    )
    assert (found.person_id, found.is_certain) == ("", True)
    assert set(found.probabilities) == set(home.names("eve"))
