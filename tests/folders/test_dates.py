from datetime import datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL.ExifTags import Base

from tests.detection.files import exif_of, saved, xmp_of
from tests.folders.disk import SMALL, file_of, takeout
from whosin_server.common import validation
from whosin_server.folders.dates import date_in_name

IN_NAMES = {
    "2019-07-04T15:41:14": [
        "WhatsApp Image 2019-07-04 at 15.41.14 (2)",
        "WhatsApp Bild 2019-07-04 um 15.41.14_a1b2c3d4",
        "Screenshot_20190704-154114_Maps",
        "Screenshot_2019-07-04-15-41-14-123_com.example",
        "Screenshot_2019-07-04-15-41-14-12_6012fa4d4ddec268fc5c7112cbb265e7",
        "Screen Shot 2019-07-04 at 3.41.14\u202fPM",
        "Captura de pantalla 2019-07-04 a las 15.41.14",
        "signal-2019-07-04-154114",
        "photo_2019-07-04_15-41-14",
        "photo_12@2019-07-04_15h41m14",
        "IMG20190704154114",
        "IMG_20190704_154114_HDR~2",
        "WP_20190704_15_41_14_Pro",
        "00100lrPORTRAIT_00100_BURST20190704154114123_COVER",
        "2019-07-04T154114",
    ],
    "2019-07-04T13:41:14+00:00": ["PXL_20190704_134114123", "PXL_20190704_134114123.MP"],
    "2019-07-04T00:05:00": ["Screen Shot 2019-07-04 at 12.05.00 AM"],
    "2019-07-04": [
        *("IMG-20190704-WA0001", "20190704", "2019-07-04 001", "Party 2019.07.04", "2019年7月4日"),
        *("IMG_20190704_256199", "2019-07-04_IMG_1234"),
    ],
    "1985-07": ["1985-07", "1985-07 Brittany", "1985-07-00", "1985-07-xx_3", "Brittany 1985-07"],
    "1985": ["1985 Brittany", "Christmas 1985", "Noël, 1985 (2)", "1985-00-00 Ann"],
    "": [
        *("IMG_1985", "IMG 1985", "DSC_2019-07", "1985", "Scan 1985", "Photo 2019", "P7025200"),
        *("Wedding-1985", "Wedding - 7 of 1985", "1920x1080", "wallpaper 1920 1080", "12345678"),
        *("pexels-photo-20190704", "shutterstock_19870605", "20110512_10150123456789_4321_n"),
        *("20190704-1a2b-4c3d-8e4f-0123456789ab", "d41d8c20190704154114e9800998ecf8"),
        *("IMG_20191304_154114", "IMG_20190230_154114", "2019-02-30", "IMG_20991231_120000"),
        *("FB_IMG_1562250000123", "120190704", "201907041", "04-07-2019", "IMG_19700101_000312"),
        *("Scan_20230201_100000", "Scan 2023-02-01", "2019-45"),
    ],
}


@pytest.mark.parametrize("expected", IN_NAMES)
def test_dates_in_names(expected):
    names = IN_NAMES[expected]
    assert {name: date_in_name(name) for name in names} == dict.fromkeys(names, expected)


@given(
    time=st.datetimes(datetime(1971, 1, 1), datetime(2024, 1, 1)),
    form=st.sampled_from(["IMG_%Y%m%d_%H%M%S", "%Y-%m-%d %H.%M.%S", "a %Y-%m-%d at %I.%M.%S %p"]),
)
def test_any_time_in_a_name_is_read_back(time, form):
    assert date_in_name(time.strftime(form)) == time.isoformat(timespec="seconds")


@given(st.lists(st.sampled_from([*"0123-_. x年月", "2019", "07", "00", "pm", "Ann"])).map("".join))
def test_any_name_gives_a_date_that_the_library_takes(name):
    assert validation.moment(date_in_name(name), "it") == date_in_name(name)


def test_a_name_counts_only_where_nothing_else_gives_a_date(read):
    name, sidecar = "IMG_20190704_154114.jpg", xmp_of('xmp:CreateDate="2001-02"')
    assert read(name=name).taken_at == "2019-07-04T15:41:14"
    assert read(file_of(SMALL, clock="2024:04:13 14:00:00"), name=name).taken_at == ""
    assert read(name=name, xmp=sidecar).taken_at == "2001-02"


SET, TAKEN = "photoshop:DateCreated", "exif:DateTimeOriginal"


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        (f'{SET}="1987-06-05T12:00:00+02:00"', "1987-06-05T12:00:00+02:00"),
        (f'{TAKEN}="2024-04-13T15:00:00"', "2024-04-13T15:00:00"),
        (f'{TAKEN}="2024-04-13T14:00:30" {SET}="1987-06-05"', "1987-06-05"),
        (f'{SET}="1987-06"', "1987-06"),
        (f'{SET}="1987:00:00"', "1987"),
        # These only repeat the photo's own, or are no date of taking.
        (f'{TAKEN}="2024-04-13T14:00:30.25"', ""),
        (f'{TAKEN}="2024-04-13T12:00Z"', ""),
        (f'{SET}="2024-04-13"', ""),
        (f'{SET}="2024"', ""),
        ('xmp:CreateDate="2025-01-01T00:00:00"', ""),
        (f'{SET}="0000-00-00" {TAKEN}="0000:00:00 00:00:00"', ""),
    ],
)
def test_a_date_set_in_a_sidecar_beats_the_files(read, fields, expected):
    image = file_of(SMALL, clock="2024:04:13 14:00:30+02:00")
    assert read(image, xmp=xmp_of(fields)).taken_at == expected


def test_a_corrected_date_beats_a_takeout_that_repeats_the_file(read):
    image, sidecar = file_of(SMALL, clock="2024:04:13 14:00:00"), xmp_of(f'{SET}="1987"')
    assert read(image, xmp=sidecar, json=takeout(1713009600)).taken_at == "1987"


def test_a_partial_date_in_the_photos_own_xmp_is_taken(read):
    image = file_of(SMALL, xmp=xmp_of(f'{SET}="1985-07"'), clock="2024:04:13 14:00:00")
    assert read(image).taken_at == "1985-07"


def test_a_scanners_clock_is_no_date_in_a_sidecar_or_a_name_either(read):
    exif = exif_of({Base.Model: "CanoScan 9000F"}, {Base.DateTimeOriginal: "2023:02:01 10:00:00"})
    scan, repeated = saved(SMALL, exif=exif), xmp_of(f'{TAKEN}="2023-02-01T10:00:00"')
    assert read(scan, xmp=repeated, json=takeout(1675242000), name="20230201_7.jpg").taken_at == ""
    assert read(scan, name="1985-07-04 12.00.00.jpg").taken_at == "1985-07-04"
