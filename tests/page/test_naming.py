"""Groups and names."""

from playwright.sync_api import expect

from tests.page.helpers import (
    add_doubted_face,
    card_of,
    choose,
    enter,
    expect_toast,
    group_sizes,
    labelled_counts,
    press,
    states_in,
    stop_following_changes,
)
from tests.scenes import ANN, BETH, photo_of


def split_anns(album):
    """Part the lone Ann from her group, and return her face as it then is."""
    face = album.get_photo("ann").faces[0]
    album.split_group(face.group_id, [face.id])
    return album.get_face(face.id)


def test_groups_are_named_one_after_another_by_keyboard_and_undone(show, album):
    page = show(album, "groups")
    enter(page.get_by_label("Name this group").first, "  Ann   Lee ")
    expect_toast(page, "4 faces named Ann Lee")
    expect(page.get_by_label("Name this group")).to_be_focused()
    page.keyboard.type("Beth\n")
    expect(page.get_by_text("No unnamed faces")).to_be_visible()
    assert labelled_counts(album) == [("Ann Lee", 4), ("Beth", 4)]

    page.keyboard.press("Control+z")
    expect(card_of(page, "4 faces")).to_be_visible()
    assert labelled_counts(album) == [("Ann Lee", 4)]


def test_other_case_spacing_or_form_is_the_same_person(show, album):
    album.create_person("Zoë Strauß")
    page = show(album, "groups")
    enter(page.get_by_label("Name this group").first, " ZOE\u0308  STRAUSS")
    expect_toast(page, "4 faces named Zoë Strauß")

    page.get_by_label("Name this group").fill("zoe")
    expect(page.get_by_role("option")).to_contain_text(["new person", "Zoë Strauß"])
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.get_by_text("No unnamed faces")).to_be_visible()
    assert labelled_counts(album) == [("Zoë Strauß", 8)]


def test_two_people_may_share_a_name_and_then_the_user_must_choose(show, album):
    album.create_person("Sam")
    page = show(album, "groups")
    page.get_by_label("Name this group").first.fill("Sam")
    page.get_by_role("option", name="another person").click()
    expect(page.get_by_role("article")).to_have_count(1)

    page.reload()
    enter(page.get_by_label("Name this group"), "sam")
    expect(page.get_by_role("option")).to_have_count(3)
    expect(page.get_by_role("option", selected=True)).to_have_count(0)
    page.get_by_role("option", name="0 faces").click()
    expect(page.get_by_text("No unnamed faces")).to_be_visible()
    assert labelled_counts(album) == [("Sam", 4), ("Sam", 4)]


def test_select_to_split_and_drag_to_merge(show, album):
    page = show(album, "groups")
    page.get_by_role("link", name="4 faces").first.click()
    page.get_by_role("checkbox").first.check()
    press(page, "Split off")
    expect(page.locator(".face-tile")).to_have_count(3)
    assert group_sizes(album) == [1, 3, 4]

    page.get_by_role("link", name="Unnamed faces").click()
    card_of(page, "1 face").locator(".faces").drag_to(card_of(page, "3 faces"))
    expect_toast(page, "2 groups merged")
    assert group_sizes(album) == [4, 4]


def test_groups_are_merged_and_ignored_by_touch(show, album):
    split_anns(album)
    page = show(album, "groups", phone=True)
    card_of(page, "1 face").get_by_role("checkbox").tap()
    card_of(page, "3 faces").locator(".faces").tap()
    page.get_by_role("button", name="Merge 2 groups").tap()
    expect(card_of(page, "4 faces")).to_have_count(2)

    page.get_by_role("checkbox").first.tap()
    page.get_by_role("button", name="Select all").tap()
    page.get_by_role("button", name="Ignore").tap()
    expect_toast(page, "8 faces ignored")


def test_groups_are_ranked_around_the_one_chosen(show, album):
    split_anns(album)
    page = show(album, "groups")
    sizes = page.locator(".group-card footer > a")
    expect(sizes).to_have_text(["4 faces", "3 faces", "1 face"])
    card_of(page, "1 face").get_by_role("button", name="Show look-alikes").click()
    expect(sizes).to_have_text(["1 face", "3 faces", "4 faces"])

    choose(card_of(page, "1 face"), "More for this group", "Ignore")
    expect(page.get_by_text("Most alike first")).to_have_count(0)
    page.get_by_role("link", name="Ignored").click()
    expect(sizes).to_have_count(0)
    page.get_by_role("checkbox").check()
    choose(page, "More for the selection", "Reset to unnamed")
    expect(page.get_by_text("Nothing is ignored")).to_be_visible()


def test_suggested_merge_is_refused_and_after_undo_accepted(show, album):
    for person_id, photo_ids in (("ann", ["both-1", "both-3"]), ("annie", ["ann"])):
        album.create_person(person_id.title(), person_id=person_id)
        album.label([album.get_photo(each).faces[0].id for each in photo_ids], person_id)
    album.settle()
    page = show(album, "merges")
    pair = page.get_by_role("article").filter(has_text="Annie").filter(has_not_text="Unnamed")
    press(pair, "Different")
    expect(pair).to_have_count(0)
    press(page.locator(".toast"), "Undo")
    press(pair, "Same person")
    expect_toast(page, "Annie merged into Ann")
    assert labelled_counts(album) == [("Ann", 3)]


def test_group_that_was_rejected_can_be_given_that_name(show, named):
    page = show(named, "groups")
    press(page, "Not Ann")
    expect_toast(page, "3 faces marked as not Ann")
    enter(page.get_by_role("article").filter(has_not_text="Beth?").get_by_role("combobox"), "Ann")
    expect_toast(page, "3 faces named Ann")
    assert labelled_counts(named) == [("Ann", 4), ("Beth", 1)]


def test_ignoring_many_groups_keeps_the_people_suggested_in_them(show, album):
    album.label(album.get_photo("ann").faces[0].id, new_person_name="Ann")
    album.settle()
    page = show(album, "groups")
    page.get_by_role("checkbox").first.check()
    page.get_by_role("button", name="Select all").click()
    press(page, "Ignore")
    expect_toast(page, "4 faces ignored. Kept 3 faces with a suggested name")
    assert states_in(album, "both-1") == ["SUGGESTED", "IGNORED"]

    # A suggestion that is on the card can be overruled.
    choose(card_of(page, "3 faces"), "More for this group", "Ignore")
    expect_toast(page, "3 faces ignored")


def test_changes_from_elsewhere_arrive_without_disturbing_typing_or_selecting(show, album):
    lone = split_anns(album)
    page = show(album, "groups")
    card_of(page, "1 face").get_by_role("checkbox").check()
    field = card_of(page, "3 faces").get_by_role("combobox")
    field.fill("An")

    album.ignore([lone.id])
    album.ignore(group_id=album.get_photo("beth").faces[0].group_id)
    album.add_photo(photo_of(ANN, shot=7, taken_at="2024-05-04T12:07:00"))
    expect(card_of(page, "4 faces")).to_have_count(0)
    expect(page.locator(".library-status")).to_contain_text("6 photos")
    page.keyboard.type("n")
    expect(field).to_have_value("Ann")
    expect(card_of(page, "1 face").get_by_role("checkbox", checked=True)).to_have_count(1)

    press(page, "Clear the selection")
    expect(card_of(page, "1 face")).to_have_count(0)


def test_one_new_name_under_two_groups_in_quick_succession_is_one_person(show, album, device):
    page = show(album, "groups")
    fields = page.get_by_label("Name this group")
    expect(fields).to_have_count(2)
    held = []
    page.route("**/LabelFaces", lambda route: route.continue_() if held else held.append(route))
    with page.expect_request("**/LabelFaces"):
        enter(fields.first, "Ann")
    enter(fields.last, "ann")
    held[0].continue_()
    expect(page.get_by_text("No unnamed faces")).to_be_visible()
    assert labelled_counts(album) == [("Ann", 8)]


def test_name_that_was_just_added_elsewhere_is_that_person(show, album, device):
    page = show(album, "groups")
    stop_following_changes(page)
    page.get_by_label("Name this group").first.fill("Ann")
    album.create_person("Ann")
    page.keyboard.press("Enter")
    expect_toast(page, "4 faces named Ann")
    assert labelled_counts(album) == [("Ann", 4)]


def test_whole_group_cannot_be_split_off(show, album, device):
    page = show(album, f"group/{album.get_photo('ann').faces[0].group_id}")
    page.get_by_role("checkbox").first.check()
    expect(page.get_by_role("button", name="Split off")).to_be_visible()
    page.get_by_role("button", name="Select all").click()
    expect(page.get_by_role("button", name="Split off")).to_have_count(0)


def test_merging_the_groups_of_two_people_asks_whether_they_are_one(show, named, device):
    page = show(named, "groups")
    page.get_by_role("checkbox").first.check()
    page.get_by_role("button", name="Select all").click()
    press(page, "Merge 2 groups")
    dialog = page.get_by_role("dialog", name="one person?")
    press(dialog, "Cancel")
    assert labelled_counts(named) == [("Ann", 1), ("Beth", 1)]
    press(page, "Merge 2 groups")
    press(dialog, "Merge")
    expect(page.locator(".toast")).to_contain_text("merged into")
    assert [person.labelled_count for person in named.list_people()] == [2]


def test_selection_bar_leaves_the_last_row_in_reach(show, album, device):
    for shot in range(10, 16):
        album.add_photo(photo_of(ANN, BETH, ANN, BETH, shot=shot))
    album.ignore([face.id for face in album.list_faces()])
    page = show(album, "ignored")
    page.set_viewport_size({"width": page.viewport_size["width"], "height": 480})
    page.get_by_role("checkbox").first.check()
    # The page makes room a frame after the bar appears, so one scroll may stop short of its end.
    page.wait_for_function("""() => {
        scrollTo(0, document.documentElement.scrollHeight);
        const box = (selector) => document.querySelector(selector).getBoundingClientRect();
        return box(".face-tile:last-child").bottom <= box(".selection-bar").top;
    }""")


def test_what_was_taken_for_no_face_is_reset(show, library, device):
    library.configure(keep_previews=True)
    face = add_doubted_face(library)
    page = show(library, "ignored")
    page.get_by_role("checkbox", name="Not a face?").check()
    choose(page, "More for the selection", "Reset to unnamed")
    expect_toast(page, "1 face reset")
    library.settle()
    assert states_in(library, face.photo_id) == ["UNNAMED"]
    expect(page.get_by_text("Nothing is ignored")).to_be_visible()


def test_resetting_a_doubt_with_no_preview_says_what_to_do(show, library):
    face = add_doubted_face(library)
    page = show(library, "ignored")
    page.get_by_role("checkbox", name="Not a face?").check()
    choose(page, "More for the selection", "Reset to unnamed")
    expect(page.locator(".toast")).to_contain_text("Open the photo and add the face there")
    assert states_in(library, face.photo_id) == ["DOUBTFUL"]


def test_tag_token_names_groups_and_cannot_select_what_others_named(show, client, named, device):
    page = show(named, "groups", key=client.access.create_token(named.id, role="tag").secret)
    press(page, "Yes, Ann")
    expect_toast(page, "3 faces named Ann")
    page.evaluate("location.hash = '#/person/ann?show=faces'")
    expect(page.locator(".face-tile")).to_have_count(4)
    expect(page.get_by_role("checkbox")).to_have_count(3)
    for name in ("Edit", "Favourite", "More for this person"):
        expect(page.get_by_role("button", name=name)).to_have_count(0)
