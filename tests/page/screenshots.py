"""Make the pictures of the page in docs, from the two public-domain portraits of tests/scenes.py.

python -m tests.page.screenshots
"""

import io
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from PIL import Image
from playwright.sync_api import sync_playwright

import whosin
from benchmarks.page import CHROMIUM_FLAGS, PICTURES_SHOWN
from tests.page.helpers import BLURRED_ANN
from tests.scenes import ANN, BETH, photo_of
from whosin.v1.library_settings_pb2 import LibrarySettings
from whosin_server.app.assembly import Setup
from whosin_server.app.serving import Listening, serving
from whosin_server.transport.services import Service

IMAGES = Path("docs/images")
PHONE = {"width": 380, "height": 760}
GAP = 24
LEVEL_SHOT = 227
"""One that hardly tilts its heads."""


def fill(library):
    """Return the id of a photo in which one face is blurred, so that its context matters."""
    casts = [
        (ANN,),
        (BETH,),
        (ANN, BETH),
        (BETH, ANN),
        (ANN,),
        (ANN, BETH),
        (BETH,),
        (BLURRED_ANN, BETH),
    ]
    photos = []
    for shot, heads in enumerate(casts):
        image = photo_of(
            *heads,
            shot=LEVEL_SHOT if BLURRED_ANN in heads else shot,
            taken_at=f"2024-05-04T12:0{shot}:00",
        )
        photos.append(library.add_photo(whosin.NewPhoto(image, title=f"IMG_041{shot}.jpg")))
    for name, photo in zip(("Eileen", "Grace"), photos, strict=False):
        library.label(photo.faces[0].id, library.create_person(name).id)
    library.settle()
    return f"photo={photos[-1].id}&face={photos[-1].faces[0].id}"


def capture(page, route, shown):
    page.evaluate("route => { location.hash = route; }", f"#/{route}")
    page.locator(shown).first.wait_for()
    page.wait_for_function(PICTURES_SHOWN)
    return Image.open(io.BytesIO(page.screenshot(animations="disabled"))).convert("RGB")


def open_page(browser, link, **options):
    page = browser.new_page(locale="en-GB", **options)
    page.goto(link)
    page.locator(".photo-tile").first.wait_for()
    return page


def main():
    setup, listening = Setup(Path(".cache/models")), Listening(port=0, http_port=0)
    with (
        TemporaryDirectory() as data,
        serving([Service.LIBRARY], setup, data=Path(data), listening=listening) as running,
        whosin.connect(running.address, token=running.admin_key) as client,
        sync_playwright() as playwright,
    ):
        query = fill(client.create_library("local", settings=LibrarySettings(keep_previews=True)))
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=CHROMIUM_FLAGS
        )
        desktop = open_page(browser, running.page_link(), viewport={"width": 1280, "height": 800})
        capture(desktop, f"photos?{query}", ".why").save(IMAGES / "page.png", optimize=True)

        phone = open_page(
            browser, running.page_link(), viewport=PHONE, is_mobile=True, has_touch=True
        )
        shots = [capture(phone, "photos", ".photo-tile"), capture(phone, "groups", ".group-card")]
        phone.emulate_media(color_scheme="dark")
        shots.append(capture(phone, "review", ".question"))
    step = PHONE["width"] + GAP
    sheet = Image.new("RGB", (len(shots) * step + GAP, PHONE["height"] + 2 * GAP), "#d9d6d0")
    for place, shot in enumerate(shots):
        sheet.paste(shot, (GAP + place * step, GAP))
    sheet.save(IMAGES / "page-phone.png", optimize=True)


if __name__ == "__main__":
    main()
