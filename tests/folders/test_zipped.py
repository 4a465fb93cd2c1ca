import zipfile

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from tests.folders.disk import JPEG, fill, takeout, zip_of
from whosin import InvalidArgumentError
from whosin_server.folders import files, zipped
from whosin_server.folders.sidecars import sidecars_of
from whosin_server.folders.walking import walk

INNER = "Takeout/Google Photos/Trip"


def test_a_takeout_is_read_as_if_unpacked_and_other_zip_files_are_skipped(tmp_path):
    packed = {"a.jpg": JPEG, "._a.jpg": JPEG, "b.txt": b"b", "../c.jpg": JPEG, "x/d.jpg": JPEG}
    fill(tmp_path, {"mine.ZIP": zip_of(packed), "other.zip": zip_of(packed, folder="")})
    folder = tmp_path / "mine.ZIP" / INNER
    for root in (tmp_path, tmp_path / "mine.ZIP"):
        assert walk(root, ["x"]).photos == [folder / "a.jpg"]
    assert walk(tmp_path).skipped == {"other": [folder / "b.txt", tmp_path / "other.zip"]}
    assert files.read(folder / "a.jpg", len(JPEG)) == JPEG


def test_a_sidecar_comes_from_the_same_takeout_if_that_has_one(tmp_path):
    sidecar = {"a.jpg.json": takeout(1)}
    parts = {
        "t-2023-001.zip": sidecar,
        "t-2024-001.zip": {"a.jpg": JPEG},
        "t-2024-002.zip": sidecar,
    }
    fill(tmp_path, {name: zip_of(packed) for name, packed in parts.items()})
    (sidecars,) = sidecars_of(walk(tmp_path).photos).values()
    assert sidecars.takeout == tmp_path / "t-2024-002.zip" / INNER / "a.jpg.json"


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (zip_of({"a.jpg": JPEG})[:-30], "cut short"),
        (zip_of({"a": bytes(2**22)}), "past the limits"),
    ],
    ids=["cut", "expanding"],
)
def test_a_takeout_that_cannot_be_read_fails_alone(tmp_path, content, words):
    fill(tmp_path, {"takeout-1.zip": content, "takeout-2.zip": zip_of({"b.jpg": JPEG})})
    contents = walk(tmp_path)
    assert words in str(contents.failures[tmp_path / "takeout-1.zip"])
    assert [path.name for path in sidecars_of(contents.photos)] == ["b.jpg"]


def test_too_many_files_are_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(zipped, "MAX_FILES_IN_ZIP", 1)
    fill(tmp_path, {"takeout.zip": zip_of({"a.jpg": JPEG, "b.jpg": JPEG})})
    assert [error.reason for error in walk(tmp_path).failures.values()] == ["TOO_LARGE"]


@pytest.mark.parametrize(
    ("method", "limit", "words"),
    [(zipfile.ZIP_DEFLATED, 100, "too large"), (zipfile.ZIP_LZMA, 10**6, "unpack its zip")],
)
def test_a_file_that_could_take_any_memory_is_refused(tmp_path, method, limit, words):
    (photo,) = walk(fill(tmp_path, {"t.zip": zip_of({"a.jpg": JPEG}, method)})).photos
    with pytest.raises(InvalidArgumentError, match=words):
        files.read(photo, limit)


WHOLE = zip_of({"a.jpg": JPEG[:40]})


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=300)
@given(at=st.integers(0, len(WHOLE) - 1), byte=st.binary(min_size=1, max_size=1))
def test_a_damaged_zip_file_gives_the_right_bytes_or_an_error(tmp_path, at, byte):
    fill(tmp_path, {"takeout.zip": WHOLE[:at] + byte + WHOLE[at + 1 :]})
    for photo in walk(tmp_path).photos:
        try:
            content = files.read(photo, 1000)
        except InvalidArgumentError:
            continue
        assert content == JPEG[:40]
