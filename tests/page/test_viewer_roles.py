"""The open photo offers each role what it may do, and no more."""

import pytest
from playwright.sync_api import expect

from tests.page.helpers import expect_toast, press, states_in

pytestmark = pytest.mark.usefixtures("device")


def offered_in(page, menu):
    press(page, menu)
    items = page.locator(".menu:popover-open .button > span")
    expect(items.first).to_be_visible()
    labels = items.all_inner_texts()
    page.keyboard.press("Escape")
    return labels


def test_tag_token_answers_suggestions_and_changes_nothing_else(show, named, client):
    key = client.access.create_token(named.id, role="tag").secret
    face = named.get_photo("both-1").faces[0]
    page = show(named, f"photos?photo=both-1&face={face.id}", key=key)
    press(page, "Confirm")
    expect_toast(page, "1 face named Ann")
    assert states_in(named, "both-1") == ["LABELLED", "SUGGESTED"]
    expect(page.get_by_text("Confirmed")).to_be_visible()
    assert "Use as their cover" not in offered_in(page, "More for this face")
    assert offered_in(page, "More for this photo") == [
        "Photos of this event",
        "Photos of this place",
    ]
    expect(page.get_by_role("button", name="Add a missed face")).to_have_count(0)
    press(page, "Details")
    expect(page.get_by_role("complementary", name="Details").get_by_role("button")).to_have_count(0)


def test_member_changes_only_their_own_photos(show, named, client):
    named.update_photo("beth", owner="kim")
    key = client.access.create_token(named.id, role="write", subject="kim").secret
    page = show(named, "photos?photo=beth", key=key)
    assert {"Hide", "Delete photo"} < set(offered_in(page, "More for this photo"))
    press(page, "Next photo")
    expect(page.locator(".viewer h2")).to_have_text("ann.jpg")
    assert offered_in(page, "More for this photo") == [
        "Photos of this event",
        "Photos of this place",
    ]
