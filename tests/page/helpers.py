"""What many of the page's tests need."""

from urllib.parse import urlencode

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFilter
from playwright.sync_api import expect

from tests.scenes import ANN, photo_of
from tests.servers import eventually
from whosin import FaceState

TIMEOUT_MS = 30_000
"""Only keeps a failure from hanging."""


def _blurred(head):
    mask = Image.new("L", head.size)
    ImageDraw.Draw(mask).ellipse((58, 38, 142, 138), fill=255)
    blur = ImageFilter.GaussianBlur(4)
    return Image.composite(head.filter(blur), head, mask.filter(blur))


BLURRED_ANN = _blurred(ANN)
"""A face that says little, so that the faces around it matter."""


def link(http_url, key, library_id):
    return f"{http_url}/#{urlencode({'key': key, 'library': library_id})}"


def new_tab(page, url):
    """Open an address in the same browser as `page`."""
    tab = page.context.new_page()
    wait_for_redraws(tab)
    tab.goto(url)
    return tab


def wait_for_redraws(page):
    """Hold every action and expectation on a locator while the view lags behind the address.

    A browser tells the page of a new address in a later task, which a test can outrun.
    """
    page.add_init_script("""navigation.addEventListener("navigate", ({ hashChange }) => {
        if (!hashChange) return;
        const { dataset } = document.documentElement;
        dataset.stale = "";
        addEventListener("hashchange", () => delete dataset.stale, { once: true });
    })""")
    page.add_locator_handler(page.locator("html[data-stale]"), lambda: None)


def press(scope, name):
    scope.get_by_role("button", name=name, exact=True).click()


def choose(scope, menu, item):
    press(scope, menu)
    scope.locator(".menu:popover-open").get_by_text(item, exact=True).click()


def give(page, button, image):
    with page.expect_file_chooser() as chooser:
        press(page, button)
    chooser.value.set_files({"name": "me.jpg", "mimeType": "image/jpeg", "buffer": image})


def enter(field, text):
    field.fill(text)
    field.press("Enter")


def answer(page, key):
    """Press an answer's key, once the question on show takes answers."""
    expect(page.locator(".review:not([aria-busy=true]) .actions button").first).to_be_enabled()
    page.keyboard.press(key)


def box_of(locator):
    """Measure an element, again if a redraw has just replaced it."""
    return eventually(locator.bounding_box)


def card_of(page, size):
    return page.get_by_role("article", name=f"Group of {size}", exact=True)


def stop_following_changes(page):
    """Leave the page as a tab in the background is: unaware of what others do."""
    page.evaluate("Object.defineProperty(document, 'hidden', { value: true })")


def rewrite(page, method, change):
    """Pass each of the server's answers to an RPC through `change`, which alters it in place."""

    def handle(route):
        message = route.fetch().json()
        change(message)
        route.fulfill(json=message)

    page.route(f"**/{method}", handle)


def states_in(library, photo_id):
    faces = library.get_photo(photo_id).faces
    return [FaceState.Name(face.state).removeprefix("FACE_STATE_") for face in faces]


def expect_toast(page, text):
    expect(page.locator(".toast > span")).to_have_text(text)


def labelled_counts(library):
    return sorted((person.name, person.labelled_count) for person in library.list_people())


def group_sizes(library):
    return sorted(group.size for group in library.list_groups())


def drop(page, *paths):
    """Drop real files and folders, as the desktop would."""
    devtools = page.context.new_cdp_session(page)
    data = {"items": [], "files": [str(path) for path in paths], "dragOperationsMask": 1}
    point = {"x": page.viewport_size["width"] / 2, "y": 300}
    for kind in ("dragEnter", "dragOver", "drop"):
        devtools.send("Input.dispatchDragEvent", {"type": kind, **point, "data": data})


def add_doubted_face(library):
    """Blur a face until the detector still finds it, but takes it for something else."""
    for radius in np.arange(8, 10, 0.1):
        photo = library.add_photo(photo_of(ANN.filter(ImageFilter.GaussianBlur(float(radius)))))
        if photo.faces and photo.faces[0].state == FaceState.FACE_STATE_DOUBTFUL:
            return photo.faces[0]
        library.delete_photo(photo.id)
    pytest.fail("no blur left the detector in doubt")
