"""Adding photos and videos, and the account that the page gives of every file."""

import base64
import io
import re
import shutil

import pytest
from PIL import ExifTags, Image
from playwright.sync_api import expect

from tests.clips import scene, write_clip
from tests.page.helpers import drop, link, press
from tests.scenes import ANN, BETH, photo_of
from whosin import NewPhoto
from whosin.limits import MAX_PHOTO_BYTES
from whosin_server.common import file_rules
from whosin_server.folders.walking import walk

CONTENT_ID = "0A1B2C3D-0000-4000-8000-0123456789AB"
UPLOADS = "**/v1/upload?*"


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    return folder


def panel_of(page):
    return page.get_by_role("region", name="Uploads")


def expect_outcome(page, text):
    expect(panel_of(page).get_by_role("status")).to_have_text(text)


def listed(page, outcome):
    """Return the cause that is given for each file with this outcome."""
    files = panel_of(page).locator(f"[data-outcome={outcome}] details")
    if files.get_attribute("open") is None:
        files.locator("summary").click()
    files.get_by_role("listitem").first.wait_for()
    rows = (row.partition("\n") for row in files.get_by_role("listitem").all_inner_texts())
    return {path: cause for path, _, cause in rows}


def titles(library):
    return sorted(photo.title for photo in library.list_photos())


def test_only_new_photos_count_as_added_and_a_copy_renames_nothing(device, show, library, tmp_path):
    library.add_photo(NewPhoto(old := photo_of(BETH), title="old.jpg"))
    new, cut = photo_of(ANN, BETH), photo_of(ANN)[:2000]
    files = {"a & b.JPG": new, "copy.jpg": new, "cut.jpg": cut, "cut 2.jpg": cut, "was.jpg": old}
    page = show(library)
    drop(page, write(tmp_path / "trip", files | {"empty.jpg": b""}))

    expect_outcome(page, "1 photo added3 failed")
    assert listed(page, "failed") == {
        "trip/cut.jpg": "The photo is damaged or cut short.",
        "trip/cut 2.jpg": "The photo is damaged or cut short.",
        "trip/empty.jpg": "The file is empty.",
    }
    (added,) = {"trip/a & b.JPG", "trip/copy.jpg"} - listed(page, "there").keys()
    assert len(listed(page, "there")) == 2
    assert titles(library) == ["old.jpg", added]
    expect(page.get_by_role("button", name="Try again")).to_be_hidden()


def test_the_page_sends_the_files_that_the_command_imports(device, show, library, tmp_path):
    def clip(name, seconds, **options):
        frames = scene(ANN)[:1] * seconds
        return write_clip(tmp_path / name, frames, rate=1, **options).read_bytes()

    jpeg, short, long = photo_of(ANN), clip("short.mov", 2), clip("long.mp4", 7)
    live = clip("live.mov", 7, tags={"com.apple.quicktime.content.identifier": CONTENT_ID})
    Image.new("RGB", (8, 8)).save(tiff := io.BytesIO(), "TIFF")
    clips = {"A.MOV": short, "b_HEVC.mov": short, "d.MP": short, "IMG_1.mov": live}
    unwanted = {
        "@eaDir/a.jpg/SYNOPHOTO_THUMB_XL.jpg": jpeg,
        "._a.jpg": b"resource fork",
        "a.jpg.xmp": b"<x/>",
        "Old.photoslibrary/resources/1.jpeg": jpeg,
        "stickers/.nomedia": b"",
        "stickers/new/1.jpg": jpeg,
        "a.NEF": tiff.getvalue(),
        "fuji.jpg": b"FUJIFILMCCD-RAW 0201",
        "next.jxl": b"\xff\x0a" + bytes(20),
        "old.avi": b"video",
        "voice.m4a": short,
        "notes.txt": b"Ann and Beth",
    }
    wanted = {
        **dict.fromkeys(("a.jpg", "b.jpg", "c.jpg", "d.MP.jpg", "no extension", "photo.txt"), jpeg),
        "Old.photoslibrary/originals/1.jpeg": jpeg,
        "renamed.jpg": jpeg + CONTENT_ID.encode(),
        "c.mp4": long,
        "other/a.mov": short,
        "other/alone.mov": live,
        "film.jpg": long,
        "scan.tif": tiff.getvalue(),
        "broken.jpg": b"text",
        "broken.mov": b"text",
    }
    root = write(tmp_path / "Thumbnails", clips | unwanted | wanted | {".nomedia": b""})
    page, sent = show(library), []

    def note(route):
        sent.append(route.request.url)
        route.fulfill(json={"state": "UPLOAD_STATE_DONE"})

    page.route(UPLOADS, note)
    drop(page, root)
    expect_outcome(page, "10 photos and 5 videos added")

    skipped = {path.partition("/")[2]: cause for path, cause in listed(page, "skipped").items()}
    assert skipped.keys() == {*clips, *unwanted, ".nomedia"}
    assert len(sent) == len(wanted)
    assert {path.relative_to(root).as_posix() for path in walk(root).photos} == wanted.keys()
    assert all(skipped.values())
    assert {name for name, cause in skipped.items() if "Live Photo" in cause} == clips.keys()
    assert {name for name, cause in skipped.items() if "RAW" in cause} == {"a.NEF", "fuji.jpg"}


def test_the_page_has_a_cause_for_every_kind_of_file_that_is_skipped(show, library):
    page = show(library)
    causes = page.evaluate("async () => (await import('./js/data/file-kinds.js')).SKIPPED_AS")
    assert set(file_rules.KIND_BY_SUFFIX.values()) - causes.keys() == {"photo", "video"}


def test_a_photo_that_is_too_large_is_refused_in_plain_words(show, library, tmp_path):
    with (file := tmp_path / "huge.jpg").open("wb") as huge:
        huge.write(photo_of(ANN))
        huge.truncate(MAX_PHOTO_BYTES + 1)
    drop(page := show(library), file)
    expect_outcome(page, "Nothing added1 failed")
    assert listed(page, "failed") == {"huge.jpg": "The file is too large. A photo may have 128 MB."}


def test_stop_says_what_is_left_which_can_still_be_sent(device, show, library, tmp_path):
    files = {f"{shot}.jpg": photo_of(ANN, shot=shot) for shot in range(5)}
    page = show(library)
    page.route(UPLOADS, lambda route: route.continue_() if "0.jpg" in route.request.url else None)
    drop(page, write(tmp_path / "day", files))
    expect_outcome(page, "Adding 2 of 5Keep this page open")
    press(page, "Stop")
    expect_outcome(page, "1 photo added4 not sent")
    assert sorted(listed(page, "left")) == [f"day/{shot}.jpg" for shot in range(1, 5)]

    page.route(UPLOADS, lambda route: route.continue_())
    press(page, "Send the rest")
    expect_outcome(page, "5 photos added")
    assert library.describe().photo_count == 5


def test_a_reload_keeps_what_failed_and_what_was_not_sent(device, show, library, tmp_path):
    folder = write(tmp_path / "day", {"cut.jpg": photo_of(ANN)[:2000], "slow.jpg": photo_of(ANN)})
    page = show(library)
    page.route(UPLOADS, lambda route: None if "slow" in route.request.url else route.continue_())
    drop(page, folder)
    expect_outcome(page, "Adding 2 of 2Keep this page open")
    page.on("dialog", lambda leaving: leaving.accept())
    page.reload()
    expect_outcome(page, "Nothing added1 failed · 1 not sent")
    assert listed(page, "failed") == {"day/cut.jpg": "The photo is damaged or cut short."}
    expect(panel_of(page)).to_contain_text("Choose the same files again")

    page.route(UPLOADS, lambda route: route.continue_())
    drop(page, folder)
    expect_outcome(page, "1 photo added1 failed")
    press(page, "Close uploads")
    page.reload()
    expect(page.locator(".photo-tile")).to_have_count(1)
    expect(panel_of(page)).to_be_hidden()


def test_a_lost_connection_can_be_tried_again_over_an_open_photo(device, show, album, tmp_path):
    page = show(album, "photos?photo=ann")
    page.get_by_role("dialog", name="Photo").wait_for()
    page.route(UPLOADS, lambda route: route.abort(), times=1)
    drop(page, write(tmp_path, {"new.jpg": photo_of(ANN, shot=9)}) / "new.jpg")
    expect_outcome(page, "Nothing added1 failed")
    assert listed(page, "failed") == {"new.jpg": "The server cannot be reached."}
    press(panel_of(page), "Try again")
    expect_outcome(page, "1 photo added")


def test_a_deleted_photo_comes_back_only_when_asked_for(device, show, library, tmp_path):
    (file := tmp_path / "a.jpg").write_bytes(photo_of(ANN))
    library.delete_photo(library.add_photo(file).id)
    drop(page := show(library), file)
    expect_outcome(page, "Nothing added")
    expect(panel_of(page)).to_contain_text("1 file deleted earlier and left out")
    assert titles(library) == []

    press(page, "Add them back")
    expect(page.get_by_role("link", name="a.jpg")).to_be_visible()


@pytest.mark.parametrize(
    "limits",
    [
        {"role": "upload"},
        {"role": "write", "subject": "ann"},
        {"role": "upload", "albums": ["a", "b"]},
    ],
    ids=["uploader", "member", "two albums"],
)
def test_a_token_can_add_photos_and_videos(visit, client, http_url, library, tmp_path, limits):
    (photo := tmp_path / "a.jpg").write_bytes(photo_of(ANN))
    video = write_clip(tmp_path / "b.mp4", scene(BETH))
    page = visit(link(http_url, client.access.create_token(library.id, **limits).secret, ""))

    def choose(*files):
        with page.expect_file_chooser() as chooser:
            page.get_by_role("button", name="Choose photos").last.click()
        chooser.value.set_files(files)

    choose(photo, video, shutil.copy(photo, tmp_path / "copy.jpg"))
    if "albums" in limits:
        page.get_by_role("combobox", name="Album").select_option("b")
        press(page, "Add")
    expect_outcome(page, "1 photo and 1 video added")
    albums = [list(each.album_ids) for each in library.list_photos()]
    assert albums == [limits.get("albums", [])[1:]] * 2


def sideways_photo():
    """Return a large photo that is stored on its side, with a time, a place and XMP."""
    upright = Image.open(io.BytesIO(photo_of(ANN, BETH)))
    upright = upright.resize((4000, 4000 * upright.height // upright.width))
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = "2024:05:04 12:00:00"
    exif.get_ifd(ExifTags.IFD.GPSInfo).update({1: "N", 2: (48, 30, 0), 3: "E", 4: (2, 15, 0)})
    xmp = b'<x:xmpmeta xmlns:x="adobe:ns:meta/"><!-- regions --></x:xmpmeta>'
    upright.rotate(90, expand=True).save(file := io.BytesIO(), "JPEG", exif=exif, xmp=xmp)
    return file.getvalue()


def test_a_smaller_copy_is_sent_on_request_with_its_metadata(device, show, library, tmp_path):
    original = sideways_photo()
    folder = write(tmp_path / "day", {"large.jpg": original, "cut.jpg": original[:-30_000]})
    page = show(library, "settings")
    choice = page.get_by_role("switch", name="Send smaller copies")
    expect(choice).not_to_be_checked()
    expect(choice).to_have_accessible_description(re.compile("small faces may be missed"))
    choice.check()
    drop(page, folder)
    expect_outcome(page, "1 photo added1 failed")

    (photo,) = library.list_photos()
    assert photo.width == 2560 > photo.height
    assert sum(face.box.width > 0.1 for face in photo.faces) == 2
    assert photo.taken_at == "2024-05-04T12:00:00"
    assert (photo.position.latitude, photo.position.longitude) == (48.5, 2.25)

    scale = """async (base64) => {
        const { scaledDown } = await import("./js/data/scaling.js");
        const { base64Of } = await import("./js/data/files.js");
        const bytes = Uint8Array.from(atob(base64), (each) => each.charCodeAt());
        return base64Of(await scaledDown(new Blob([bytes])));
    }"""
    smaller = base64.b64decode(page.evaluate(scale, base64.b64encode(original).decode()))
    before, after = (Image.open(io.BytesIO(content)) for content in (original, smaller))
    assert after.height == 2560  # still on its side, where regions are measured
    assert (after.info["exif"], after.info["xmp"]) == (before.info["exif"], before.info["xmp"])

    press(page, "Close uploads")
    choice.uncheck()
    drop(page, folder / "large.jpg")
    expect_outcome(page, "Nothing added")
    assert list(listed(page, "there")) == ["large.jpg"]
