import json
import random
import struct
from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.detection.files import FORMATS
from tests.folders.disk import (
    ANN_AT,
    BETH_AT,
    JPEG,
    SMALL,
    faces_of,
    file_of,
    microsoft,
    mwg,
    stored,
    takeout,
)
from whosin import InvalidArgumentError
from whosin_server.common import validation
from whosin_server.common.limits import MAX_XMP_BYTES
from whosin_server.common.xmp import parse_xmp
from whosin_server.folders.limits import MAX_JSON_BYTES, MAX_JSON_DEPTH, MAX_NAMES_IN_PHOTO
from whosin_server.folders.rectangles import Rectangle
from whosin_server.folders.regions import regions_in
from whosin_server.folders.sidecar_editor import SidecarEditor
from whosin_server.folders.takeout import parse_takeout

NOON_UTC = 1713009600


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("kind", FORMATS)
def test_embedded_regions_come_upright_from_every_format(read, kind, orientation):
    packet = mwg(("Ann", stored(ANN_AT, orientation)))
    metadata = read(file_of(SMALL, kind, orientation, packet))
    assert (faces_of(metadata), metadata.notes) == ({"Ann": ANN_AT}, [])


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("write", [mwg, microsoft])
def test_a_sidecars_regions_come_upright(read, write, orientation):
    packet = write(("Ann", stored(ANN_AT, orientation)))
    assert faces_of(read(file_of(SMALL, "JPEG", orientation), xmp=packet)) == {"Ann": ANN_AT}


def test_in_heic_the_container_decides_and_not_exif(read):
    image = file_of(SMALL, "HEIF", 6, mwg(("Ann", stored(ANN_AT, 3))))
    turned_further = image.replace(b"irot\3", b"irot\2")
    assert faces_of(read(turned_further)) == {"Ann": ANN_AT}


def test_xmp_after_a_pngs_pixels_is_read(read):
    png = file_of(SMALL, "PNG", xmp=mwg(("Ann", ANN_AT)))
    start = png.index(b"iTXt") - 4
    end = start + 12 + int.from_bytes(png[start : start + 4])
    moved = png[:start] + png[end:-12] + png[start:end] + png[-12:]
    assert faces_of(read(moved)) == {"Ann": ANN_AT}


def test_a_jpegs_extended_xmp_is_read(read):
    packet = mwg(*((f"P{i}", (i % 30 / 30, i // 30 / 30, 0.02, 0.02)) for i in range(600)))
    segments = b""
    for offset in reversed(range(0, len(packet), 60_000)):
        head = b"http://ns.adobe.com/xmp/extension/\0" + b"A" * 32
        body = head + struct.pack(">II", len(packet), offset) + packet[offset : offset + 60_000]
        segments += b"\xff\xe1" + struct.pack(">H", len(body) + 2) + body
    assert len(read(JPEG[:2] + segments + JPEG[2:]).faces) == 600


def test_a_sidecar_overrules_the_file_face_by_face(read):
    image = file_of(SMALL, xmp=mwg(("Wrong", ANN_AT), ("Beth", BETH_AT)))
    assert faces_of(read(image, xmp=mwg(("Ann", ANN_AT)))) == {"Ann": ANN_AT, "Beth": BETH_AT}


def test_one_person_may_be_marked_twice_as_in_a_mirror(read):
    assert len(read(xmp=mwg(("Ann", ANN_AT), ("Ann", BETH_AT))).faces) == 2


def test_names_without_a_box_are_mentions_once(read):
    packet = microsoft(("Ann", ANN_AT), ("Zoe\u0308  Li", None), ("", None))
    metadata = read(xmp=packet, json=takeout(0, "ANN", "zoë li", "Beth"))
    assert (list(faces_of(metadata)), metadata.mentions) == (["Ann"], ["zoë li", "Beth"])


@pytest.mark.parametrize("packet", [mwg(("Rex", ANN_AT), kind="Pet"), mwg((" ", ANN_AT))])
def test_only_named_faces_count(read, packet):
    metadata = read(xmp=packet)
    assert metadata.faces == metadata.mentions == metadata.notes == []


@pytest.mark.parametrize(
    "name",
    ["Unknown", "UNBEKANNT", "Non confirmé", "不明", "_UNKNOWN_", "<unnamed>", "?", "f" * 16],
)
def test_a_placeholder_is_nobodys_name_and_hides_no_real_one(read, name):
    image = file_of(SMALL, xmp=mwg(("Ann", ANN_AT)))
    metadata = read(image, xmp=microsoft((name, ANN_AT), (name, None)), json=takeout(0, name))
    assert (faces_of(metadata), metadata.mentions, metadata.notes) == ({"Ann": ANN_AT}, [], [])


@pytest.mark.parametrize("name", ["Unknown 2", "Unknown uncle", "Ignacio", "N", "❤️"])
def test_a_name_that_resembles_a_placeholder_is_a_name(read, name):
    assert faces_of(read(xmp=mwg((name, ANN_AT)))) == {name: ANN_AT}


@pytest.mark.parametrize("orientation", [1, 3, 6])
@pytest.mark.parametrize("kind", FORMATS)
def test_regions_may_be_stale_once_the_stored_shape_has_changed(read, kind, orientation):
    width, height = SMALL.size[:: -1 if orientation > 4 else 1]
    sizes = {(2 * width, 2 * height): False, (height, width): True, (width, width): True}
    for size, expected in sizes.items():
        (face,) = read(file_of(SMALL, kind, orientation), xmp=mwg(("A", ANN_AT), size=size)).faces
        assert face.may_be_stale == expected


@pytest.mark.parametrize(
    "packet",
    [
        b"\xef\xbb\xbf" + mwg(("Zoë", ANN_AT)).replace(b"\n", b"\r\n"),
        mwg(("Zoë", ANN_AT)).decode().encode("utf-16"),
        mwg((" Zoe\u0308\u00a0", ANN_AT), kind="face"),
        mwg(("Zoë", ("0,21", "0,26", "0,14", "0,25"))),
        mwg(("Zoë", (210, 130, 140, 125)), size=(1000, 500)).replace(b"normalized", b"pixel"),
        microsoft(("Zoë", ANN_AT)).replace(b"http://ns.microsoft", b"https://ns.microsoft"),
    ],
)
def test_other_spellings_give_the_same_region(read, packet):
    assert faces_of(read(xmp=packet)) == {"Zoë": ANN_AT}


@pytest.mark.parametrize(
    "area", [(0.5, 0.5, 0, 0), (120, 80, 30, 30), ("nan", 0.5, 0.1, 0.1), ("x", 0.5, 0.1, 0.1)]
)
def test_a_broken_region_keeps_its_name_and_the_other_regions(read, area):
    metadata = read(xmp=mwg(("Ann", area), ("Beth", BETH_AT)))
    assert (list(faces_of(metadata)), metadata.mentions) == (["Beth"], ["Ann"])
    assert metadata.notes == ["kept Ann without a box: the region is not on the photo"]


@pytest.mark.parametrize(
    ("clock", "timestamp", "expected"),
    [
        ("2024:04:13 14:00:00", NOON_UTC, "2024-04-13T14:00:00+02:00"),
        ("2024:04:13 17:45:02", NOON_UTC, "2024-04-13T17:45:00+05:45"),
        ("2024:04:14 01:00:00", NOON_UTC, "2024-04-14T01:00:00+13:00"),
        ("2024:04:13 05:00:00", NOON_UTC, "2024-04-13T05:00:00-07:00"),
        ("2001:01:01 00:00:00", NOON_UTC, "2024-04-13T12:00:00+00:00"),
        ("2024:04:13 14:07:00", NOON_UTC, "2024-04-13T12:00:00+00:00"),
        ("2001:01:01 00:00:00+09:00", NOON_UTC, "2024-04-13T21:00:00+09:00"),
        (None, NOON_UTC, "2024-04-13T12:00:00+00:00"),
        (None, -86400, "1969-12-31T00:00:00+00:00"),
        ("2024:04:13 14:00:00", "", None),
        ("2024:04:13 14:00:00", 0, None),
    ],
)
def test_takeouts_instant_wins_and_the_clock_gives_its_offset(read, clock, timestamp, expected):
    metadata = read(file_of(SMALL, clock=clock), json=takeout(timestamp))
    assert (metadata.taken_at or None, metadata.notes) == (expected, [])


def test_takeouts_place(read):
    by_camera = {"latitude": 1.5, "longitude": 2.5}
    assert read(json=takeout(place=(-33.9, -179.9), geoDataExif=by_camera)).position == (
        -33.9,
        -179.9,
    )
    assert read(json=takeout(geoDataExif=by_camera)).position == (1.5, 2.5)
    assert read(json=takeout()).position is None


def test_a_broken_takeout_field_costs_only_itself(read):
    metadata = read(json=takeout("soon", "Ann", place=(91, 0)))
    assert (metadata.taken_at, metadata.position, metadata.mentions) == ("", None, ["Ann"])
    assert [note.split()[1] for note in metadata.notes] == ["photoTakenTime", "geoData"]


def nested(depth):
    return b'{"photoTakenTime": {}, "a": ' + b"[" * (depth - 1) + b"]" * (depth - 1) + b"}"


TOO_MANY = range(MAX_NAMES_IN_PHOTO + 1)
PAST_A_LIMIT = {
    "XMP size": (lambda: {"xmp": b" " * (MAX_XMP_BYTES + 1)}, "too large"),
    "XMP depth": (lambda: {"xmp": b"<a>" * 100 + b"</a>" * 100}, "nested"),
    "entities": (lambda: {"xmp": b'<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>'}, "DOCTYPE"),
    "cut XMP": (lambda: {"xmp": mwg(("Ann", ANN_AT))[:200]}, "malformed"),
    "regions": (lambda: {"xmp": mwg(*((f"{i}", ANN_AT) for i in TOO_MANY))}, "1,000 names"),
    "long name": (lambda: {"xmp": mwg(("n" * 257, ANN_AT))}, "limit is 256"),
    "JSON size": (lambda: {"json": b" " * (MAX_JSON_BYTES + 1)}, "too large"),
    "JSON depth": (lambda: {"json": nested(MAX_JSON_DEPTH + 1)}, "nested"),
    "JSON abyss": (lambda: {"json": nested(100_000)}, "nested"),
    "cut JSON": (lambda: {"json": takeout(1)[:20]}, "not valid JSON"),
    "people": (lambda: {"json": takeout(1, *map(str, TOO_MANY))}, "1,000 names"),
    "control": (lambda: {"json": takeout(1, "a\x1bb")}, "control character"),
}


@pytest.mark.parametrize("case", PAST_A_LIMIT)
def test_what_cannot_be_used_is_noted_and_the_rest_is_kept(read, case):
    sidecar, words = PAST_A_LIMIT[case]
    metadata = read(file_of(SMALL, xmp=mwg(("Beth", BETH_AT))), **sidecar())
    (note,) = metadata.notes
    assert words in note
    assert (list(faces_of(metadata)), metadata.mentions) == (["Beth"], [])


def test_json_at_the_limit_of_nesting_passes(read):
    assert read(json=nested(MAX_JSON_DEPTH)).notes == []


def assert_a_library_would_take(metadata):
    for name in (*metadata.mentions, *(face.name for face in metadata.faces)):
        assert validation.name(name.encode().decode(), "name") == name
    for face in metadata.faces:
        validation.box(face.rectangle.box, "box")
    assert metadata.position is None or abs(metadata.position[0]) <= 90


def mangled(content, rng):
    content = bytearray(content)
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(content))
        piece = rng.choice([b"", b"-", b"9e99", b"nan", b'"', b"[", b",", rng.randbytes(2)])
        content[at : at + rng.randint(0, 3)] = piece
    return bytes(content)


@pytest.mark.filterwarnings("ignore::UserWarning:PIL")
@pytest.mark.parametrize("kind", FORMATS)
def test_mangled_files_give_usable_metadata_or_none(read, kind):
    rng = random.Random(kind)
    image = file_of(
        SMALL.resize((16, 16)), kind, 6, microsoft(("Beth", BETH_AT)), "2024:04:13 14:00:00"
    )
    packet, document = mwg(("Ann", ANN_AT), size=(3, 2)), takeout(NOON_UTC, "Cy", place=(1, 2))
    usable = 0
    for _ in range(150):
        metadata = read(mangled(image, rng), xmp=mangled(packet, rng), json=mangled(document, rng))
        assert_a_library_would_take(metadata)
        usable += bool(metadata.faces or metadata.mentions)
    assert usable


KEYS = st.sampled_from(["timestamp", "latitude", "longitude", "name", "text"])
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner),
    max_leaves=6,
)


@given(time=VALUES, place=VALUES, people=VALUES)
def test_any_json_gives_a_real_time_and_place_or_none(time, place, people):
    document = {"photoTakenTime": time, "geoData": place, "people": people}
    document |= {"description": time, "sharedAlbumComments": people}
    found = parse_takeout(json.dumps(document).encode(), datetime(2024, 1, 1))
    assert found.position is None or (abs(found.position[0]) <= 90 >= abs(found.position[1]) / 2)
    assert all(datetime.fromisoformat(date).tzinfo for date in found.dates)
    texts = (found.caption, *found.comments, *(name.text for name in found.names))
    assert all(isinstance(text, str) for text in texts)


@given(name=st.text(min_size=1).map(str.strip).filter(bool), orientation=st.integers(1, 8))
def test_any_name_is_written_as_text_or_refused(name, orientation):
    editor = SidecarEditor(None, (3, 2), orientation)
    try:
        editor.add_face(Rectangle(*ANN_AT), name)
    except InvalidArgumentError:
        assert not name.isprintable()
    else:
        (region,) = regions_in(parse_xmp(editor.result()))
        assert (region.name, region.rectangle.upright(orientation)) == (name, pytest.approx(ANN_AT))


def test_a_sidecar_with_the_most_names_can_be_read_back(read):
    editor, names = SidecarEditor(None, (3, 2), 1), [f"P{i}" for i in range(MAX_NAMES_IN_PHOTO)]
    editor.add_keywords(names, [])
    assert read(xmp=editor.result()).mentions == names
