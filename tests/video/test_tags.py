"""A video's time, place and camera, as phones write them."""

import io
import struct

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.clips import write_clip
from whosin_server.detection.video.tags import Tags, read_tags

FRAMES = [np.zeros((32, 32, 3), np.uint8)] * 8
UTC_TIME = {"creation_time": "2024-05-06T17:08:09Z"}
SAMSUNG_ZONE = "com.samsung.android.utc_offset"
IPHONE = {
    "com.apple.quicktime.creationdate": "2024-05-06T19:08:09+0200",
    "com.apple.quicktime.location.ISO6709": "-33.8568+151.2153+004.000/",
    "com.apple.quicktime.make": "Apple",
    "com.apple.quicktime.model": "iPhone 15",
    "com.apple.quicktime.content.identifier": "0A1B-2C3D",
}


def box(kind, *parts):
    content = b"".join(parts)
    return struct.pack(">I4s", 8 + len(content), kind) + content


def movie(*boxes):
    return box(b"ftyp", b"qt  \0\0\0\0qt  ") + box(b"moov", *boxes)


def keyed(values):
    """Return the keys as a phone has them: straight in the movie, in a box with no version."""
    names = [box(b"mdta", name.encode()) for name in values]
    items = [
        box(number.to_bytes(4), box(b"data", struct.pack(">II", 1, 0), value.encode()))
        for number, value in enumerate(values.values(), 1)
    ]
    handler = box(b"hdlr", bytes(8), b"mdta", bytes(14))
    keys = box(b"keys", struct.pack(">II", 0, len(names)), *names)
    return box(b"meta", handler, keys, box(b"ilst", *items))


def tags_in(content):
    return read_tags(io.BytesIO(content))


def place_in(content):
    position = tags_in(content).position
    return position and (position.latitude, position.longitude)


def test_an_iphones_keys_are_read():
    tags = tags_in(content := movie(keyed(IPHONE)))
    assert tags.taken_at.isoformat() == "2024-05-06T19:08:09+02:00"
    assert (tags.camera, tags.content_id) == ("Apple iPhone 15", "0A1B-2C3D")
    assert place_in(content) == (-33.8568, 151.2153)


@pytest.mark.parametrize(
    ("name", "written", "expected"),
    [
        ("a.mp4", UTC_TIME, "2024-05-06T17:08:09+00:00"),
        ("a.webm", UTC_TIME, "2024-05-06T17:08:09+00:00"),
        ("a.mov", {"creation_time": "2025-01-01T00:00:00Z"} | IPHONE, "2024-05-06T19:08:09+02:00"),
        ("a.mov", UTC_TIME | {"date": "2024-05-06T12:08:09-0500"}, "2024-05-06T12:08:09-05:00"),
        ("a.mov", UTC_TIME | {"date": "2024"}, "2024-05-06T17:08:09+00:00"),
        ("a.mp4", UTC_TIME | {SAMSUNG_ZONE: "+0930"}, "2024-05-07T02:38:09+09:30"),
        ("a.mp4", UTC_TIME | {SAMSUNG_ZONE: "?"}, "2024-05-06T17:08:09+00:00"),
        ("a.mp4", {"creation_time": "1970-01-01T00:00:01Z"}, None),
        ("a.mp4", {}, None),
        ("a.webm", {}, None),
    ],
)
def test_the_time_has_the_zone_that_the_file_gives(tmp_path, name, written, expected):
    clip = write_clip(
        tmp_path / name, FRAMES, codec="vp9" if "webm" in name else "h264", tags=written
    )
    time = tags_in(clip.read_bytes()).taken_at
    assert (time and time.isoformat()) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("+48.8584+002.2945/", (48.8584, 2.2945)),
        ("+9.2504-83.7465/", (9.2504, -83.7465)),
        ("+00.0000+000.0000/", None),
        ("+91.0000+002.0000/", None),
        ("Paris", None),
    ],
)
def test_androids_place_is_read(text, expected):
    place = box(b"\xa9xyz", struct.pack(">HH", len(text), 0x15C7), text.encode())
    assert place_in(movie(box(b"udta", place))) == expected


def test_the_place_survives_a_conversion(tmp_path):
    clip = write_clip(tmp_path / "a.mp4", FRAMES, tags={"location": "-33.8568+151.2153/"})
    assert place_in(clip.read_bytes()) == pytest.approx((-33.8568, 151.2153), abs=1e-4)


def test_a_file_of_over_four_gigabytes_has_wider_fields():
    header = box(b"mvhd", b"\1\0\0\0", struct.pack(">QQIQ", 3_797_860_089, 0, 600, 1500))
    tags = tags_in(struct.pack(">I4sQ", 1, b"mdat", 20) + bytes(4) + box(b"moov", header))
    assert (tags.taken_at.isoformat(), tags.duration) == ("2024-05-06T17:08:09+00:00", 2.5)


def test_a_camera_has_a_name_that_can_be_shown():
    tags = tags_in(movie(keyed({"com.android.model": "Pixel\x1b\n 8" + "!" * 999})))
    assert tags.camera.startswith("Pixel 8!")
    assert len(tags.camera.encode()) <= 256


@pytest.fixture(scope="module")
def sound_files(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sound")
    mp4 = write_clip(folder / "a.mp4", FRAMES, tags=UTC_TIME | {"location": "+1.5+2.5/"})
    webm = write_clip(folder / "a.webm", FRAMES, codec="vp9", tags=UTC_TIME)
    return [movie(keyed(IPHONE)), mp4.read_bytes(), webm.read_bytes()]


@given(data=st.data())
def test_no_damage_makes_the_reader_fail(sound_files, data):
    content = bytearray(data.draw(st.sampled_from(sound_files)))
    places = st.integers(0, len(content) - 1)
    for place, junk in data.draw(st.lists(st.tuples(places, st.binary(max_size=8)), max_size=20)):
        content[place : place + len(junk)] = junk
    tags = tags_in(bytes(content[: data.draw(st.none() | places)]))
    assert isinstance(tags, Tags)
    assert tags.duration >= 0
