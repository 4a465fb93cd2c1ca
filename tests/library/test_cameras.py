"""Cameras whose clocks disagree."""

import io
from datetime import datetime, timedelta

import numpy as np
import pytest
from PIL import Image
from PIL.ExifTags import IFD, Base

import whosin
from tests.scenes import ANN, BETH, photo_of
from whosin import NewPhoto

START = datetime(2024, 6, 1, 12)
OUTFITS = [
    (200, 30, 30),
    (30, 160, 40),
    (40, 60, 210),
    (235, 220, 40),
    (15, 15, 15),
    (240, 240, 240),
]
DAYS = 4


def taken_by(model, time, day=0, shot=0, **exif):
    """Ann and Beth, who wear other colours each day."""
    picture = np.array(Image.open(io.BytesIO(photo_of(ANN, BETH, shot=shot))))
    picture = np.pad(picture, ((0, 160), (0, 0), (0, 0)), "edge")
    picture[165:, :200], picture[215:, 200:] = OUTFITS[day], OUTFITS[day + 2]
    tags = Image.Exif()
    tags[Base.Make], tags[Base.Model] = "Acme", f"Acme {model}"
    tags.get_ifd(IFD.Exif)[Base.DateTimeOriginal] = f"{time:%Y:%m:%d %H:%M:%S}"
    tags.get_ifd(IFD.Exif).update({Base[name]: value for name, value in exif.items()})
    Image.fromarray(picture).save(file := io.BytesIO(), "JPEG", quality=90, exif=tags)
    return file.getvalue()


def add_days(library, model, skew, shots):
    photos = [
        taken_by(model, START + timedelta(weeks=day, minutes=shot) + skew, day, 10 * day + shot)
        for day in range(DAYS)
        for shot in shots
    ]
    list(library.add_photos(photos))


def offsets(library):
    return {camera.id: timedelta(seconds=camera.clock_offset) for camera in library.list_cameras()}


@pytest.mark.parametrize("skew", [timedelta(hours=9), timedelta(days=-8900)])
def test_a_skewed_clock_is_found_from_shared_people_and_outfits(library, skew):
    add_days(library, "One", timedelta(), [0, 2])
    add_days(library, "Two", skew, [1])
    library.settle()
    assert offsets(library) == {"Acme One": timedelta(), "Acme Two": -skew}
    assert [event.photo_count for event in library.list_events()] == [3] * DAYS

    later = library.add_photo(taken_by("Two", START + skew, shot=77))
    assert later.taken_at == (START + skew).isoformat()
    assert later.clock_offset == -skew.total_seconds()

    for camera in ("Acme One", "Acme Two"):
        library.set_clock_offset(camera, timedelta())
    library.settle()
    assert len(list(library.list_events())) == 2 * DAYS
    library.set_clock_offset("Acme Two", None)
    library.settle()
    assert len(list(library.list_events())) == DAYS


def test_cameras_that_were_used_in_turn_are_left_alone(library):
    for model, hours in (("One", 0), ("Two", 6)):
        times = (START + timedelta(hours=hours, minutes=shot) for shot in range(4))
        list(library.add_photos(taken_by(model, t, shot=n + hours) for n, t in enumerate(times)))
    library.settle()
    assert set(offsets(library).values()) == {timedelta()}


def test_a_date_that_a_user_set_is_not_shifted_and_a_camera_goes_with_its_photos(library):
    photo = library.add_photo(taken_by("One", START, BodySerialNumber="0042"))
    library.set_clock_offset("Acme One 0042", timedelta(days=2))
    assert [found.id for found in library.list_photos(taken_from="2024-06-03")] == [photo.id]
    assert library.update_photo(photo.id, taken_at="2024-06-02T10:00").clock_offset == 0
    assert list(library.list_photos(taken_from="2024-06-03")) == []

    other = library.add_photo(NewPhoto(photo_of(ANN), taken_at=START, camera="Cy's"))
    assert list(offsets(library)) == ["Cy's"]
    library.delete_photo(other.id)
    with pytest.raises(whosin.NotFoundError, match="camera"):
        library.set_clock_offset("Cy's", timedelta())


@pytest.mark.parametrize(
    ("model", "exif", "taken_at"),
    [
        ("CanoScan 9000F", {}, ""),
        ("One", {"FileSource": b"\2", "DateTimeDigitized": "2024:06:01 12:00:07"}, ""),
        ("FastFoto FF-680W", {"DateTimeDigitized": "2026:01:05 09:00:00"}, "2024-06-01"),
    ],
)
def test_a_scanners_clock_makes_no_event(library, model, exif, taken_at):
    assert library.add_photo(taken_by(model, START, **exif)).taken_at == taken_at
    library.settle()
    assert list(library.list_events()) == []
