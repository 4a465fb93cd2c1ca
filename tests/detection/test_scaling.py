import sys

import pytest
from PIL import Image
from PIL.ExifTags import Base

import whosin
from tests.detection.files import PORTRAIT, box_of, exif_of, saved, xmp_of

LARGE = PORTRAIT.resize((3200, 2400))


@pytest.mark.parametrize(
    "metadata",
    [
        {"exif": exif_of(exif={Base.DateTimeOriginal: "2019:07:04 15:41:14"})},
        {"xmp": xmp_of('photoshop:DateCreated="2019-07-04T15:41:14"')},
    ],
)
def test_a_scaled_photo_keeps_its_time_and_its_faces(detect, metadata):
    original = saved(LARGE, **metadata)
    sent = whosin.NewPhoto(original, max_side=800).request("home", None).image
    before, after = detect(original), detect(sent)
    assert (after.width, after.height) == (800, 600)
    assert after.taken_at == before.taken_at == "2019-07-04T15:41:14"
    assert box_of(after.faces[0]) == pytest.approx(box_of(before.faces[0]), abs=0.02)


def test_a_scaled_photo_keeps_its_orientation_and_its_place(detect):
    exif = exif_of({Base.Orientation: 6}, gps={1: "N", 2: (48, 0, 0), 3: "E", 4: (2, 0, 0)})
    found = detect(whosin.scaled_down(saved(LARGE.rotate(90, expand=True), exif=exif), 800))
    assert (found.width, found.height) == (800, 600)
    assert (found.position.latitude, found.position.longitude) == (48, 2)


@pytest.mark.parametrize(
    "content",
    [saved(PORTRAIT), saved(LARGE)[:20_000], saved(Image.new("L", (900, 900)), "PNG"), b"text"],
    ids=["small", "damaged", "png", "text"],
)
def test_other_files_are_sent_as_they_are(content):
    assert whosin.scaled_down(content, 800) == content


def test_scaling_says_what_it_lacks(monkeypatch):
    with pytest.raises(whosin.InvalidArgumentError, match="max_side is -1"):
        whosin.scaled_down(b"", -1)
    monkeypatch.setitem(sys.modules, "PIL.Image", None)
    with pytest.raises(whosin.FailedPreconditionError, match=r"whosin\[scaling\]"):
        whosin.scaled_down(b"", 800)
