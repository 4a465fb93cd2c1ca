"""Questions and their answers."""

import pytest
from playwright.sync_api import expect

from tests.page.helpers import answer, enter, expect_toast, labelled_counts, press, states_in
from tests.scenes import ANN, BETH, photo_of
from whosin import FaceState, NewPhoto


def beths(album):
    return album.get_photo("beth").faces[0].group_id


def mislabel(album):
    """Name every face, but the lone Ann as Beth, and return that face's id."""
    slip, group_id = album.get_photo("ann").faces[0].id, beths(album)
    others = [face for face in album.list_faces() if face.id != slip]
    album.label([face.id for face in others if face.group_id != group_id], new_person_name="Ann")
    album.label(
        [slip, *(face.id for face in others if face.group_id == group_id)], new_person_name="Beth"
    )
    album.settle()
    return slip


def expect_faces_left(page, count):
    expect(page.get_by_text(f"{count} faces left to name")).to_be_visible()
    expect(page.get_by_title("Faces left to name")).to_have_text(str(count))


def test_questions_are_answered_by_keyboard(show, album):
    page = show(album, "review")
    expect(page.get_by_role("combobox", name="Name")).to_be_focused()
    page.keyboard.type("Ann\n")
    expect(page.get_by_text("4 faces left to name")).to_be_visible()
    answer(page, "ArrowRight")
    press(page, "Ask them again")
    expect(page.get_by_role("combobox", name="Name")).to_be_focused()
    page.keyboard.press("Escape")
    answer(page, "3")
    expect(page.get_by_text("All done")).to_be_visible()
    assert labelled_counts(album) == [("Ann", 4)]
    assert len(list(album.list_faces(states=[FaceState.FACE_STATE_IGNORED]))) == 4


def test_unticked_face_is_rejected_and_after_a_reload_one_undo_takes_back_both(show, named):
    page = show(named, "review")
    odd = page.get_by_role("checkbox").last
    odd_id = odd.get_attribute("value")
    odd.uncheck()
    answer(page, "1")
    expect(page.locator(".toast")).to_contain_text("and 1 marked as someone else")
    assert len(named.get_face(odd_id).rejected_person_ids) == 1

    page.reload()
    press(page, "Undo")
    press(page.get_by_role("dialog", name="Undo naming 2 faces"), "Undo")
    expect(page.locator(".toast")).to_contain_text("Undone: naming 2 faces")
    assert not named.get_face(odd_id).rejected_person_ids
    assert labelled_counts(named) == [("Ann", 1), ("Beth", 1)]


@pytest.mark.parametrize(
    ("reply", "counts"),
    [("Yes", [("Ann", 3), ("Beth", 5)]), ("Ann", [("Ann", 4), ("Beth", 4)])],
)
def test_label_that_looks_wrong_is_kept_or_corrected(show, album, device, reply, counts):
    slip = mislabel(album)
    page = show(album, "review")
    expect(page.get_by_role("heading", level=2)).to_have_text("Is this really Beth?")
    expect(page.get_by_role("checkbox", include_hidden=True)).to_have_attribute("value", slip)
    expect(page.get_by_role("figure", name="Beth in other photos").locator("img")).to_have_count(4)
    if reply == "Yes":
        press(page, reply)
    else:
        enter(page.get_by_role("combobox", name="Someone else"), reply)
    expect(page.get_by_text("All done")).to_be_visible()
    assert labelled_counts(album) == counts


def test_label_that_looks_wrong_is_seen_in_its_photo_and_taken_off(show, album, device):
    mislabel(album)
    page = show(album, "review")
    press(page, "See the photo")
    expect(page.locator(".face-summary h3")).to_have_text("Beth")
    page.keyboard.press("ArrowRight")  # which is the photo's key now, and skips nothing
    page.go_back()
    press(page.locator(".question"), "No")
    expect_toast(page, "1 face marked as not Beth")
    assert labelled_counts(album) == [("Ann", 3), ("Beth", 4)]


def test_question_keeps_its_ticks_under_a_photo_unless_it_is_answered_there(show, album, device):
    page = show(album, "review")
    boxes = page.locator(".question input[type=checkbox]")
    boxes.last.uncheck()
    press(page, "See the first face's photo")
    album.create_person("Cleo")
    field = page.get_by_label("Name this face")
    expect(field).to_be_visible()
    album.add_photo(photo_of(None))
    expect(page.locator(".library-status")).to_contain_text("6 photos")
    page.go_back()
    expect(boxes.last).not_to_be_checked()

    press(page, "See the first face's photo")
    enter(field, "Cleo")
    expect_toast(page, "1 face named Cleo")
    expect(page.locator(".question input:not(:checked)[type=checkbox]")).to_have_count(0)


def test_faces_unticked_before_the_rest_are_ignored_are_asked_about(show, album, device):
    album.label([face.id for face in album.list_faces(group_id=beths(album))], new_person_name="B")
    page = show(album, "review")
    boxes = page.get_by_role("checkbox")
    expect(boxes).to_have_count(4)
    unticked = {box.get_attribute("value") for box in boxes.all()[:2]}
    for box in boxes.all()[:2]:
        box.uncheck()
    press(page, "Ignore")
    expect(boxes).to_have_count(2)
    assert {box.get_attribute("value") for box in boxes.all()} == unticked
    expect_faces_left(page, 2)

    press(page.locator(".toast"), "Undo")
    expect(boxes).to_have_count(4)


@pytest.mark.parametrize("size", [(360, 560), (740, 360)])
def test_next_question_shows_its_faces_and_answers_clear_of_the_toast(show, album, size):
    page = show(album, "review", phone=True)
    page.set_viewport_size(dict(zip(("width", "height"), size, strict=True)))
    press(page, "Ignore")
    expect_toast(page, "4 faces ignored")
    expect_faces_left(page, 4)
    expect(page.locator(".review:not([aria-busy=true])")).to_be_visible()
    covered = page.evaluate("""() => [".face-picker label", ".question footer .button"].filter(
        (selector) => {
            const element = document.querySelector(selector);
            const { x, y, width, height } = element.getBoundingClientRect();
            return !element.contains(document.elementFromPoint(x + width / 2, y + height / 2));
        })""")
    assert covered == []


def test_stranger_who_came_back_is_accounted_for(show, album, device):
    album.ignore([face.id for face in album.list_faces()])
    album.add_photo(photo_of(ANN, BETH, shot=7))
    album.settle()
    page = show(album, "review")
    expect(page.get_by_text("They look like people whom you ignored")).to_be_visible()
    expect_faces_left(page, 2)
    page.get_by_role("link", name="See unnamed faces").click()
    expect(page.get_by_role("article")).to_have_count(2)


def test_count_follows_the_badge_while_a_question_is_on_show(show, album, device):
    page = show(album, "review")
    expect_faces_left(page, 8)
    album.add_photo(photo_of(ANN, shot=7))
    expect_faces_left(page, 9)


def test_tag_token_answers_questions_and_is_asked_none_that_it_may_not(show, client, album, device):
    mislabel(album)
    album.add_photo(NewPhoto(photo_of(ANN, shot=7), photo_id="new"))
    album.settle()
    page = show(album, "review", key=client.access.create_token(album.id, role="tag").secret)
    expect(page.get_by_role("heading", level=2)).to_have_text("Is this Ann?")
    press(page, "Yes")
    expect(page.get_by_text("All done")).to_be_visible()
    assert states_in(album, "new") == ["LABELLED"]
