"""Double clicks, repeated keys and typing in the wrong place change nothing unseen."""

from datetime import timedelta

import pytest
from playwright.sync_api import expect

from tests.page.helpers import (
    answer,
    box_of,
    enter,
    expect_toast,
    labelled_counts,
    press,
    states_in,
)

PHRASE = "Nina Xi y sus 3 hijos\n"


def record_writes(page):
    """Return a list that gains the name of each RPC that the page sends to change something."""
    writes = []

    def note(request):
        if '"requestId"' in (request.post_data or ""):
            writes.append(request.url.rsplit("/")[-1])

    page.on("request", note)
    return writes


def centre_of(locator):
    box = box_of(locator)
    return box["x"] + box["width"] / 2, box["y"] + box["height"] / 2


@pytest.mark.parametrize(("route", "label"), [("review", "Yes"), ("groups", "Yes, ")])
def test_second_click_does_not_answer_for_what_took_the_first_ones_place(show, named, route, label):
    page = show(named, route)
    writes = record_writes(page)
    yes = page.get_by_role("button", name=label).first
    page.mouse.move(*centre_of(yes))
    page.mouse.down()
    page.mouse.up()
    expect(page.locator(".pill")).to_have_text("3")
    expect(page.locator("main article")).to_have_count(1)
    yes.hover()
    expect(yes).to_be_enabled()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)

    page.keyboard.press("Control+z")
    expect(page.locator(".toast")).to_contain_text("Undone")
    assert writes == ["LabelFaces", "Undo"]


def test_key_pressed_as_the_next_question_appears_is_not_its_answer(show, named):
    page = show(named, "review")
    writes = record_writes(page)
    page.get_by_role("heading", name="Are these all").wait_for()
    page.evaluate("""() => new MutationObserver((_, observer) => {
        observer.disconnect();
        setTimeout(() => {
            document.body.dispatchEvent(new KeyboardEvent("keydown", { key: "1", bubbles: true }));
            document.body.dataset.pressedAgain = "";
        });
    }).observe(document.querySelector(".review"), { childList: true })""")
    answer(page, "1")
    page.locator("body[data-pressed-again]").wait_for()
    answer(page, "3")
    expect_toast(page, "3 faces ignored")
    assert writes == ["LabelFaces", "LabelFaces"]
    assert sorted(count for _, count in labelled_counts(named)) == [1, 4]


def test_name_typed_outside_the_field_of_a_question_goes_into_it(show, named):
    page = show(named, "review")
    expect(page.get_by_role("heading", name="Are these all")).to_be_focused()
    page.keyboard.type("Iyani Xin\n")
    expect_toast(page, "3 faces named Iyani Xin")


def test_name_typed_outside_the_field_of_a_photo_goes_into_it(show, named):
    page = show(named, "photos?photo=both-1")
    page.get_by_role("button", name="Reject").focus()
    page.keyboard.type("nix y\n")
    expect_toast(page, "1 face named nix y")


def test_typing_where_there_is_no_field_does_nothing(show, named):
    named.configure(face_lifetime=timedelta(days=30))
    page = show(named)
    writes = record_writes(page)
    for route, target in (
        ("person/ann?show=suggestions", page.locator(".face-tile a").first),
        ("groups", page.get_by_role("button", name="Not Ann")),
        ("settings", page.get_by_label("Erase face data")),
        ("settings", page.get_by_role("switch", name="Use no evidence of gender")),
    ):
        page.evaluate("route => { location.hash = route; }", f"#/{route}")
        target.focus()
        page.keyboard.type(PHRASE)
        expect(target).to_be_focused()
        page.keyboard.press("Escape")

    # Edits are sent in order, so any that the typing made would come before this one.
    page.get_by_role("link", name="People").click()
    page.get_by_role("link", name="Ann").click()
    press(page, "Edit")
    enter(page.get_by_label("Name", exact=True), "Anne")
    expect_toast(page, "Anne saved")
    assert writes == ["UpdatePerson"]
    assert states_in(named, "both-1") == ["SUGGESTED", "SUGGESTED"]
