"""All of the open photo's text and controls fit on the screen."""

import pytest
from playwright.sync_api import expect

from tests.page.gestures import draw
from tests.scenes import ANN, BETH, photo_of
from tests.servers import eventually
from whosin import Box, NewPhoto

pytestmark = pytest.mark.usefixtures("device")

IS_WHOLE = """element => {
    const { left, right, top, bottom } = element.getBoundingClientRect();
    const corners = [left + 4, right - 4].flatMap((x) => [[x, top + 4], [x, bottom - 4]]);
    const isShown = ([x, y]) => element.contains(document.elementFromPoint(x, y));
    return corners.every(isShown) && element.scrollWidth <= element.clientWidth;
}"""


def expect_whole(locator):
    expect(locator).to_be_in_viewport(ratio=0.99)
    eventually(lambda: locator.evaluate(IS_WHOLE))  # a redraw may replace it meanwhile


def test_time_and_names_at_the_edges_are_whole(show, library):
    library.configure(keep_previews=True)
    image = photo_of(ANN, *[None] * 4, BETH, taken_at="2024-09-28T22:48:00")
    photo = library.add_photo(NewPhoto(image, title="A long title for a wide photo.jpg"))
    names = ["Annabelle Fitzgerald-Smythe", "Elizabeth Montgomery-Jones"]
    for face, name in zip(photo.faces, names, strict=True):
        library.label(face.id, new_person_name=name)
    page = show(library, f"photos?photo={photo.id}")
    for name in names:
        page.locator(".strip").get_by_role("button", name=name).click()
        expect_whole(page.locator(".box bdi", has_text=name))
    expect_whole(page.locator(".viewer .titles p", has_text="22:48"))


def test_name_field_is_ready_after_drawing(show, named):
    named.add_photo(NewPhoto(photo_of(ANN, BETH, None), photo_id="wide"))
    page = show(named, "photos?photo=wide")
    page.locator(".why > *").last.scroll_into_view_if_needed()
    draw(page, Box(x=0.75, y=0.2, width=0.15, height=0.4))
    expect(page.locator(".strip button")).to_have_count(3)
    field = page.get_by_label("Name this face")
    expect_whole(field)
    expect(field).to_be_focused()


def test_chosen_face_of_a_crowd_stays_in_sight(show, library):
    photo = library.add_photo(photo_of(*[ANN, BETH] * 5))
    page = show(library, f"photos?photo={photo.id}&face={photo.faces[-1].id}")
    faces = page.locator(".strip button")
    expect(faces.last).to_be_in_viewport(ratio=0.99)
    faces.nth(-2).click()
    expect(faces.nth(-2)).to_have_attribute("aria-pressed", "true")
    expect(faces.last).to_be_in_viewport(ratio=0.99)
