"""A page that has fallen behind does not overwrite what was said elsewhere."""

import pytest
from playwright.sync_api import expect

from tests.page.helpers import (
    card_of,
    enter,
    expect_toast,
    labelled_counts,
    press,
    stop_following_changes,
)

STALE = "Nothing was saved: these faces were changed meanwhile. This is how they are now."


def name_everyone(library):
    library.label([face.id for face in library.list_faces()], new_person_name="Cleo")


@pytest.mark.parametrize(
    ("route", "field", "shown_after"),
    [
        ("review", "Name", "0 faces left to name"),
        ("groups", "Name this group", "No unnamed faces"),
        ("photos?photo=ann", "Name this face", "Confirmed"),
    ],
)
def test_name_given_elsewhere_stands_and_is_shown(show, album, route, field, shown_after):
    page = show(album, route)
    stop_following_changes(page)
    page.get_by_role("combobox", name=field, exact=True).first.fill("Ann")
    name_everyone(album)
    album.settle()
    page.keyboard.press("Enter")
    expect_toast(page, STALE)
    expect(page.get_by_text(shown_after)).to_be_visible()
    assert labelled_counts(album) == [("Cleo", 8)]


def test_selected_face_that_was_named_elsewhere_is_not_confirmed(show, named):
    page = show(named, "person/ann?show=suggestions")
    box = page.get_by_role("checkbox").first
    box.check()
    named.label(box.get_attribute("value"), new_person_name="Cleo")
    press(page, "Confirm")
    expect_toast(page, STALE)
    expect(page.get_by_role("toolbar", name="Selection")).to_be_hidden()
    assert labelled_counts(named) == [("Ann", 1), ("Beth", 1), ("Cleo", 1)]


def test_what_was_said_of_other_faces_is_no_obstacle(show, album):
    page = show(album, "photos?photo=ann")
    page.get_by_label("Name this face").fill("Ann")
    album.label(album.get_photo("beth").faces[0].id, new_person_name="Beth")
    page.keyboard.press("Enter")
    expect_toast(page, "1 face named Ann")


@pytest.mark.parametrize(
    ("route", "rejection", "outcome"),
    [("photos?photo=both-1", "Reject", "1 face"), ("groups", "Not Ann", "3 faces")],
)
def test_own_rejection_is_no_obstacle_to_naming_at_once(show, named, route, rejection, outcome):
    page = show(named, route)
    button = page.get_by_role("button", name=rejection)
    place = page.locator(".face-controls").or_(card_of(page, "3 faces").filter(has=button))
    # The typing keeps the page from redrawing, as it does for a quick user.
    place.get_by_role("combobox").fill("Cle")
    button.dispatch_event("click")
    expect(page.locator(".toast")).to_contain_text("marked as not")
    enter(place.get_by_role("combobox"), "Cleo")
    expect_toast(page, f"{outcome} named Cleo")
