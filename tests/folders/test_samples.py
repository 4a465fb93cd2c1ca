"""Files written by real cameras and programs, checked against ExifTool."""

import json
from datetime import UTC, datetime
from pathlib import Path

import pytest

from tests.detection.test_capture import OFFSETS_BY_GPS
from tests.folders.disk import PAIR, exiftool, file_of, fill, identify
from whosin_server.folders.metadata import metadata_of
from whosin_server.folders.sidecars import sidecars_of
from whosin_server.folders.takeout import parse_takeout
from whosin_server.folders.walking import walk

NOT_READ = {"8bit-sRGB.jxl": "JPEG XL is skipped by name", "LICENSE": "not a photo"}
CLOCKS = ("EXIF:DateTimeOriginal", "XMP:DateTimeOriginal", "XMP:DateCreated", "XMP:CreateDate")
PLACE = ("Composite:GPSLatitude", "Composite:GPSLongitude")
XMP_PLACE = ("XMP:GPSLatitude", "XMP:GPSLongitude")
UPRIGHT = {
    1: lambda x, y: (x, y),
    2: lambda x, y: (1 - x, y),
    3: lambda x, y: (1 - x, 1 - y),
    4: lambda x, y: (x, 1 - y),
    5: lambda x, y: (y, x),
    6: lambda x, y: (1 - y, x),
    7: lambda x, y: (1 - y, 1 - x),
    8: lambda x, y: (y, 1 - x),
}


@pytest.fixture(scope="module")
def folder(shared):
    return shared / "data" / "formats"


@pytest.fixture(scope="module")
def samples(folder):
    """What ExifTool reads from each photo, and from its sidecar."""
    tags = (*CLOCKS, *PLACE, *XMP_PLACE, "OffsetTimeOriginal", "Orientation", "RegionInfo")
    found = exiftool("-G", "-r", *(f"-{tag}" for tag in tags), "-ext", "*", "--ext", "json", folder)
    by_path = {Path(tags["SourceFile"]): tags for tags in found}
    return {
        path: (tags, by_path.get(Path(f"{path}.xmp")) or by_path.get(path.with_suffix(".xmp"), {}))
        for path, tags in by_path.items()
        if path.suffix != ".xmp" and path.name not in NOT_READ
    }


def test_every_sample_gives_exiftools_regions(folder, samples):
    assert walk(folder).photos == sorted(samples)
    with_regions = 0
    for path, sidecars in sidecars_of(samples).items():
        own, sidecar = samples[path]
        orientation = own.get("EXIF:Orientation") or 1
        expected = []
        for region in (own | sidecar).get("XMP:RegionInfo", {}).get("RegionList", []):
            x, y, *size = (region["Area"][letter] for letter in "XYWH")
            area = (*UPRIGHT[orientation](x, y), *size[:: -1 if orientation > 4 else 1])
            expected.append((region["Name"], pytest.approx(area)))
        metadata = metadata_of(path.read_bytes(), sidecars)
        assert [(face.name, face.rectangle) for face in metadata.faces] == expected, path
        assert metadata.notes == [], path
        with_regions += bool(expected)
    assert with_regions >= 29


def test_every_sample_gives_exiftools_time_and_place_through_the_cli(folder, samples, models):
    lines, remarks = identify(folder, models)
    assert "Skipped 1 JPEG XL file" in remarks
    assert len(lines) == len(samples)
    for path, (own, sidecar) in samples.items():
        line = lines[str(path.relative_to(folder))]
        clock = next((tags[tag] for tags in (own, sidecar) for tag in CLOCKS if tag in tags), "0")
        offset = own.get("EXIF:OffsetTimeOriginal", OFFSETS_BY_GPS.get(path.name))
        offset = offset or (clock[-6:] if clock[-6:-5] in ("+", "-") else "")
        time = clock[:19].replace(":", "-", 2).replace(" ", "T") + offset
        assert line.get("taken_at") == (time if clock >= "1" else None), path
        place = [
            own.get(mine) or sidecar.get(its) for mine, its in zip(PLACE, XMP_PLACE, strict=True)
        ]
        expected = pytest.approx(place) if any(place) else [None, None]
        assert [line.get("latitude"), line.get("longitude")] == expected, path


def test_every_takeout_sample_gives_its_time_and_place(folder, tmp_path):
    """The samples come without photos, so each that is named after one gets a stand-in."""
    paired = 0
    for index, path in enumerate(sorted((folder / "takeout").rglob("*.json"))):
        document, found = json.loads(path.read_bytes()), parse_takeout(path.read_bytes())
        seconds = int(document.get("photoTakenTime", {}).get("timestamp") or 0)
        assert list(found.dates) == [datetime.fromtimestamp(seconds, UTC).isoformat()] * bool(
            seconds
        )
        place = tuple(document.get("geoData", {}).get(key) for key in ("latitude", "longitude"))
        assert found.position == (place if any(place) and "photoTakenTime" in document else None)
        stem, dot, rest = path.name.lower().partition(".jpg")
        if dot:
            photo = tmp_path / str(index) / f"{stem}{'(1)' * ('(1)' in rest)}.jpg"
            fill(photo.parent, {p.name: p.read_bytes() for p in path.parent.glob("*.json")})
            photo.write_bytes(file_of(PAIR))
            assert sidecars_of([photo])[photo].takeout.name == path.name
            paired += 1
    assert paired > 20
