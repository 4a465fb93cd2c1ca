"""Searching by a selfie or a face, as a member or as a guest."""

from urllib.parse import parse_qs, urlsplit

import pytest
from playwright.sync_api import expect

from tests.page.helpers import choose, enter, expect_toast, give, link, press
from tests.scenes import ANN, BETH, photo_of

pytestmark = pytest.mark.usefixtures("device")

OF_ANN = {"ann", "both-1", "both-2", "both-3"}
SELFIE = photo_of(ANN, shot=50)


def expect_photos(page, ids):
    tiles = page.locator("[data-photo]")
    expect(tiles).to_have_count(len(ids))
    assert {tile.get_attribute("data-photo") for tile in tiles.all()} == ids


def open_as_guest(visit, url):
    page = visit(url)
    expect(page.get_by_role("button", name="Choose a selfie")).to_be_disabled()
    page.get_by_label("The selfie is of me").check()
    return page


@pytest.fixture
def guest_link(client, http_url):
    return lambda library: link(
        http_url, client.access.create_token(library.id, role="guest").secret, library.id
    )


def test_selfie_finds_photos_that_open_at_the_match_and_faces_to_name(show, album):
    page, searches = show(album, "search"), []
    page.on("request", lambda request: "SearchFaces" in request.url and searches.append(request))
    give(page, "Choose a picture", photo_of(ANN, BETH))
    expect(page.get_by_text("This picture shows several people")).to_be_visible()
    give(page, "Choose a picture", SELFIE)
    expect_photos(page, OF_ANN)

    page.locator("[data-photo=both-2]").click()
    enter(page.get_by_label("Name this face"), "Ann")
    expect_toast(page, "1 face named Ann")
    assert album.get_photo("both-2").faces[1].name == "Ann"
    choose(page, "More for this photo", "Hide")
    expect_photos(page, OF_ANN - {"both-2"})
    press(page, "Close")
    page.get_by_role("link", name="Faces", exact=True).click()
    expect(page.locator(".face-tile", has_text="Ann?")).to_have_count(3)
    assert len(searches) == 2


def test_face_of_the_open_photo_is_found_elsewhere(show, album):
    page = show(album, f"photos?photo=both-1&face={album.get_photo('both-1').faces[0].id}")
    choose(page, "More for this face", "Find this face")
    expect(page.get_by_role("heading", name="This face")).to_be_visible()
    expect_photos(page, OF_ANN)


def test_admin_makes_a_link_with_which_a_guest_fetches_only_their_matches(show, visit, album):
    for photo_id in ("ann", "both-1", "beth"):
        album.update_photo(photo_id, albums=["Party"])
    admin = show(album, "settings")
    expect(admin.get_by_role("button", name="Make a link")).to_have_count(0)
    admin.get_by_role("switch", name="Let guests search").check()
    press(admin, "Make a link")
    admin.get_by_label("What the guest may search").select_option("Party")
    press(admin, "Make the link")
    url = admin.get_by_role("dialog", name="Guest link").get_by_role("textbox").input_value()
    admin.context.grant_permissions(["clipboard-read", "clipboard-write"])
    press(admin, "Copy")
    expect_toast(admin, "Link copied")
    assert admin.evaluate("navigator.clipboard.readText()") == url

    page, asked = open_as_guest(visit, url), []
    page.on("request", lambda request: asked.append(urlsplit(request.url)))
    give(page, "Choose a selfie", SELFIE)
    expect(page.locator(".match img")).to_have_count(2)
    expect(page.get_by_role("navigation")).to_have_count(0)
    press(page, "Photo 1")
    with page.expect_download() as download:
        page.get_by_role("link", name="Save").click()
    assert download.value.path().read_bytes() in map(album.get_preview, ("ann", "both-1"))
    calls = [each for each in asked if each.scheme != "blob"]
    assert {each.path.split("/")[-1] for each in calls} == {"SearchFaces", "picture"}
    pictures = {parse_qs(each.query)["photo_id"][0] for each in calls if each.query}
    assert pictures == {"ann", "both-1"}


def test_guest_is_told_why_nothing_is_shown_and_gets_crops_without_previews(
    visit, library, guest_link
):
    library.add_photo(photo_of(ANN))
    library.settle()
    page = open_as_guest(visit, guest_link(library))
    give(page, "Choose a selfie", SELFIE)
    expect(page.get_by_text("Guests cannot search these photos just now")).to_be_visible()
    library.configure(guest_search=True)
    give(page, "Choose a selfie", photo_of())
    expect(page.get_by_text("No face was found in this picture")).to_be_visible()
    give(page, "Choose a selfie", photo_of(BETH))
    expect(page.get_by_text("No photos of you were found")).to_be_visible()
    give(page, "Another selfie", SELFIE)
    expect(page.locator(".match img")).to_have_js_property("naturalWidth", 160)
