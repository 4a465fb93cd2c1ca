import os
import subprocess
import sys

import pytest

from tests.detection.files import FORMATS, PORTRAIT, saved
from tests.folders.disk import fill, takeout
from whosin_server.folders.sidecars import sidecars_of
from whosin_server.folders.walking import walk

JPEG = saved(PORTRAIT)
VIDEO = b"\0\0\0\x18ftypmp42\0\0\0\0mp42isom" + bytes(100)


def names(paths, root):
    return [str(path.relative_to(root)) for path in paths]


def test_photos_are_found_by_content_and_broken_ones_by_extension(tmp_path):
    files = {f"{kind}.dat": saved(PORTRAIT, kind) for kind in FORMATS}
    files |= {"bare": JPEG, "A.JPG": JPEG, "a.mp4": JPEG, "a/b/c.Heic": JPEG, "dir.jpg/x.png": JPEG}
    files |= {
        "empty.jpg": b"",
        "text.PNG": b"hello",
        "cut.heic": VIDEO[:9],
        "line\nbreak.jpg": JPEG,
    }
    contents = walk(fill(tmp_path, files))
    assert sorted(names(contents.photos, tmp_path)) == sorted(files)
    assert not contents.skipped


def test_other_files_are_skipped_by_kind(tmp_path):
    tiff, jxl = saved(PORTRAIT, "TIFF"), b"\xff\x0a" + bytes(50)
    files = {"a.avi": b"", "b.jpg": b"FLV\1" * 9, "c.lrv": VIDEO, "d.NEF": tiff, "e.cr2": b"?"}
    contents = walk(fill(tmp_path, {**files, "f.jxl": jxl, "g.txt": b"notes", "h.m4a": VIDEO}))
    assert not contents.photos
    assert {kind: names(paths, tmp_path) for kind, paths in contents.skipped.items()} == {
        "unsupported video": ["a.avi", "b.jpg", "c.lrv"],
        "RAW": ["d.NEF", "e.cr2"],
        "JPEG XL": ["f.jxl"],
        "other": ["g.txt", "h.m4a"],
    }


def test_housekeeping_is_passed_over_quietly(tmp_path):
    quiet = [".a.jpg", "._a.jpg", ".thumbnails/a.png", "@eaDir/a.jpg/S.jpg", "__MACOSX/a.jpg"]
    quiet += ["Thumbs.db", "My Previews.lrdata/a", "a.THM", "a.jpg.xmp", "a.jpg.json", "a.AAE"]
    root = fill(tmp_path / ".hidden itself", dict.fromkeys(["a.jpg", *quiet], JPEG))
    contents = walk(root)
    assert (contents.photos, contents.skipped) == ([root / "a.jpg"], {})


def test_links_are_followed_once_and_never_back_up(tmp_path):
    fill(tmp_path, {"root/z/a.jpg": JPEG, "linked/b.jpg": JPEG, "neighbour/c.jpg": JPEG})
    root = tmp_path / "root"
    links = {"alias": "z", "z/loop": "..", "up": "..", "out": "../linked", "self": "self"}
    for name, target in links.items():
        (root / name).symlink_to(target)
    assert names(walk(root).photos, root) == ["out/b.jpg", "z/a.jpg"]


def test_an_unreadable_folder_is_a_failure_and_the_rest_is_found(tmp_path, models):
    fill(tmp_path, {"locked/a.jpg": JPEG, "open/b.jpg": JPEG})
    (tmp_path / "Photos Library.photoslibrary").mkdir(mode=0)
    (tmp_path / "locked").chmod(0)
    # Root reads every folder, unless it gives that up.
    as_user = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] * (os.geteuid() == 0)
    command = [sys.executable, "-m", "whosin_server", "identify", tmp_path, "--models", models]
    done = subprocess.run([*as_user, *command], capture_output=True, text=True)
    (tmp_path / "locked").chmod(0o700)
    assert done.stdout.startswith(f"{tmp_path}/open/b.jpg\n")
    assert "locked: the folder cannot be read: Permission denied\n" in done.stderr
    assert done.stderr.count("Full Disk Access") == 1


LONG = "Screenshot_20231027_123303_Some_Long_Application"


@pytest.mark.parametrize(
    ("photo", "sidecar"),
    [
        ("IMG.jpg", "IMG.jpg.json"),
        ("IMG.JPG", "IMG.jpg.json"),
        ("IMG.jpg", "IMG.json"),
        ("IMG.jpg", "IMG.jpg.supplemental-metadata.json"),
        ("PXL_20231006_063000139.jpg", "PXL_20231006_063000139.jpg.supplemental-metada.json"),
        (f"{LONG[:41]}.jpg", f"{LONG[:41]}.jpg..json"),
        (f"{LONG[:44]}.jpg", f"{LONG[:44]}.j.json"),
        (f"{LONG[:47]}.jpg", f"{LONG[:46]}.json"),
        (f"{LONG[:47]}(1).jpg", f"{LONG[:46]}(1).json"),
        ("IMG(1).jpg", "IMG.jpg(1).json"),
        ("IMG(1).jpg", "IMG(1).jpg.json"),
        ("IMG(12).jpg", "IMG.jpg.supplemental-metadata(12).json"),
        ("IMG-edited.jpg", "IMG.jpg.json"),
        ("IMG-modifie\u0301.jpg", "IMG.jpg.json"),
        ("IMG-ha editado.jpg", "IMG.jpg.supplemental-metadata.json"),
        ("IMG-bearbeitet(1).jpg", "IMG.jpg(1).json"),
        ("IMG(1)-編集済み.jpg", "IMG.jpg(1).json"),
        ("Zoe\u0308.jpg", "Zoë.jpg.json"),
    ],
)
def test_takeout_names(tmp_path, photo, sidecar):
    fill(tmp_path, dict.fromkeys([photo, sidecar, "IMG.jpg(2).json", "IMG2.jpg.json"], b"{}"))
    assert sidecars_of([tmp_path / photo])[tmp_path / photo].takeout == tmp_path / sidecar


@pytest.mark.parametrize("photo", ["IMG(1).jpg", "IMG-cake.jpg", "IMG.png", "img.jpg"])
def test_another_photos_json_is_not_taken(tmp_path, photo):
    fill(tmp_path, dict.fromkeys([photo, "IMG.jpg", "IMG.jpg.json"], b"{}"))
    if len(list(tmp_path.iterdir())) < 3:
        pytest.skip("this file system ignores case")
    assert sidecars_of([tmp_path / photo])[tmp_path / photo].takeout is None


def test_long_names_that_are_cut_alike_are_told_apart_by_title(tmp_path):
    first, second = (tmp_path / f"{LONG[:46]}{digit}.jpg" for digit in "12")
    sidecars = {f"{LONG[:46]}.json": second, f"{LONG[:46]}(1).json": first}
    fill(tmp_path, {name: takeout(1, title=f"{p.stem}xy.jpg") for name, p in sidecars.items()})
    found = sidecars_of([first, second])
    assert {found[photo].takeout.name: photo for photo in found} == sidecars


def test_xmp_names(tmp_path):
    files = ["a.jpg", "a.jpg.xmp", "a.XMP", "a.cr2", "b.jpg", "b.png", "b.xmp"]
    fill(tmp_path, dict.fromkeys(files, b""))
    a, b = sidecars_of([tmp_path / "a.jpg", tmp_path / "b.jpg"]).values()
    assert names(a.xmp, tmp_path) == ["a.jpg.xmp", "a.XMP"]
    assert (b.xmp, b.ambiguous) == ((), tmp_path / "b.xmp")


def test_nomedia_hides_a_folder_unless_it_is_the_one_named(tmp_path):
    fill(tmp_path, {"a.jpg": JPEG, "s/.nomedia": b"", "s/b.jpg": JPEG, "s/deeper/c.jpg": JPEG})
    assert names(walk(tmp_path).photos, tmp_path) == ["a.jpg"]
    assert len(walk(tmp_path / "s").photos) == 2


@pytest.mark.parametrize(
    ("pattern", "left"),
    [
        ("private", ["a.PNG", "x [1]/d.jpg"]),
        ("/Private/", ["a.PNG", "x [1]/Private/c.jpg", "x [1]/d.jpg"]),
        ("*.png", ["Private/b.jpg", "x [1]/Private/c.jpg", "x [1]/d.jpg"]),
        ("./x [1]", ["Private/b.jpg", "a.PNG"]),
        ("{}/x [1]", ["Private/b.jpg", "a.PNG"]),
    ],
)
def test_exclude_takes_patterns_and_paths(tmp_path, pattern, left):
    files = ["Private/b.jpg", "a.PNG", "x [1]/Private/c.jpg", "x [1]/d.jpg"]
    contents = walk(fill(tmp_path, dict.fromkeys(files, JPEG)), [pattern.format(tmp_path), "typo"])
    assert names(contents.photos, tmp_path) == left
    assert contents.notes == [(tmp_path, "nothing matches --exclude typo")]


@pytest.mark.parametrize("originals", ["originals/A", "Masters/2019/07"])
def test_only_the_originals_of_apples_library_are_read(tmp_path, originals):
    library = tmp_path / "Photos Library.photoslibrary"
    inside = [originals, "resources/derivatives/masters/A", "resources/renders/A", "database", "."]
    fill(library, {f"{folder}/a.jpeg": JPEG for folder in inside})
    for root in (tmp_path, library):
        contents = walk(root)
        assert (contents.photos, contents.skipped) == ([library / originals / "a.jpeg"], {})
