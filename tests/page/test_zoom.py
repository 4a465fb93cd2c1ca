"""Zooming and panning in the open photo."""

import pytest
from playwright.sync_api import expect

from tests.page.gestures import drag, drag_round, on_screen, zoom
from tests.page.helpers import box_of, enter, expect_toast, press
from whosin import Box

pytestmark = pytest.mark.usefixtures("device")


def width_of(page):
    return box_of(page.locator(".canvas"))["width"]


def wait_for_width(page, width):
    is_so_wide = (
        "width => Math.abs(document.querySelector('.canvas').offsetWidth / width - 1) < .02"
    )
    page.wait_for_function(is_so_wide, arg=width)


def test_zoom_keeps_its_point_and_boxes_follow_and_a_drag_pans(show, named):
    left, right = named.get_photo("both-1").faces
    page = show(named, f"photos?photo=both-1&face={right.id}")
    middle = left.box.x + left.box.width / 2, left.box.y + left.box.height / 2
    whole, point = width_of(page), on_screen(page, *middle)
    zoom(page, point, 3)
    wait_for_width(page, 3 * whole)
    assert on_screen(page, *middle) == pytest.approx(point, abs=12)

    x, y = on_screen(page, *middle)
    drag(page, (x, y), (x + 40, y + 20))
    page.wait_for_function("() => new Promise(requestAnimationFrame)")
    assert on_screen(page, *middle) == pytest.approx((x + 40, y + 20), abs=1)
    box = box_of(page.locator(".box").first)
    assert box["x"] + box["width"] / 2 == pytest.approx(x + 40, abs=1)
    expect(page.locator(".face-summary h3")).to_have_text("Beth?")

    page.mouse.click(x + 40, y + 20)
    expect(page.locator(".face-summary h3")).to_have_text("Ann?")
    expect(page.locator(".box bdi", has_text="Ann?")).to_be_in_viewport(ratio=0.99)
    page.locator(".strip").get_by_role("button", name="Beth?").click()
    expect(page.locator(".box").last).to_be_in_viewport(ratio=0.5)
    press(page, "Show the whole photo")
    wait_for_width(page, whole)


def test_keys_zoom_and_pan_and_step_again_once_the_zoom_is_reset(show, named):
    page = show(named, "photos?photo=both-3")
    whole = width_of(page)
    page.keyboard.press("+")
    wait_for_width(page, 1.6 * whole)
    x, y = on_screen(page, 0.5, 0.5)
    page.keyboard.press("ArrowRight")
    assert on_screen(page, 0.5, 0.5) == pytest.approx((x - 80, y), abs=1)
    page.keyboard.press("0")
    wait_for_width(page, whole)
    expect(page.get_by_role("button", name="Next photo")).to_be_enabled()
    page.keyboard.press("ArrowRight")
    expect(page.locator(".viewer h2")).to_have_text("both-2.jpg")


def test_face_of_five_pixels_is_drawn_after_zooming(show, album):
    page = show(album, "photos?photo=both-1")
    press(page, "Add a missed face")
    whole = width_of(page)
    box = Box(x=0.49, y=0.6, width=5 / whole, height=5 / whole * 400 / 280)
    for scale in (3, 9):
        zoom(page, on_screen(page, box.x, box.y), 3)
        wait_for_width(page, scale * whole)
    drag_round(page, box)
    expect(page.get_by_label("Name this face")).to_be_focused()
    enter(page.get_by_label("Name this face"), "Cleo")
    expect_toast(page, "1 face named Cleo")
    (drawn,) = (face.box for face in album.get_photo("both-1").faces if face.name == "Cleo")
    sides = [drawn.x, drawn.y, drawn.width, drawn.height]
    assert sides == pytest.approx([box.x, box.y, box.width, box.height], abs=0.001)


def test_only_a_finger_swipes_to_the_next_photo(show, album, device):
    page = show(album, "photos?photo=both-3")
    expect(page.get_by_role("button", name="Next photo")).to_be_enabled()
    drag(page, on_screen(page, 0.8, 0.8), on_screen(page, 0.2, 0.8))
    title = "both-2.jpg" if device == "phone" else "both-3.jpg"
    expect(page.locator(".viewer h2")).to_have_text(title)
