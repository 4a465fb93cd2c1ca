"""People, their suggestions, and browsing."""

import pytest
from playwright.sync_api import expect

from tests.page.helpers import choose, enter, expect_toast, labelled_counts, press
from tests.scenes import photo_of
from whosin import NewPhoto

MARKUP = "<img src=x onerror=alert(1)>"


def test_suggestions_are_confirmed_and_rejected_by_keyboard(show, named):
    page = show(named, "person/ann?show=suggestions")
    tiles = page.locator(".face-tile")
    expect(tiles).to_have_count(3)
    first, second, third = (tile.get_attribute("data-id") for tile in tiles.all())
    page.get_by_role("link", name="To confirm").focus()
    for key in ("Tab", "1", "2"):
        page.keyboard.press(key)
    expect(tiles).to_have_count(1)
    for key in ("Space", "1"):
        page.keyboard.press(key)
    expect(page.get_by_text("Nothing to confirm")).to_be_visible()
    assert {named.get_face(face_id).probability for face_id in (first, third)} == {1}
    assert named.get_face(second).rejected_person_ids == ["ann"]
    assert labelled_counts(named) == [("Ann", 3), ("Beth", 1)]


def test_person_is_renamed_split_and_merged(show, named):
    named.label(named.get_photo("both-1").faces[0].id, "ann")
    page = show(named, "person/ann")
    press(page, "Edit")
    page.get_by_label("Nicknames").fill("Annie, Nan,")
    enter(page.get_by_label("Name", exact=True), "Ann Lee")
    expect(page.get_by_role("heading", level=1)).to_have_text("Ann Lee")
    assert named.get_person("ann").nicknames == ["Annie", "Nan"]

    choose(page, "More for this person", "Split")
    page.get_by_role("checkbox").first.check()
    enter(page.get_by_label("Move to another person"), "Twin")
    expect_toast(page, "1 face named Twin")
    assert labelled_counts(named) == [("Ann Lee", 1), ("Beth", 1), ("Twin", 1)]

    choose(page, "More for this person", "Merge into someone else")
    enter(page.get_by_label("Who are they really?"), "tw")
    expect(page.get_by_role("heading", level=1)).to_have_text("Twin")
    page.get_by_role("link", name="People").first.click()
    page.get_by_role("link", name="Beth").drag_to(page.get_by_role("link", name="Twin"))
    expect_toast(page, "Beth merged into Twin")
    assert labelled_counts(named) == [("Twin", 3)]


def test_birth_date_in_the_future_is_refused_at_its_field(show, named):
    page = show(named, "person/ann")
    press(page, "Edit")
    problem = page.get_by_text("A date of birth cannot be in the future.")
    page.get_by_label("Date of birth").fill("2185-03-01")
    press(page, "Save")
    expect(problem).to_be_visible()

    page.get_by_label("Date of birth").fill("1985-03-01")
    expect(problem).to_be_hidden()
    press(page, "Save")
    expect_toast(page, "Ann saved")
    assert named.get_person("ann").birth_date == "1985-03-01"


def test_photos_are_found_by_people_date_event_and_place(show, named):
    page = show(named)
    tiles = page.locator(".photo-tile")

    def expect_photos(*photo_ids):
        for place, photo_id in enumerate(photo_ids):
            expect(tiles.nth(place)).to_have_attribute("data-photo", photo_id)
        expect(tiles).to_have_count(len(photo_ids))

    enter(page.get_by_label("Find by person"), "ann")
    expect_photos("ann", "both-3", "both-2", "both-1")
    enter(page.get_by_label("Find by person"), "b")
    expect_photos("both-3", "both-2", "both-1")
    press(page, "Remove Ann")
    page.get_by_label("From", exact=True).fill("2024-07-20")
    page.get_by_label("To", exact=True).fill("2024-07-20")
    expect_photos("beth")
    page.reload()
    expect_photos("beth")

    page.get_by_role("link", name="Events").click()
    page.get_by_role("link", name="4 May 2024").click()
    expect_photos("both-3", "both-2", "both-1")
    page.get_by_role("link", name="Places").click()
    page.get_by_role("link", name="Sydney, Australia").click()
    expect_photos("beth", "ann")


def test_long_lists_load_as_they_are_scrolled(show, library):
    for number in range(200):
        library.create_person(f"Person {number:03}")
    page = show(library, "people")
    cards = page.locator(".person-card")
    cards.first.wait_for()
    assert cards.count() < 200
    while (shown := cards.count()) < 200:
        cards.last.scroll_into_view_if_needed()
        expect(cards).not_to_have_count(shown)
    assert len(set(cards.all_inner_texts())) == 200


@pytest.mark.parametrize("phone", [False, True])
def test_names_stay_text_and_every_view_fits_the_screen(show, named, phone):
    name = f"{MARKUP} {'W' * 80}"
    named.update_person("ann", name=name)
    named.add_photo(NewPhoto(photo_of(None), title=name))
    page = show(named, phone=phone)
    routes = [
        "photos",
        "people",
        "person/ann",
        "groups",
        "photos?person=ann",
        "photos?photo=both-1",
    ]
    for route in [
        *routes,
        f"photos?event=x&title={name}",
        f"similar/{named.get_photo('ann').faces[0].id}",
    ]:
        page.evaluate("route => { location.hash = route; }", f"#/{route}")
        expect(page.get_by_role("progressbar", name="Loading")).to_have_count(0)
        expect(page.get_by_text(MARKUP).last).to_be_attached()
        assert page.locator("img[onerror]").count() == 0
        assert (
            page.evaluate("document.documentElement.scrollWidth") <= page.viewport_size["width"]
        ), route
