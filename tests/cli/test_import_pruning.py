"""Files that have gone, `--prune` and `--watch`."""

import os
import shutil
import signal
import subprocess
import sys
from itertools import takewhile

import pytest

from tests.folders.disk import fill, takeout, zip_of
from tests.scenes import photo_of
from tests.servers import eventually
from whosin_server.cli import import_
from whosin_server.folders import apple

A, B, C = (photo_of(shot=shot) for shot in range(3))


def held(library):
    return sorted(photo.title.rpartition("/")[2] for photo in library.list_photos())


def test_files_that_have_gone_are_named_and_pruned_only_on_request(take, library, photos):
    take({"a.jpg": A, "b.jpg": B, "trip/c.jpg": C})
    (photos / "b.jpg").unlink()
    shutil.rmtree(photos / "trip")
    remarks = take().stderr
    assert "Gone from the folder: 2 photos; --prune deletes" in remarks
    assert f"  {photos}/b.jpg\n  {photos}/trip/c.jpg\n" in remarks
    assert len(held(library)) == 3
    assert "2 pruned" in take({}, "--prune").stdout
    assert held(library) == ["a.jpg"]
    assert "Gone" not in take().stderr


def test_a_pruned_photo_returns_with_its_file_and_a_deleted_one_does_not(take, library, photos):
    take({"a.jpg": A, "b.jpg": B})
    (photos / "b.jpg").unlink()
    take({}, "--prune")
    assert "1 added" in take({"b.jpg": B}).stdout
    library.delete_photo(next(p.id for p in library.list_photos() if p.title.endswith("b.jpg")))
    assert "1 deleted earlier" in take().stdout


def test_what_is_still_somewhere_is_not_pruned(take, library, photos, tmp_path):
    take({"copied.jpg": A, "moved.jpg": B, "hidden/c.jpg": C, "left.jpg": photo_of(shot=3)})
    take({"copy.jpg": A}, folder=tmp_path / "elsewhere")
    take({"other.jpg": photo_of(shot=4)}, folder=tmp_path / "other")
    library.add_photo(uploaded := photo_of(shot=5))
    take({"uploaded.jpg": uploaded, "takeout.zip": zip_of({"z.jpg": photo_of(shot=6)})})
    for path in (photos / "copied.jpg", photos / "uploaded.jpg", tmp_path / "other/other.jpg"):
        path.unlink()
    (photos / "moved.jpg").rename(photos / "new.jpg")
    changes = {"hidden/.nomedia": b"", "takeout.zip": b"PK"}
    take(changes, "--prune", "--yes", "--exclude", "left.jpg", status=1)
    assert library.describe().photo_count == 7


@pytest.mark.parametrize("leaving", ["an empty folder", "a dead link", "no folder"])
def test_an_unplugged_drive_prunes_nothing(take, library, photos, tmp_path, monkeypatch, leaving):
    drive = fill(
        tmp_path / "drive" if leaving == "a dead link" else photos / "drive", {"x/b.jpg": B}
    )
    fill(photos, {"a.jpg": A})
    fill(drive, {"x/c.jpg": C})
    if leaving == "a dead link":
        (photos / "drive").symlink_to(drive)
    if leaving == "no folder":  # a test may not mount anything
        monkeypatch.setattr(os.path, "ismount", lambda path: path == drive)
    take()
    shutil.rmtree(drive / "x" if leaving == "an empty folder" else drive)
    assert "Kept 2 missing files" in take({}, "--prune", "--yes").stderr
    assert held(library) == ["a.jpg", "b.jpg", "c.jpg"]
    fill(drive, {"x/b.jpg": B})
    assert "1 pruned" in take({}, "--prune").stdout


def test_another_card_in_the_same_place_prunes_nothing(take, library, photos):
    take({"a.jpg": A})
    (photos / "a.jpg").unlink()
    take({}, "--prune", status=2)
    for _ in range(2):
        take({"b.jpg": B}, "--prune")
    assert held(library) == ["a.jpg", "b.jpg"]


def test_the_previews_that_the_last_release_took_from_apples_library_are_pruned(
    take, library, photos, monkeypatch
):
    with monkeypatch.context() as as_released:
        as_released.setattr(apple, "is_derived", lambda path: False)
        take({"P.photoslibrary/originals/a.jpg": A, "P.photoslibrary/resources/b.jpg": B})
    take({}, "--prune")
    assert held(library) == ["a.jpg"]


def test_pruning_many_needs_a_yes(take, library, photos, monkeypatch):
    monkeypatch.setattr(import_, "_MOST_PRUNED", 1)
    take({"a.jpg": A, "x/b.jpg": B, "x/c.jpg": C})
    shutil.rmtree(photos / "x")
    assert "none was pruned" in take({}, "--prune", status=1).stderr
    assert len(held(library)) == 3
    take({}, "--prune", "--yes")
    assert held(library) == ["a.jpg"]


def test_watch_keeps_the_library_level_with_the_folder(library, data, photos):
    photos.mkdir()
    command = [sys.executable, "-m", "whosin_server", "import", photos, "--watch", "--prune"]
    command += ["--data", data, "--library", library.id]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            assert list(takewhile(lambda line: "Watching" not in line, process.stdout))
            fill(photos, {"new/a.jpg": A, "new/b.jpg": B, os.fsdecode(b"caf\xe9.txt"): b""})
            eventually(lambda: held(library) == ["a.jpg", "b.jpg"])
            (photos / "new/b.jpg").unlink()
            fill(photos, {"new/a.jpg.json": takeout(86400)})
            eventually(lambda: [bool(photo.taken_at) for photo in library.list_photos()] == [True])
        finally:
            process.send_signal(signal.SIGTERM)
    assert process.returncode == 0
