"""Nothing is erased before the user has seen what will go."""

from playwright.sync_api import expect

from tests.page.helpers import choose, enter, expect_toast, labelled_counts, press, rewrite


def erased_ids(library):
    return {face.id for face in library.list_faces() if face.erased}


def test_naming_a_group_as_someone_who_opted_out_asks_first_and_has_no_undo(show, album):
    album.create_person("Olga", person_id="olga")
    album.update_person("olga", opted_out=True)
    page = show(album, "groups")
    field = page.get_by_label("Name this group").first
    enter(field, "Olga")
    dialog = page.get_by_role("dialog", name="Erase for good?")
    expect(dialog).to_contain_text("Olga has opted out")
    press(dialog, "Cancel")
    expect(field).to_be_editable()
    assert not erased_ids(album)

    enter(field, "Olga")
    press(dialog, "Erase")
    expect_toast(page, "4 faces named Olga, and face data erased")
    expect(page.locator(".toast").get_by_role("button", name="Undo")).to_have_count(0)
    assert len(erased_ids(album)) == 4


def test_opting_out_shows_the_faces_that_go_and_then_what_went(show, named):
    page = show(named, "person/ann")
    choose(page, "More for this person", "Opt out of recognition")
    dialog = page.get_by_role("dialog")
    expect(dialog).to_contain_text("face data of 4 faces will be erased")
    expect(dialog.locator(".crops img")).to_have_count(4)
    assert not erased_ids(named)
    press(dialog, "Opt out")
    expect_toast(page, "Ann opted out. The data of 4 faces was erased.")
    expect(page.get_by_text("Opted out: never suggested")).to_be_visible()
    assert len(erased_ids(named)) == 4


def test_doubtful_faces_are_kept_unless_ticked(show, named):
    ticked, left = (named.get_photo(each).faces[1].id for each in ("both-1", "both-3"))
    page = show(named, "person/ann")
    rewrite(page, "ErasePerson", lambda r: r.update(doubtfulFaceIds=[ticked, left], pending=True))
    choose(page, "More for this person", "Delete")
    doubtful = page.locator(".face-picker")
    expect(doubtful.get_by_role("checkbox", checked=False)).to_have_count(2)
    doubtful.get_by_role("checkbox").first.check()
    press(page.get_by_role("dialog"), "Delete")
    expect(page.locator(".toast")).to_contain_text(
        "Ann deleted. The data of 5 faces was erased. Erasing goes on in the background"
    )
    expect(page.locator(".person-card bdi")).to_have_text(["Beth"])
    assert erased_ids(named) & {ticked, left} == {ticked}


def test_only_the_name_can_be_deleted(show, named):
    page = show(named, "person/ann")
    choose(page, "More for this person", "Delete")
    page.get_by_label("Remove only the name").check()
    expect(page.get_by_text("will be erased")).to_be_hidden()
    press(page.get_by_role("dialog"), "Delete")
    expect_toast(page, "Ann deleted. Their faces are kept, unnamed.")
    assert labelled_counts(named) == [("Beth", 1)]
    assert not erased_ids(named)


def test_erased_faces_wait_for_no_name(show, album):
    album.configure(enrolled_only=True)
    album.settle()
    page = show(album, "photos?photo=ann")
    expect(page.locator(".face-summary h3")).to_have_text("Erased face")
    expect(page.get_by_label("Name this face")).to_have_count(0)
    expect(page.get_by_title("Faces left to name")).to_be_hidden()

    choose(page, "More for this face", "Tag with a name")
    enter(page.locator("dialog").get_by_role("combobox"), "Ann")
    expect(page.locator(".face-summary h3")).to_have_text("Ann")
