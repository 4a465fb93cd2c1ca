import time
from datetime import datetime, timedelta, timezone

import pytest
from hypothesis import given
from hypothesis import strategies as st

from whosin_server.inference.album import Photo, Photos
from whosin_server.inference.context import Scenes

PARIS, LYON = (48.8566, 2.3522), (45.764, 4.8357)


def photo(name, when=None, position=None, **more):
    return Photo(name, (), when and datetime.fromisoformat(when), position, **more)


def scenes_of(*photos):
    return Scenes(Photos({p.id: p for p in photos}))


def members(groups):
    return ["".join(group.photo_ids) for group in groups]


def test_a_long_pause_ends_an_event_but_midnight_does_not():
    scenes = scenes_of(
        photo("c", "2024-05-01T22:00"),
        photo("a", "2024-05-02T01:00"),
        photo("b", "2024-05-02T09:00"),
    )
    party, breakfast = scenes.events
    assert (party.id, party.photo_ids, breakfast.photo_ids) == ("c", ("c", "a"), ("b",))
    assert (party.start, party.end) == (datetime(2024, 5, 1, 22), datetime(2024, 5, 2, 1))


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
    assert members(scenes.events) == ["abc"]


def test_photos_with_offsets_are_compared_as_instants():
    scenes = scenes_of(
        photo("a", "2024-05-01T20:00+09:00"),
        photo("b", "2024-05-01T11:05+00:00"),
        photo("c", "2024-05-01T20:00-07:00"),
    )
    assert members(scenes.events) == ["ab", "c"]


def test_parties_in_two_cities_are_two_events():
    scenes = scenes_of(
        photo("a", "2024-05-01T20:00", PARIS),
        photo("b", "2024-05-01T20:30", LYON),
        photo("c", "2024-05-01T20:31"),
        photo("d", "2024-05-01T21:00", PARIS),
    )
    assert members(scenes.events) == ["ad", "bc"]


@pytest.mark.parametrize(
    ("first", "second", "centre"),
    [
        ((-33.4500, -70.6700), (-33.4510, -70.6710), (-33.4505, -70.6705)),
        ((-16.8, 179.9995), (-16.8, -179.9985), (-16.8, -179.9995)),
        ((89.9995, 0), (89.9985, 180), (89.9995, 180)),
    ],
)
def test_places_work_anywhere_on_earth(first, second, centre):
    scenes = scenes_of(photo("a", None, first), photo("b", None, second), photo("c", None, PARIS))
    assert members(scenes.places) == ["ab", "c"]
    assert scenes.places[0].centre == pytest.approx(centre, abs=1e-6)


def test_a_long_walk_is_not_one_place():
    scenes = scenes_of(*(photo(f"{step:03}", None, (48 + step / 1000, 2)) for step in range(100)))
    assert max(len(place.photo_ids) for place in scenes.places) <= 11


def test_references_and_bare_photos_belong_nowhere():
    scenes = scenes_of(photo("a"), photo("r", "2024-05-01T20:00", PARIS, is_reference=True))
    assert (scenes.photo_ids, scenes.events, scenes.places) == (("a",), (), ())
    assert scenes.event_holding("a") is scenes.place_holding("r") is None
    assert scenes_of().events == ()


def test_ids_outlive_new_photos():
    first = photo("m", "2024-05-01T20:00", PARIS)
    later = scenes_of(first, photo("a", "2024-05-01T21:00", PARIS))
    assert later.events[0].id == later.places[0].id == scenes_of(first).events[0].id
    earlier = scenes_of(first, photo("z", "2024-05-01T19:00", PARIS))
    assert (
        earlier.event_holding("m").photo_ids == earlier.place_holding("m").photo_ids == ("z", "m")
    )


def test_the_ends_of_the_calendar_are_no_trouble():
    scenes = scenes_of(photo("a", "0001-01-01T00:00+14:00"), photo("b", "9999-12-31T23:59-12:00"))
    assert members(scenes.events) == ["a", "b"]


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
    events = scenes_of(*photos).events
    assert {frozenset(event.photo_ids) for event in events} == set(chains)
    assert scenes_of(*reversed(photos)).events == events
