"""Questions and their answers."""

from playwright.sync_api import expect

from tests.page.helpers import answer, expect_toast, labelled_counts, press, rewrite
from whosin import FaceState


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


def test_doubted_label_is_asked_about_and_can_be_taken_off(show, named):
    (face,) = named.get_photo("beth").faces
    named.label(face.id, "ann")
    question = {
        "id": "check",
        "kind": "QUESTION_KIND_CHECK_LABEL",
        "faceIds": [face.id],
        "personId": "ann",
        "revision": str(named.get_face(face.id).revision),
    }
    page = show(named)
    rewrite(page, "NextQuestion", lambda response: response.update(question=question))
    page.get_by_role("link", name="Review").click()
    expect(page.get_by_role("heading", level=2)).to_have_text("Is this really Ann?")
    page.unroute("**/NextQuestion")
    press(page, "No")
    expect_toast(page, "1 face marked as not Ann")
    assert labelled_counts(named) == [("Ann", 1), ("Beth", 0)]
