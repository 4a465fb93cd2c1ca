"""Moving from one open photo to the next, and leaving it."""

import re

import pytest
from playwright.sync_api import expect

from tests.page.helpers import choose, link, press

pytestmark = pytest.mark.usefixtures("device")


@pytest.mark.parametrize(("way", "title"), [("Next", "both-1.jpg"), ("Previous", "both-3.jpg")])
def test_stepping_goes_on_from_a_photo_that_a_correction_took_out_of_the_search(
    show, named, way, title
):
    # Mere suggestions would go too, whenever the rejection reached them.
    named.label([named.get_photo(each).faces[0].id for each in ("both-1", "both-3")], "ann")
    page = show(named, "photos?person=ann")
    tile = page.locator("[data-photo=both-2]")
    tile.click()
    page.locator(".strip").get_by_role("button", name="Ann?").click()
    press(page, "Reject")
    expect(tile).to_have_count(0)
    press(page, f"{way} photo")
    expect(page.locator(".viewer h2")).to_have_text(title)


def test_stepping_works_in_a_photo_that_opened_before_its_list(show, named):
    page, held = show(named, "people"), []
    page.route("**/ListPhotos", lambda route: held.append(route))
    page.evaluate("location.hash = '#/photos?photo=ann'")
    expect(page.locator(".viewer h2")).to_have_text("ann.jpg")
    page.unroute("**/ListPhotos")
    press(page, "Next photo")
    expect(page.locator(".viewer h2")).to_have_text("both-3.jpg")


@pytest.mark.parametrize("how", ["click", "key"])
def test_closing_twice_at_once_goes_back_one_screen(show, named, how):
    page = show(named, "people")
    page.get_by_role("link", name="Ann").click()
    page.get_by_role("link", name="ann.jpg").click()
    close = page.get_by_role("button", name="Close", exact=True)
    if how == "click":
        close.click()
        expect(page.locator(".viewer")).to_have_count(0)
        page.mouse.down(click_count=2)
        page.mouse.up(click_count=2)
    else:
        close.evaluate("""button => {
            const press = { key: "Escape", bubbles: true, cancelable: true };
            for (const _ of "12") button.dispatchEvent(new KeyboardEvent("keydown", press));
        }""")
    page.get_by_role("link", name="ann.jpg").click()
    expect(page).to_have_url(re.compile(r"#/person/ann\?photo=ann"))


def test_photo_that_a_link_opened_closes_after_coming_back_to_it(visit, http_url, admin_key, album):
    first = visit(link(http_url, admin_key, album.id))
    first.locator(".photo-tile").first.wait_for()
    with first.expect_popup() as opened:
        first.evaluate("open('#/photos?photo=ann')")
    page = opened.value
    choose(page, "More for this face", "Find this face")
    expect(page.get_by_role("heading", name="This face")).to_be_visible()
    page.go_back()
    press(page, "Close")
    expect(page.locator(".viewer")).to_have_count(0)
