"""A photo's caption, comments, albums and place, and hiding it."""

import pytest
from playwright.sync_api import expect

from tests.page.helpers import choose, expect_toast, press
from whosin.v1.library_photos_pb2 import VISIBILITY_EXCLUDED, VISIBILITY_HIDDEN

pytestmark = pytest.mark.usefixtures("device")


def write(page, control, text):
    press(page, control)
    page.locator("dialog").get_by_role("textbox").fill(text)
    press(page, "Save")
    expect(page.locator("dialog")).to_have_count(0)


def test_caption_and_comments_are_shown_as_text_and_edited(show, album):
    album.update_photo("ann", caption="<b>At the lake</b>", comments=["Cold!"])
    page = show(album, "photos?photo=ann")
    page.get_by_role("button", name="<b>At the lake</b> 1 comment").click()
    write(page, "Edit the caption", "By the sea\nin July")
    expect(page.get_by_role("region", name="Caption")).to_contain_text("By the sea")
    write(page, "Edit this comment", "Very cold!")

    press(page, "Add a comment")
    album.update_photo("ann", comments=["Very cold!", "From elsewhere"])
    page.locator("dialog").get_by_role("textbox").fill("Mine")
    press(page, "Save")
    comments = page.locator(".comments p")
    expect(comments).to_have_text(["Very cold!", "From elsewhere", "Mine"])
    press(page.locator(".comments li").first, "Remove this comment")
    expect(comments).to_have_count(2)
    press(page.locator(".toast"), "Undo")
    expect(comments).to_have_count(3)
    write(page, "Edit the caption", "")
    saved = album.get_photo("ann")
    assert (saved.caption, saved.comments) == ("", ["Very cold!", "From elsewhere", "Mine"])


def test_photo_moves_between_albums_which_filter_the_photos(show, album):
    album.update_photo("ann", albums=["Old"])
    album.update_photo("beth", albums=["Summer"])
    page = show(album, "photos?photo=ann")
    choose(page, "More for this photo", "Albums…")
    page.get_by_role("checkbox", name="Old").uncheck()
    page.get_by_role("checkbox", name="Summer").check()
    page.get_by_label("New album").fill("Lake & hills?")
    press(page, "Save")
    expect_toast(page, "Albums saved")
    assert sorted(album.get_photo("ann").album_ids) == ["Lake & hills?", "Summer"]

    press(page, "Details")
    page.get_by_role("link", name="Lake & hills?").click()
    expect(page.locator(".photo-tile")).to_have_count(1)
    page.get_by_role("link", name="Albums").click()
    expect(page.locator(".cover-card")).to_have_text(["Lake & hills?1 photo", "Summer2 photos"])
    page.get_by_role("link", name="Summer").click()
    expect(page.locator(".photo-tile")).to_have_count(2)
    press(page, "Remove Summer")
    expect(page.locator(".photo-tile")).to_have_count(5)


def test_photos_are_hidden_excluded_listed_and_shown_again(show, album):
    page = show(album)
    page.get_by_role("link", name="beth.jpg").click()
    choose(page, "More for this photo", "Hide")
    expect(page.locator(".details-summary")).to_have_text("Hidden")
    press(page, "Next photo")
    expect(page.locator(".viewer h2")).to_have_text("ann.jpg")
    choose(page, "More for this photo", "Exclude…")
    expect(page.locator("dialog")).to_contain_text("plays no part in recognising anyone")
    press(page, "Exclude")
    expect(page.locator(".photo-tile")).to_have_count(3)
    visibilities = [album.get_photo(each).visibility for each in ("beth", "ann")]
    assert visibilities == [VISIBILITY_HIDDEN, VISIBILITY_EXCLUDED]

    press(page, "Close")
    page.get_by_role("link", name="Hidden", exact=True).click()
    for tab, title in (("Hidden photos", "beth.jpg"), ("Excluded photos", "ann.jpg")):
        page.get_by_role("link", name=tab).click()
        expect(page.locator(".photo-tile")).to_have_count(1)
        page.get_by_role("link", name=title).click()
        choose(page, "More for this photo", "Show again")
        expect(page.locator(".photo-tile")).to_have_count(0)
        press(page, "Close")
    assert album.describe().photo_count == 5


def test_places_go_by_their_town(show, album):
    page = show(album, "places")
    expect(page.locator(".cover-card strong")).to_have_text(["Paris, France", "Sydney, Australia"])
    page.get_by_role("link", name="Paris").click()
    page.get_by_role("link", name="both-1.jpg").click()
    press(page, "Details")
    page.get_by_role("link", name="Paris, France").click()
    expect(page.locator(".viewer")).to_have_count(0)
    expect(page.locator(".filters .chip")).to_have_text("Paris, France")
    expect(page.locator(".photo-tile")).to_have_count(3)
