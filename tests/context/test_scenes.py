import time
from datetime import datetime, timedelta, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st

from whosin_server.inference.album import Photo
from whosin_server.inference.context import Scenes

PARIS, LYON = (48.8566, 2.3522), (45.764, 4.8357)


def photo(name, when=None, position=None, **more):
    return Photo(name, (), when and datetime.fromisoformat(when), position, **more)


def scenes_of(*photos):
    return Scenes(photos)


def members(scenes, scene_of):
    """Return each scene's photos, the earliest first."""
    found = {}
    for photo_id, first in scenes.first_photos(scene_of).items():
        found.setdefault(first, []).append(photo_id)
    return list(found.values())


def events(scenes):
    return list(map("".join, members(scenes, scenes.event_of)))


def places(scenes):
    return list(map("".join, members(scenes, scenes.place_of)))


def test_a_long_pause_ends_an_event_but_midnight_does_not():
    scenes = scenes_of(
        photo("c", "2024-05-01T22:00"),
        photo("a", "2024-05-02T01:00"),
        photo("b", "2024-05-02T09:00"),
    )
    assert scenes.first_photos(scenes.event_of) == {"c": "c", "a": "c", "b": "b"}


@pytest.mark.parametrize("server_zone", ["UTC0", "WEST8", "EAST-13"])
@pytest.mark.parametrize("offset", ["-08:00", "+00:00", "+12:45"])
def test_a_phone_and_a_camera_share_a_party(server_zone, offset):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", server_zone)
        time.tzset()
        scenes = scenes_of(
            photo("a", f"2024-05-01T20:00{offset}"),
            photo("b", "2024-05-01T20:10"),
            photo("c", f"2024-05-01T20:20{offset}"),
        )
    time.tzset()
    assert events(scenes) == ["abc"]


def test_photos_with_offsets_are_compared_as_instants():
    scenes = scenes_of(
        photo("a", "2024-05-01T20:00+09:00"),
        photo("b", "2024-05-01T11:05+00:00"),
        photo("c", "2024-05-01T20:00-07:00"),
    )
    assert events(scenes) == ["ab", "c"]


def test_parties_in_two_cities_are_two_events():
    scenes = scenes_of(
        photo("a", "2024-05-01T20:00", PARIS),
        photo("b", "2024-05-01T20:30", LYON),
        photo("c", "2024-05-01T20:31"),
        photo("d", "2024-05-01T21:00", PARIS),
    )
    assert events(scenes) == ["ad", "bc"]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ((-33.4500, -70.6700), (-33.4510, -70.6710)),
        ((-16.8, 179.9995), (-16.8, -179.9985)),
        ((89.9995, 0), (89.9985, 180)),
    ],
)
def test_places_work_anywhere_on_earth(first, second):
    scenes = scenes_of(photo("a", None, first), photo("b", None, second), photo("c", None, PARIS))
    assert places(scenes) == ["ab", "c"]


def test_a_long_walk_is_not_one_place():
    scenes = scenes_of(*(photo(f"{step:03}", None, (48 + step / 1000, 2)) for step in range(100)))
    assert max(map(len, members(scenes, scenes.place_of))) <= 11


def test_references_and_bare_photos_belong_nowhere():
    scenes = scenes_of(photo("a"), photo("r", "2024-05-01T20:00", PARIS, is_reference=True))
    assert (scenes.photo_ids, events(scenes), places(scenes)) == (("a",), [], [])
    assert events(scenes_of()) == []


def test_the_ends_of_the_calendar_are_no_trouble():
    scenes = scenes_of(photo("a", "0001-01-01T00:00+14:00"), photo("b", "9999-12-31T23:59-12:00"))
    assert events(scenes) == ["a", "b"]


TIMES = st.builds(
    lambda hour, zone: datetime(2024, 1, 1, tzinfo=zone) + timedelta(hours=hour),
    st.integers(0, 60),
    st.sampled_from([None, timezone(timedelta(hours=-7)), timezone(timedelta(hours=9))]),
)


@given(st.lists(TIMES, max_size=12))
def test_events_are_the_chains_of_near_pairs(times):
    def near(a, b):
        if a.tzinfo is None or b.tzinfo is None:
            a, b = a.replace(tzinfo=None), b.replace(tzinfo=None)
        return abs(a - b) <= timedelta(hours=4)

    photos = [Photo(str(number), (), when) for number, when in enumerate(times)]
    chains = []
    for new in photos:
        touched = [c for c in chains if any(near(new.taken_at, times[int(old)]) for old in c)]
        chains = [c for c in chains if c not in touched] + [frozenset([new.id]).union(*touched)]
    scenes = scenes_of(*photos)
    assert set(map(frozenset, members(scenes, scenes.event_of))) == set(chains)
    assert events(scenes_of(*reversed(photos))) == events(scenes)
