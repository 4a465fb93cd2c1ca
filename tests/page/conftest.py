import io
import os

import pytest
from playwright.sync_api import expect, sync_playwright

from benchmarks.page import CHROMIUM_FLAGS
from tests.page.helpers import TIMEOUT_MS, link, wait_for_redraws
from tests.scenes import ANN, BETH, photo_of
from tests.servers import find_program
from whosin import NewPhoto
from whosin.v1.library_settings_pb2 import LibrarySettings

expect.set_options(timeout=TIMEOUT_MS)

PHONE = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}
SLOW_NETWORK = {
    "offline": False,
    "latency": 150,
    "downloadThroughput": 200_000,
    "uploadThroughput": 100_000,
}
"""A poor 4G link, in milliseconds and bytes a second."""


# Not for the session: Playwright's event loop would stay running under other folders' tests.
@pytest.fixture(scope="module")
def browser():
    chromium = find_program("chromium")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS)


@pytest.fixture(params=["desktop", "phone"])
def device(request):
    """Run a test on a desktop, and again on a phone with a slow network."""
    return request.param


@pytest.fixture
def visit(browser, request):
    """Open a link. Afterwards, fail on any script error, CSP violation or call to another host."""
    contexts, faults = [], []

    slow_phone = "device" in request.fixturenames and request.getfixturevalue("device") == "phone"

    def open_link(url, *, phone=False):
        origin = url.split("/#")[0]
        context = browser.new_context(locale="en-GB", **(PHONE if phone or slow_phone else {}))
        context.set_default_timeout(TIMEOUT_MS)
        contexts.append(context)

        def check_request(request):
            if not request.url.removeprefix("blob:").startswith(f"{origin}/"):
                faults.append(f"asked for {request.url}")

        def check_message(message):
            if message.type == "error" and not message.text.startswith("Failed to load resource"):
                faults.append(message.text)

        context.on("request", check_request)
        context.on("console", check_message)
        context.on("weberror", lambda raised: faults.append(raised.error.stack))
        page = context.new_page()
        wait_for_redraws(page)
        page.goto(url)
        if slow_phone:
            # After the page's own files, which a phone has in its cache.
            devtools = context.new_cdp_session(page)
            devtools.send("Network.enable")
            devtools.send("Network.emulateNetworkConditions", SLOW_NETWORK)
        return page

    yield open_link
    for context in contexts:
        # Chromium can wait for ever on a page that is still open in a context that it closes.
        for page in context.pages:
            page.close()
        context.close()
    assert faults == []


@pytest.fixture
def show(visit, http_url, admin_key):
    """Open a library's page at a route, by default with the admin key."""

    def open_library(library, route="photos", *, key=admin_key, phone=False):
        page = visit(link(http_url, key, library.id), phone=phone)
        page.get_by_role("navigation", name="Sections").wait_for()
        page.evaluate("route => { location.hash = route; }", f"#/{route}")
        return page

    return open_library


@pytest.fixture(scope="session")
def archive(client):
    """The album, analysed once for all the tests."""
    library = client.create_library(
        os.urandom(8).hex(), settings=LibrarySettings(keep_previews=True)
    )
    scenes = {
        "both-1": ((ANN, BETH), "2024-05-04T12:00:00"),
        "both-2": ((BETH, ANN), "2024-05-04T12:05:00"),
        "both-3": ((ANN, BETH), "2024-05-04T12:10:00"),
        "ann": ((ANN,), "2024-07-20T09:00:00"),
        "beth": ((BETH,), "2024-07-20T09:30:00"),
    }
    for shot, (name, (heads, taken_at)) in enumerate(scenes.items()):
        position = (48.85, 2.35) if len(heads) == 2 else (-33.86, 151.21)
        image = photo_of(*heads, shot=shot, taken_at=taken_at)
        library.add_photo(NewPhoto(image, photo_id=name, title=f"{name}.jpg", position=position))
    library.export(file := io.BytesIO())
    library.delete()
    return file.getvalue()


@pytest.fixture
def album(client, archive):
    """Five photos and no names: two people together three times in May, and each alone in July."""
    library = client.import_library(os.urandom(8).hex(), io.BytesIO(archive))
    library.settle()
    yield library
    library.delete()


@pytest.fixture
def named(album):
    """The album, with "ann" and "beth" each labelled where they are alone."""
    for person_id in ("ann", "beth"):
        album.create_person(person_id.title(), person_id=person_id)
        album.label(album.get_photo(person_id).faces[0].id, person_id)
    album.settle()
    return album
