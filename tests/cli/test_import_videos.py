"""Videos in a folder, through the commands."""

import json

import pytest

from tests.clips import scene, write_clip
from tests.detection.files import xmp_of
from tests.folders.disk import ANN_AT, JPEG, exiftool, fill, mwg, takeout, whosin, zip_of
from tests.scenes import ANN, BETH, photo_of
from whosin_server.folders.walking import walk

CONTENT_ID = "0A1B2C3D-0000-4000-8000-0123456789AB"


@pytest.fixture
def video(tmp_path):
    def video(*heads, suffix="mp4", seconds=1, **options):
        frames = scene(*heads, seconds=seconds, rate=1 if seconds > 1 else 4)
        path = tmp_path / f"made.{suffix}"
        return write_clip(path, frames, rate=len(frames) // seconds, **options).read_bytes()

    return video


def test_a_clip_belongs_to_its_still(video, photos):
    short, long = video(), video(seconds=8)
    live = video(suffix="mov", tags={"com.apple.quicktime.content.identifier": CONTENT_ID})
    stills = dict.fromkeys(["a.HEIC", "b.MP.jpg", "c.jpg", "d.jpg"], JPEG)
    stills["renamed.jpg"] = JPEG + CONTENT_ID.encode()
    clips = {"A.MOV": short, "b.MP": short, "c_3.mov": short, "c(1).MV": short, "IMG_1.mov": live}
    own = {"d.mp4": long, "e.mp4": short, "other/a.mov": short, "other/alone.mov": live}
    zips = {"t-1.zip": zip_of({"z.jpg": JPEG}), "t-2.zip": zip_of({"z.mp4": short})}
    contents = walk(fill(photos, stills | clips | own | zips))
    assert {path.name for path in contents.clips} == {*clips, "z.mp4"}
    assert contents.videos == {photos / name for name in own}
    assert len(contents.photos) == len(stills) + len(own) + 1


def test_a_video_is_one_item_with_its_sidecars_names_and_its_names_date(take, library, video):
    files = {"VID-20190704-WA0001.webm": video(ANN, suffix="webm", codec="vp9")}
    files["VID-20190704-WA0001.xmp"] = mwg(("Ann", ANN_AT))
    take(files)
    (item,) = library.list_photos()
    assert (item.duration, item.taken_at) == (pytest.approx(1, abs=0.3), "2019-07-04")
    assert (len(item.faces), len(item.mentioned_person_ids)) == (1, 1)
    assert "1 already there" in take().stdout
    assert "1 updated" in take({"VID-20190704-WA0001.webm.json": takeout(86400, "Beth")}).stdout
    assert len(library.get_photo(item.id).mentioned_person_ids) == 2


def test_an_edited_video_keeps_its_item(take, library, video):
    take({"a.mp4": video(ANN)})
    assert "1 updated" in take({"a.mp4": video(ANN, tags={"title": "Ours"})}).stdout
    assert library.describe().photo_count == 1


def test_identify_reads_a_zipped_video_and_skips_an_old_codec(photos, video, server, admin_key):
    android = video(ANN, tags={"creation_time": "2019-07-04T13:41:20Z"})
    files = {
        "VID_20190704_154114.mp4": android,
        "old.mov": video(suffix="mov", codec="qtrle", pixel_format="rgb24"),
    }
    fill(photos, {"takeout.zip": zip_of(files)})
    result = whosin("identify", photos, "--json", "--server", server, f"--token={admin_key}")
    line, old = map(json.loads, result.stdout.splitlines())
    assert (line["taken_at"], old["reason"]) == ("2019-07-04T15:41:20+02:00", "UNSUPPORTED_VIDEO")
    assert line["faces"][0]["appearances"][0]["start"] < line["duration"]


def test_export_gives_a_videos_labels_as_keywords_with_no_regions(
    take, library, data, photos, video
):
    def exported():
        whosin("export", photos, "--data", data, "--library", library.id)
        (tags,) = exiftool(photos / "a.mp4.xmp")
        assert "RegionInfo" not in tags
        return tags.get("Subject"), tags.get("PersonInImage")

    take({"a.mp4": video(ANN, seconds=7), "a.jpg": photo_of(BETH), "a.xmp": xmp_of()})
    (face,) = next(item for item in library.list_photos() if item.duration).faces
    library.label(face.id, library.create_person("Ann").id)
    assert exported() == (["Ann"], ["Ann"])
    library.unlabel(face.id)
    assert exported() == (None, None)
