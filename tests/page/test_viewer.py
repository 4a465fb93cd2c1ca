"""One photo: its boxes, names and reasons."""

import io

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.detection.files import saved
from tests.page.gestures import drag_round, draw
from tests.page.helpers import (
    BLURRED_ANN,
    add_doubted_face,
    box_of,
    choose,
    enter,
    expect_toast,
    press,
    rewrite,
    states_in,
)
from tests.scenes import ANN, BETH, photo_of
from whosin import Box, FaceState, NewPhoto


def test_photo_shows_its_boxes_ranked_names_and_reasons(show, named):
    image = photo_of(BETH, BLURRED_ANN, taken_at="2024-05-04T12:06:00")
    named.add_photo(NewPhoto(image, photo_id="blurred"))
    named.settle()
    face = named.get_photo("blurred").faces[1]
    best = face.ranking.candidates[0]
    page = show(named, f"photos?photo=blurred&face={face.id}")
    expect(page.locator(".box")).to_have_text(["Beth?", "Ann?"])
    expect(page.locator(".candidate bdi").first).to_have_text("Ann")

    canvas, box = (box_of(page.locator(part).last) for part in (".canvas", ".box"))
    centre = (box["x"] + box["width"] / 2 - canvas["x"]) / canvas["width"]
    assert centre == pytest.approx(face.box.x + face.box.width / 2, abs=0.005)

    why = page.get_by_role("region", name="Why")
    sides = [bar.get_attribute("aria-label") for bar in why.get_by_role("img").all()]
    telling = [source for source in best.sources if abs(source.weight) >= np.log(1.05)]
    assert sides == ["against" if source.weight < 0 else "for" for source in telling]
    expect(why.get_by_role("listitem").filter(has_text="The same outfit")).to_have_class("for")

    page.locator(".candidate", has_text="Beth").click()
    expect(why.get_by_role("heading", level=3)).to_have_text("Why Beth?")
    expect(why.get_by_role("link", name="argued against: Ann").first).to_be_visible()

    page.locator(".candidate", has_text="Ann").click()
    why.get_by_role("link", name="argued for").first.click()
    witness = next(witness for witness in best.witnesses if witness.weight > 0)
    expect(page.locator(".viewer h2")).to_have_text(f"{witness.photo_id}.jpg")


def test_viewer_steps_through_photos_and_gives_the_focus_back(show, named):
    page = show(named)
    page.get_by_role("link", name="ann.jpg").click()
    expect(page.get_by_text("Confirmed")).to_be_visible()
    page.keyboard.press("ArrowRight")
    expect(page.locator(".viewer h2")).to_have_text("both-3.jpg")
    page.keyboard.press("1")
    expect(page.locator(".box.named")).to_have_count(1)
    page.keyboard.press("Escape")
    expect(page.get_by_role("link", name="both-3.jpg")).to_be_focused()


def test_faces_are_set_aside(show, album):
    left = album.get_photo("both-1").faces[0]
    page = show(album, f"photos?photo=both-1&face={left.id}")
    choose(page, "More for this face", "Not a face")
    expect(page.locator(".face-summary h3")).to_have_text("Not a face")
    choose(page, "More for this photo", "Ignore all unnamed faces")
    expect_toast(page, "1 face ignored")
    assert states_in(album, "both-1") == ["NOT_A_FACE", "IGNORED"]


def test_ignoring_all_unnamed_faces_leaves_those_suggested(show, album):
    album.label(album.get_photo("ann").faces[0].id, new_person_name="Ann")
    page = show(album, "photos?photo=both-1")
    expect(page.locator(".box.suggested")).to_have_text("Ann?")
    choose(page, "More for this photo", "Ignore all unnamed faces")
    expect_toast(page, "1 face ignored")
    assert states_in(album, "both-1") == ["SUGGESTED", "IGNORED"]


def test_face_is_marked_as_a_picture_of_someone_and_back(show, named, device):
    face_id = named.get_photo("both-1").faces[0].id
    page = show(named, f"photos?photo=both-1&face={face_id}")
    title = page.locator(".face-summary h3")
    choose(page, "More for this face", "This is a picture of them")
    expect(title).to_have_text("Picture of Ann")
    assert named.get_face(face_id).is_picture

    choose(page, "More for this face", "They were there in person")
    expect(title).to_have_text("Ann")
    assert not named.get_face(face_id).is_picture


def test_unnamed_face_is_marked_as_a_picture_of_someone_new(show, album, device):
    page = show(album, "photos?photo=ann")
    choose(page, "More for this face", "This is a picture of someone…")
    enter(page.locator("dialog").get_by_role("combobox"), "Granny")
    expect_toast(page, "1 face marked as a picture of Granny")
    (face,) = album.get_photo("ann").faces
    assert (face.name, face.is_picture) == ("Granny", True)


def test_why_shows_an_unknown_source_by_its_name_and_flags_a_date_before_birth(show, named):
    def add_source(photo):
        for face in photo["faces"]:
            sources = [{"source": "seat_plan", "weight": 0.7}]
            face["ranking"]["candidates"][0].update(sources=sources, beforeBirth=True)

    page = show(named)
    rewrite(page, "GetPhoto", add_source)
    page.get_by_role("link", name="both-1.jpg").click()
    why = page.get_by_role("region", name="Why")
    expect(why.get_by_role("listitem")).to_contain_text("Seat plan")
    expect(why).to_contain_text("This photo is dated before they were born")


def test_why_opens_with_a_sentence_explains_its_sources_and_drops_the_idle(show, named, device):
    def set_sources(photo):
        weights = {"face": 3, "detector": 2, "clothes": 1.5, "uniqueness": -1, "place": 0.03}
        sources = [{"source": source, "weight": weight} for source, weight in weights.items()]
        for face in photo["faces"]:
            for candidate, probability in zip(
                face["ranking"]["candidates"], (0.8, 0.05), strict=False
            ):
                candidate.update(
                    sources=sources,
                    probability=probability,
                    kind="CANDIDATE_KIND_PERSON",
                    personId="ann",
                    name="Ann",
                )

    page = show(named)
    rewrite(page, "GetPhoto", set_sources)
    page.get_by_role("link", name="both-1.jpg").click()
    why = page.get_by_role("region", name="Why")
    sentence = why.locator("p").first
    expect(sentence).to_have_text("This is probably Ann, going mainly by the face and the clothes.")
    expect(why.locator("li .value")).to_have_text(
        [f"{n}\N{MULTIPLICATION SIGN}" for n in (20, 7.4, 4.5, 2.7)]
    )
    expect(why.get_by_text("One person is seldom in a photo twice")).to_be_visible()
    page.locator(".candidate").nth(1).click()
    expect(sentence).to_have_text(
        "This is unlikely to be Ann, going mainly by who the others in this photo are."
    )


def test_labelled_face_becomes_its_persons_cover(show, named, device):
    face = named.get_photo("both-2").faces[1]
    named.label(face.id, "ann")
    page = show(named, f"photos?photo=both-2&face={face.id}")
    choose(page, "More for this face", "Use as their cover")
    expect_toast(page, "Cover changed")
    assert named.get_person("ann").chosen_cover_face_id == face.id


def test_similar_faces_come_first_and_can_be_named_together(show, album):
    page = show(album, "photos?photo=ann")
    choose(page, "More for this face", "Find this face")
    page.get_by_role("link", name="Similar faces").click()
    page.get_by_role("checkbox").first.check()
    page.locator(".face-tile").nth(2).click(modifiers=["Shift"])
    enter(page.get_by_label("Name the selection"), "Ann")
    expect_toast(page, "3 faces named Ann")
    places = {"both-1": 0, "both-2": 1, "both-3": 0}
    assert {album.get_photo(each).faces[place].state for each, place in places.items()} == {
        FaceState.FACE_STATE_LABELLED
    }


def test_missed_face_is_drawn_named_and_undone(show, album):
    album.add_photo(NewPhoto(photo_of(ANN, None), photo_id="half"))
    page = show(album, "photos?photo=half")
    draw(page, Box(x=0.7, y=0.2, width=0.2, height=0.4))
    expect(page.locator(".box")).to_have_count(2)
    enter(page.get_by_label("Name this face"), "Cleo")
    expect_toast(page, "1 face named Cleo")
    drawn = album.get_photo("half").faces[1]
    assert drawn.name == "Cleo"
    sides = [drawn.box.x, drawn.box.y, drawn.box.width, drawn.box.height]
    assert sides == pytest.approx([0.7, 0.2, 0.2, 0.4], abs=0.01)

    page.keyboard.press("Control+z")
    expect(page.locator(".box.named")).to_have_count(0)
    page.keyboard.press("Control+z")
    press(page.get_by_role("dialog", name="Undo drawing a face?"), "Undo")
    expect(page.locator(".box")).to_have_count(1)


def test_box_round_a_face_that_is_there_is_not_reported_as_added(show, album):
    page = show(album, "photos?photo=ann")
    draw(page, album.get_photo("ann").faces[0].box)
    expect_toast(page, "That face was already there")
    expect(page.locator(".toast").get_by_role("button", name="Undo")).to_have_count(0)


def test_box_round_a_doubted_face_makes_it_a_face(show, library):
    library.configure(keep_previews=True)
    face = add_doubted_face(library)
    page = show(library, f"photos?photo={face.photo_id}")
    draw(page, face.box)
    expect_toast(page, "Face added")
    expect(page.locator(".box.unnamed")).to_have_count(1)
    assert states_in(library, face.photo_id) == ["UNNAMED"]


def test_box_round_something_dismissed_makes_it_a_face_again(show, album):
    (face,) = album.get_photo("ann").faces
    album.mark_not_a_face(face.id)
    page = show(album, "photos?photo=ann")
    draw(page, face.box)
    expect_toast(page, "Face added")
    expect(page.locator(".box.unnamed")).to_have_count(1)


def test_without_previews_crops_stand_in_and_drawing_takes_the_original(show, library, tmp_path):
    (file := tmp_path / "half.jpg").write_bytes(photo_of(ANN, None))
    photo = library.add_photo(file)
    page = show(library)
    page.locator(".photo-tile .face-thumbnail img").click()
    expect(page.locator(".box img")).to_be_visible()

    def draw_on(original):
        press(page, "Add a missed face")
        with page.expect_file_chooser() as chooser:
            press(page, "Choose file")
        chooser.value.set_files(original)
        expect(page.locator(".drawing")).to_be_focused()
        for key in [*["ArrowRight"] * 25, "Enter"]:
            page.keyboard.press(key)

    (other := tmp_path / "other.jpg").write_bytes(photo_of(BETH, BETH))
    draw_on(other)
    expect_toast(page, "No face was added: that is not the file of this photo.")
    draw_on(file)
    expect_toast(page, "Face added")
    box = library.get_photo(photo.id).faces[1].box
    assert box.x + box.width / 2 == pytest.approx(0.75, abs=0.01)


@pytest.mark.parametrize("kind", ["HEIF", "TIFF"])
def test_original_that_the_browser_cannot_read_is_shown_to_draw_on(
    show, library, tmp_path, kind, device
):
    picture = Image.open(io.BytesIO(photo_of(ANN, None)))
    (file := tmp_path / "original").write_bytes(saved(picture, kind))
    (other := tmp_path / "other").write_bytes(b"not a photo")
    photo = library.add_photo(file)
    page = show(library, f"photos?photo={photo.id}")
    press(page, "Add a missed face")

    def give(original):
        with page.expect_file_chooser() as chooser:
            press(page, "Choose file")
        chooser.value.set_files(original)

    give(other)
    expect(page.locator("dialog")).to_contain_text("that is not the file of this photo")
    give(file)
    expect(page.locator(".canvas > .picture img")).to_have_js_property("naturalWidth", 400)
    drag_round(page, Box(x=0.7, y=0.2, width=0.2, height=0.4))
    expect_toast(page, "Face added")
    assert not library.get_photo(photo.id).has_preview
