"""Undo says what it takes back, and takes back just that."""

from playwright.sync_api import expect

from tests.page.helpers import choose, enter, expect_toast, labelled_counts, press
from tests.scenes import photo_of
from whosin import NewPhoto


def name_a_group(page, name):
    enter(page.get_by_label("Name this group").first, name)
    expect_toast(page, f"4 faces named {name}")


def test_mistyped_new_person_goes_with_their_label(show, album):
    page = show(album, "groups")
    name_a_group(page, "Anm")
    press(page.locator(".toast"), "Undo")
    expect_toast(page, "Undone: naming 4 faces Anm")
    assert labelled_counts(album) == []

    page.keyboard.press("Control+z")
    expect_toast(page, "There is nothing to undo.")


def test_another_clients_action_is_undone_only_once_it_has_been_named(show, album):
    page = show(album, "groups")
    name_a_group(page, "Ann")
    album.label_group(next(iter(album.list_groups())).id, new_person_name="Beth")
    press(page.locator(".toast"), "Undo")
    expect_toast(page, "Nothing was undone: something else has been done since.")

    page.keyboard.press("Control+z")
    dialog = page.get_by_role("dialog", name="Undo naming 4 faces Beth?")
    dialog.wait_for()
    assert labelled_counts(album) == [("Ann", 4), ("Beth", 4)]
    press(dialog, "Undo")
    expect_toast(page, "Undone: naming 4 faces Beth")
    assert labelled_counts(album) == [("Ann", 4)]


def test_action_that_came_while_the_user_was_asked_is_left(show, named):
    page = show(named)
    press(page, "Undo")
    dialog = page.get_by_role("dialog", name="Undo naming 1 face Beth?")
    dialog.wait_for()
    named.label(named.get_photo("both-1").faces[0].id, "ann")
    press(dialog, "Undo")
    expect_toast(page, "Nothing was undone: something else has been done since.")
    assert labelled_counts(named) == [("Ann", 2), ("Beth", 1)]


def test_undo_after_a_deletion_asks_before_it_reaches_past_it(show, album):
    album.add_photo(NewPhoto(photo_of(None), photo_id="empty"))
    page = show(album, "groups")
    name_a_group(page, "Ann")
    page.evaluate("location.hash = '#/groups?photo=empty'")
    choose(page, "More for this photo", "Delete photo")
    press(page, "Delete")
    expect_toast(page, "Photo deleted")

    page.keyboard.press("Control+z")
    press(page.get_by_role("dialog", name="Undo naming 4 faces Ann?"), "Cancel")
    expect(page.locator("dialog")).to_have_count(0)
    assert labelled_counts(album) == [("Ann", 4)]
