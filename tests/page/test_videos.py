"""Adding videos, and seeing when each person appears."""

import pytest
from playwright.sync_api import expect

from tests.clips import scene, write_clip
from tests.page.helpers import box_of, drop
from tests.scenes import ANN, BETH, photo_of
from whosin import NewPhoto


def test_dropped_video_shows_its_length(show, library, tmp_path):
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


def test_video_shows_when_each_person_appears(show, family, tmp_path, device):
    shots = scene(ANN) + scene(BETH) + scene() + scene(None, ANN)
    write_clip(file := tmp_path / "party.mov", shots, bf="0")
    family.configure(keep_previews=True)
    family.add_photo(NewPhoto(file, title="party.mov"))
    page = show(family)
    page.get_by_role("link", name="party.mov: video of 0:04").click()
    rows = page.get_by_role("region", name="Seen in this video").get_by_role("button")
    times = ["Ann?0:00-0:01, 0:03-0:04", "Beth?0:01-0:02"]
    expect(rows).to_have_text([each.replace("-", "\N{EN DASH}") for each in times])
    rows.last.click()
    expect(page.locator(".face-summary h3")).to_have_text("Beth?")
    line, stretch = (box_of(rows.last.locator(s)) for s in (".timeline", ".timeline span"))
    assert (stretch["x"] - line["x"]) / line["width"] == pytest.approx(0.25, abs=0.07)
    expect(page.get_by_role("button", name="Add a missed face")).to_have_count(0)
