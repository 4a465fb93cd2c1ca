import json
import shutil
import subprocess
from datetime import datetime
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, PngImagePlugin
from PIL.ExifTags import GPS, Base
from PIL.TiffImagePlugin import IFDRational

from tests.detection.files import FORMATS, exif_of, saved, xmp_of
from whosin_server.detection.capture import Metadata

BLANK = Image.new("RGB", (64, 64))
NOON = {Base.DateTimeOriginal: "2024:04:13 12:00:00"}


def at(latitude, longitude):
    return {
        GPS.GPSLatitudeRef: "NS"[latitude < 0],
        GPS.GPSLatitude: (abs(latitude), 0, 0),
        GPS.GPSLongitudeRef: "EW"[longitude < 0],
        GPS.GPSLongitude: (abs(longitude), 0, 0),
    }


def fix(day, *clock):
    return {GPS.GPSDateStamp: f"2024:04:{day}", GPS.GPSTimeStamp: clock}


def position_of(found):
    return (
        (found.position.latitude, found.position.longitude) if found.HasField("position") else None
    )


@pytest.mark.parametrize(
    ("exif", "gps", "expected"),
    [
        (NOON, {}, "2024-04-13T12:00:00"),
        (
            NOON | {Base.OffsetTimeOriginal: "-03:30"},
            fix(13, 10, 0, 0),
            "2024-04-13T12:00:00-03:30",
        ),
        (NOON | {Base.OffsetTime: "+02:00"}, {}, "2024-04-13T12:00:00"),
        (NOON | {Base.OffsetTimeOriginal: "   :  "}, {}, "2024-04-13T12:00:00"),
        (NOON | {Base.OffsetTimeOriginal: "+25:00"}, {}, "2024-04-13T12:00:00"),
        (NOON, fix(13, 6, 14, 20), "2024-04-13T12:00:00+05:45"),
        (NOON, fix(12, 23, 0, 0) | at(-21, -175), "2024-04-13T12:00:00+13:00"),
        (NOON, fix(13, 9, 53, 0), "2024-04-13T12:00:00"),
        (NOON, fix(11, 10, 0, 0), "2024-04-13T12:00:00"),
        (NOON, fix(13, 3, 0, 0) | at(51, -1), "2024-04-13T12:00:00"),
        (NOON, fix(13, 9, 45, 0) | at(48, 2), "2024-04-13T12:00:00"),
        ({}, fix(13, 10, 0, 0), ""),
        ({Base.DateTimeOriginal: "0000:00:00 00:00:00"}, {}, ""),
        ({Base.DateTimeOriginal: "    :  :     :  :  "}, {}, ""),
        ({Base.DateTimeOriginal: "2024:02:30 12:00:00"}, {}, ""),
        ({Base.DateTimeOriginal: "2024-04-13T12:00:00Z"}, {}, "2024-04-13T12:00:00+00:00"),
        ({Base.DateTimeOriginal: "2024:04:13 24:30:00"}, {}, "2024-04-13T00:30:00"),
        ({Base.DateTimeDigitized: "2024:04:13 12:00:00"}, {}, "2024-04-13T12:00:00"),
    ],
)
def test_time_by_exif_and_gps(detect, exif, gps, expected):
    edited = {Base.DateTime: "2025:01:01 00:00:00"}
    assert detect(saved(BLANK, exif=exif_of(edited, exif, gps))).taken_at == expected


@pytest.mark.parametrize(
    ("exif", "xmp", "expected"),
    [
        ({}, xmp_of('xmp:CreateDate="2020-01-02T03:04"'), "2020-01-02T03:04:00"),
        (
            {},
            xmp_of(
                'xmp:CreateDate="2021-01-01T00:00:00"',
                "<photoshop:DateCreated>2020-01-02T03:04:05.6-08:00</photoshop:DateCreated>",
            ),
            "2020-01-02T03:04:05-08:00",
        ),
        ({}, xmp_of('xmp:ModifyDate="2020-01-02T03:04:05"'), ""),
        ({}, xmp_of('photoshop:DateCreated="2020-01-02"'), ""),
        (NOON, xmp_of('exif:DateTimeOriginal="2020-01-02T03:04:05+01:00"'), "2024-04-13T12:00:00"),
        (NOON, xmp_of('exif:GPSTimeStamp="2024-04-13T02:00:00Z"'), "2024-04-13T12:00:00+10:00"),
        (NOON, xmp_of()[:-9], "2024-04-13T12:00:00"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_time_by_xmp(detect, exif, xmp, expected):
    assert detect(saved(BLANK, exif=exif_of(exif=exif), xmp=xmp)).taken_at == expected


@pytest.mark.parametrize("kind", FORMATS)
def test_xmp_is_read_from_every_format(detect, kind):
    xmp = xmp_of(
        'xmp:CreateDate="2020-01-02T03:04:05" exif:GPSLatitude="33,51.3S" '
        'exif:GPSLongitude="151,12,36E"'
    )
    chunks = PngImagePlugin.PngInfo()
    chunks.add_itxt("XML:com.adobe.xmp", xmp)
    options = {"PNG": {"pnginfo": chunks}, "TIFF": {"tiffinfo": {Base.XMLPacket: xmp}}}
    found = detect(saved(BLANK, kind, **options.get(kind, {"xmp": xmp})))
    assert found.taken_at == "2020-01-02T03:04:05"
    assert position_of(found) == pytest.approx((-33.855, 151.21))


@pytest.mark.parametrize(
    ("gps", "expected"),
    [
        (at(-34, -56), (-34, -56)),
        (at(-17, 180), (-17, 180)),
        (at(0, 32), (0, 32)),
        (at(1, 2) | {GPS.GPSLatitude: (1, 30.6, IFDRational(0, 0))}, (1.51, 2)),
        (at(0, 0), None),
        (at(91, 2), None),
        (at(1, 2) | {GPS.GPSLatitude: (IFDRational(0, 0),) * 3}, None),
        (at(1, 2) | {GPS.GPSLongitudeRef: ""}, None),
        ({GPS.GPSLatitudeRef: "N", GPS.GPSLatitude: (1, 2, 3)}, None),
    ],
)
def test_position(detect, gps, expected):
    assert position_of(detect(saved(BLANK, exif=exif_of(gps=gps)))) == pytest.approx(expected)


CLOCKS = st.from_regex(
    r"[0-9]{4}:0[0-9]:[0-3][0-9]( [0-2][0-9]:[0-6]0:00)?(Z|[+-][0-9]{1,4})?", fullmatch=True
)
NUMBERS = (
    st.floats()
    | st.integers(-400, 400)
    | st.builds(IFDRational, st.integers(0, 99), st.integers(0, 2))
)
TEXTS = CLOCKS | st.sampled_from(["N", "S", "E", "W", "+14:00", "9" * 400 + "N"]) | st.text()
VALUES = TEXTS | NUMBERS | st.binary() | st.lists(NUMBERS, max_size=4).map(tuple)
EXIF_TAGS = (Base.DateTimeOriginal, Base.OffsetTimeOriginal, Base.DateTimeDigitized)
XMP_FIELDS = ("DateTimeOriginal", "GPSTimeStamp", "GPSLatitude", "GPSLongitude")


@settings(max_examples=150)
@given(
    exif=st.dictionaries(st.sampled_from(EXIF_TAGS), VALUES),
    gps=st.dictionaries(st.sampled_from([*at(1, 2), *fix(13)]), VALUES),
    xmp=st.dictionaries(st.sampled_from(XMP_FIELDS), TEXTS),
)
def test_any_values_give_a_real_time_and_place_or_none(exif, gps, xmp):
    packet = xmp_of(" ".join(f'exif:{name}="{value}"' for name, value in xmp.items()))
    metadata = Metadata(NOON | exif, at(1, 2) | fix(13, 10, 0, 0) | gps, packet)
    if time := metadata.taken_at:
        assert datetime.fromisoformat(time.isoformat()) == time
    if position := metadata.position:
        assert abs(position.latitude) <= 90
        assert abs(position.longitude) <= 180


OFFSETS_BY_GPS = {
    "IMG_2682.heic": "-05:00",
    "digikam.jpg": "+09:00",
    "thompson-springs.jpg": "-06:00",
    "big_ben_no_tsoffset_but_gps_utc.jpg": "+01:00",
    "big_ben_no_tsoffset_but_gps_utc_off_by_1min.jpg": "+01:00",
    "big_ben_no_tsoffset_but_gps_utc_off_by_1min_no_xmpgps.jpg": "+01:00",
    "sydney_opera_house_no_tsoffset_but_gps_utc.jpg": "+10:00",
}
"""ExifTool does not work these out."""
CLOCK_TAGS = ("EXIF:DateTimeOriginal", "XMP:DateTimeOriginal", "XMP:DateCreated", "XMP:CreateDate")
PLACE_TAGS = ("Composite:GPSLatitude", "Composite:GPSLongitude")


@pytest.mark.skipif(not shutil.which("exiftool"), reason="needs ExifTool")
def test_every_sample_agrees_with_exiftool(detect, shared):
    tags = [f"-{tag}" for tag in (*CLOCK_TAGS, *PLACE_TAGS, "EXIF:OffsetTimeOriginal")]
    kinds = [word for kind in ("jpg", "png", "webp", "avif", "heic") for word in ("-ext", kind)]
    command = ["exiftool", "-json", "-n", "-G", "-r", *tags, *kinds, shared / "data" / "formats"]
    samples = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert len(samples) > 60
    for sample in samples:
        path = Path(sample["SourceFile"])
        clock = next((sample[tag] for tag in CLOCK_TAGS if tag in sample), "0000")
        offset = sample.get("EXIF:OffsetTimeOriginal", OFFSETS_BY_GPS.get(path.name, clock[22:]))
        time = "" if clock < "1" else clock[:19].replace(":", "-", 2).replace(" ", "T") + offset
        place = tuple(sample.get(tag) for tag in PLACE_TAGS)
        found = detect(path.read_bytes())
        assert found.taken_at == time, path
        assert position_of(found) == pytest.approx(place if any(place) else None), path
