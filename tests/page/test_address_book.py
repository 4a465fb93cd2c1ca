"""Finding, renaming and merging people, and choosing how they are shown."""

import pytest
from playwright.sync_api import expect

from tests.page.helpers import choose, enter, expect_toast, labelled_counts, press


def expect_people(page, *names):
    expect(page.locator(".person-card bdi")).to_have_text(list(names))


def go_to_people(page):
    page.get_by_role("main").get_by_role("link", name="People").click()


def test_favourites_come_first(show, named, device):
    page = show(named, "people")
    expect_people(page, "Ann", "Beth")
    page.get_by_role("link", name="Beth").click()
    star = page.get_by_role("button", name="Favourite")
    star.click()
    expect(star).to_have_attribute("aria-pressed", "true")
    assert named.get_person("beth").favourite
    go_to_people(page)
    expect_people(page, "Beth", "Ann")

    press(page.locator(".toast"), "Undo")
    expect_people(page, "Ann", "Beth")


def test_hidden_person_is_in_no_list_but_their_own_and_is_shown_again(show, named, device):
    page = show(named, "person/beth")
    choose(page, "More for this person", "Hide")
    expect(page.get_by_text("Hidden from lists")).to_be_visible()
    assert named.get_person("beth").hidden
    page.get_by_role("navigation", name="Sections").get_by_role("link", name="People").click()
    expect_people(page, "Ann")
    page.get_by_role("link", name="Hidden").click()
    expect_people(page, "Beth")
    page.get_by_role("link", name="Beth").click()
    choose(page, "More for this person", "Show again")
    expect_toast(page, "Beth is shown again")
    expect(page.get_by_text("Hidden from lists")).to_be_hidden()
    go_to_people(page)
    expect_people(page, "Ann", "Beth")


def test_hidden_person_is_offered_only_by_their_whole_name(show, album, device):
    album.update_person(album.create_person("Beth").id, hidden=True)
    page = show(album, "groups")
    field = page.get_by_label("Name this group").first
    field.fill("Be")
    expect(page.get_by_role("option")).to_contain_text(["new person"])
    expect(page.get_by_role("option")).to_have_count(1)
    field.fill("Beth")
    expect(page.get_by_role("option", selected=True)).to_contain_text("hidden")


def test_cover_is_chosen_and_left_to_the_library_again(show, named, device):
    face_ids = {named.get_photo(each).faces[0].id for each in ("ann", "both-1")}
    named.label(face_ids, "ann")
    automatic = named.get_person("ann").cover_face_id
    (other,) = face_ids - {automatic}
    page = show(named, "person/ann")
    choose(page, "More for this person", "Choose a cover")
    page.get_by_role("dialog").locator(f"[data-face='{other}']").click()
    expect_toast(page, "Cover changed")
    assert named.get_person("ann").cover_face_id == other

    choose(page, "More for this person", "Choose a cover")
    expect(page.get_by_role("dialog").get_by_role("button", pressed=True)).to_have_count(1)
    press(page, "Use the clearest")
    expect(page.get_by_role("dialog")).to_have_count(0)
    assert named.get_person("ann").cover_face_id == automatic


@pytest.mark.parametrize(
    ("route", "label", "found"),
    [("people", "Search names", ".person-card bdi"), ("photos", "Find by person", ".choices bdi")],
)
def test_names_are_found_without_their_accents(show, named, device, route, label, found):
    named.update_person("ann", name="Zoë Łęcka")
    named.update_person("beth", name="Søren O\u2019Neil", nicknames=["Rene"])
    page = show(named, route)
    for typed, name in (("zoe", "Zoë"), ("soren o'n", "Søren"), ("LECK", "Zoë"), ("rené", "Søren")):
        page.get_by_label(label).fill(typed)
        expect(page.locator(found)).to_contain_text([name])
        expect(page.locator(found)).to_have_count(1)


@pytest.mark.parametrize(
    ("choice", "counts"), [("Merge", [("Beth", 2)]), ("Keep both", [("Beth", 1), ("beth", 1)])]
)
def test_renaming_to_a_name_in_use_offers_to_merge(show, named, device, choice, counts):
    page = show(named, "person/ann")
    press(page, "Edit")
    page.get_by_label("Nicknames").fill("Bee")
    enter(page.get_by_label("Name", exact=True), "beth")
    offer = page.get_by_role("dialog", name="There is already someone called Beth")
    press(offer, "Cancel")
    expect(page.get_by_label("Name", exact=True)).to_have_value("beth")
    press(page, "Save")
    press(offer, choice)
    expect(page.get_by_role("dialog")).to_have_count(0)
    expect(page.get_by_role("heading", level=1)).to_have_text(counts[-1][0])
    assert labelled_counts(named) == counts
    assert any("Bee" in person.nicknames for person in named.list_people())


def test_merge_dialog_takes_typing_at_once_and_closes_on_back(show, named, device):
    named.create_person("Bea", person_id="bea")
    named.update_person("bea", opted_out=True)
    page = show(named, "people")
    page.get_by_role("link", name="Ann").click()
    choose(page, "More for this person", "Merge into someone else")
    expect(page.get_by_label("Who are they really?")).to_be_focused()
    page.keyboard.type("be")
    expect(page.locator(".choices bdi")).to_have_text(["Beth"])  # Bea cannot be merged with her
    page.go_back()
    expect(page.get_by_role("dialog")).to_have_count(0)


@pytest.mark.parametrize(
    ("item", "label", "method"),
    [(None, "Name", "UpdatePerson"), ("Merge into someone else", "Who are they", "MergePeople")],
)
def test_dialog_keeps_what_was_typed_until_it_is_saved(show, named, device, item, label, method):
    page = show(named, "person/ann")
    if item:
        choose(page, "More for this person", item)
    else:
        press(page, "Edit")
    dialog = page.get_by_role("dialog")
    field = dialog.get_by_label(label).first
    page.route(f"**/{method}", lambda route: route.abort())
    enter(field, "Bet")
    expect(dialog.get_by_role("alert")).to_contain_text("cannot be reached")
    expect(field).to_have_value("Bet")
    page.unroute(f"**/{method}")
    enter(field, "Bet")
    expect(page.get_by_role("heading", level=1)).to_contain_text("Bet")


def test_keys_shown_under_to_confirm_work_on_arrival(show, named, device):
    page = show(named, "person/ann")
    page.get_by_role("link", name="To confirm").click()
    tiles = page.locator(".face-tile")
    expect(tiles).to_have_count(3)
    first, _, third = (tile.get_attribute("data-id") for tile in tiles.all())
    page.keyboard.press("1")
    expect(tiles).to_have_count(2)
    page.get_by_role("heading", level=1).click()
    for key in ("ArrowRight", "ArrowRight", "2"):
        page.keyboard.press(key)
    expect(tiles).to_have_count(1)
    assert named.get_face(first).label_revision
    assert named.get_face(third).rejected_person_ids == ["ann"]
