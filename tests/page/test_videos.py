"""Adding videos, and seeing when each person appears."""

from playwright.sync_api import expect

from tests.clips import scene, write_clip
from tests.page.helpers import drop
from tests.scenes import ANN, BETH, photo_of


def test_dropped_video_shows_its_length_and_when_each_person_appears(show, library, tmp_path):
    (folder := tmp_path / "day").mkdir()
    shots = scene(ANN) + scene(BETH) + scene() + scene(None, ANN)
    write_clip(folder / "party.mov", shots, bf="0")
    (folder / "live.jpg").write_bytes(photo_of(ANN))
    write_clip(folder / "live.mov", scene(ANN))
    page = show(library)
    with page.expect_request("**/v1/upload?*party*") as upload:
        drop(page, folder)

    panel = page.get_by_role("region", name="Uploads")
    expect(panel.get_by_role("status")).to_have_text("1 photo and 1 video added")
    assert upload.value.all_headers()["content-type"] == "video/*"
    expect(panel).to_contain_text("1 file skipped")
    expect(page.locator(".photo-tile")).to_have_count(2)
    expect(page.locator(".photo-tile .length")).to_contain_text("0:04")

    page.get_by_role("link", name="party.mov: video of 0:04").click()
    faces = page.get_by_role("group", name="Faces in this photo").get_by_role("button")
    expect(faces).to_have_count(2)
    times = set()
    for face in faces.all():
        face.click()
        expect(face).to_have_attribute("aria-pressed", "true")
        times.add(page.locator(".appearances").inner_text().replace("\N{EN DASH}", "-"))
    assert times == {"0:00-0:01, 0:03-0:04", "0:01-0:02"}
    expect(page.get_by_role("button", name="Add a missed face")).to_have_count(0)
