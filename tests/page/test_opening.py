"""Links, keys and settings."""

import math
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

import whosin
from tests.page.helpers import box_of, enter, expect_toast, link, new_tab, press
from tests.scenes import ANN, photo_of
from whosin.v1.library_settings_pb2 import UpdateLibraryRequest
from whosin_server.app.assembly import Setup
from whosin_server.app.serving import Listening, serving
from whosin_server.transport.access import keys
from whosin_server.transport.services import Service


def test_first_visit_creates_a_library_and_an_admin_can_switch(visit, models, tmp_path):
    listening = Listening(port=0, http_port=0)
    with (
        serving([Service.LIBRARY], Setup(models), data=tmp_path, listening=listening) as running,
        whosin.connect(running.address, token=running.admin_key) as client,
    ):
        page = visit(running.page_link())
        press(page, "Create my library")
        expect(page.get_by_text("Add your first photos")).to_be_visible()
        assert running.admin_key not in page.url
        assert client.library("local").describe().settings.keep_previews

        client.create_library("club/2024 & co").add_photo(photo_of(ANN))
        page.get_by_role("link", name="Settings").click()
        page.get_by_role("button", name="club/2024 & co").click()
        expect(page.locator(".photo-tile img")).to_have_count(1)

        client.library("local").delete()
        expect(visit(running.page_link()).locator(".library-status")).to_contain_text("club/2024")
    expect(page.get_by_role("alert")).to_contain_text("The server cannot be reached")


def test_key_is_asked_for_and_again_once_revoked(visit, client, http_url, library):
    made = client.access.create_key("page", role="write", library_id=library.id)
    page = visit(f"{http_url}/#")
    enter(page.get_by_label("Link or key"), "wrong é")
    expect(page.get_by_role("alert")).to_be_visible()
    enter(page.get_by_label("Link or key"), f" {link(http_url, made.secret, library.id)} ")
    expect(page.get_by_text("Add your first photos")).to_be_visible()

    client.access.revoke_key(made.key.id)
    expect(page.get_by_text("This library is private")).to_be_visible()
    assert page.evaluate("localStorage.getItem('whosin.key')") is None


def test_a_link_that_expires_while_it_is_open_says_so(show, client, library, monkeypatch):
    token = client.access.create_token(library.id, role="read").secret
    page = show(library, key=token)
    expect(page.get_by_text("No photos yet")).to_be_visible()
    monkeypatch.setattr(keys, "time", SimpleNamespace(time=lambda: math.inf))
    expect(page.get_by_role("alert")).to_contain_text("This link has expired")


def test_reading_token_sees_its_library_and_no_way_to_change_it(show, client, named):
    page = show(
        named, "photos?photo=both-1", key=client.access.create_token(named.id, role="read").secret
    )
    expect(page.get_by_role("heading", name="Who it may be")).to_be_visible()
    expect(page.get_by_role("button", name="Confirm")).to_have_count(0)
    press(page, "Close")
    page.get_by_role("link", name="Settings").click()
    expect(page.get_by_role("switch", name="Keep previews")).to_be_disabled()
    expect(page.get_by_text("Libraries")).to_have_count(0)
    expect(page.get_by_role("button", name="Add photos")).to_have_count(0)


def test_a_lesser_link_opens_in_its_own_tab_only(device, show, client, http_url, admin_key, named):
    own = show(named, "settings")
    token = client.access.create_token(named.id, role="read").secret
    visitor = new_tab(own, link(http_url, token, named.id))
    expect_toast(visitor, "This link is open in this tab only. Other tabs keep their key.")
    expect(new_tab(own, link(http_url, "mistyped", named.id)).get_by_role("alert")).to_be_visible()

    for page in (own, visitor):
        page.reload()
    for page in (own, new_tab(own, http_url)):
        expect(page.get_by_role("button", name="Add photos")).to_be_visible()
    visitor.get_by_role("link", name="Settings").click()
    expect(visitor.get_by_role("button", name="Add photos")).to_have_count(0)
    press(visitor, "Use my usual key")
    expect(visitor.get_by_role("button", name="Add photos")).to_be_visible()

    press(own, "Forget the key")
    expect(visitor.get_by_text("This library is private")).to_be_visible()


def test_a_link_takes_the_place_of_a_key_that_no_longer_works(show, client, http_url, library):
    old = client.access.create_key("old", role="write", library_id=library.id)
    first = show(library, key=old.secret)
    first.goto("about:blank")
    client.access.revoke_key(old.key.id)
    token = client.access.create_token(library.id, role="read").secret
    for url in (link(http_url, token, library.id), http_url):
        expect(new_tab(first, url).get_by_text("No photos yet")).to_be_visible()


def test_a_tagging_token_can_review_and_undo_but_not_add(device, show, client, named):
    page = show(named, key=client.access.create_token(named.id, role="tag").secret)
    expect(page.get_by_role("link", name="Review")).to_be_visible()
    expect(page.get_by_role("button", name="Add photos")).to_have_count(0)
    press(page, "Undo")
    expect_toast(page, "There is nothing to undo.")


@pytest.mark.parametrize("size", [(320, 568), (360, 740), (740, 360), (844, 390), (1024, 520)])
def test_a_small_screen_reaches_every_section_and_undo_and_names_its_library(show, named, size):
    title = "The holidays of a rather large family, 1985 to 2024"
    named.api.UpdateLibrary(UpdateLibraryRequest(library_id=named.id, title=title))
    page = show(named, phone=True)
    page.set_viewport_size({"width": size[0], "height": size[1]})
    bar = page.get_by_role("banner")
    for control in [*bar.get_by_role("link").all(), *bar.get_by_role("button").all()]:
        control.scroll_into_view_if_needed()
        expect(control).to_be_in_viewport(ratio=0.99)
    assert box_of(bar.get_by_role("link", name=title))["width"] > 60
    overflowing = "links => links.filter((link) => link.scrollWidth > link.clientWidth).length"
    assert bar.get_by_role("navigation").get_by_role("link").evaluate_all(overflowing) == 0
    for section in bar.get_by_role("navigation").get_by_role("link").all():
        section.click()
        expect(page.get_by_role("progressbar")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") == size[0], page.url


def test_a_long_menu_stays_on_a_low_screen(show, named):
    page = show(named, "photos?photo=ann", phone=True)
    page.set_viewport_size({"width": 740, "height": 320})
    press(page, "More for this photo")
    expect(page.locator(".menu:popover-open")).to_be_in_viewport(ratio=0.99)


def test_settings_ask_before_they_erase(show, album):
    page = show(album, "settings")
    previews = page.get_by_role("switch", name="Keep previews")
    previews.click()
    press(page, "Cancel")
    expect(previews).to_be_checked()
    assert album.get_photo("ann").has_preview

    previews.click()
    press(page, "Erase")
    expect_toast(page, "Settings saved")
    assert not album.get_photo("ann").has_preview

    for label, seconds in (("After 30 days", 30 * 86400), ("Never", 0)):
        press(page, "Dismiss")
        page.get_by_label("Erase face data").select_option(label=label)
        if seconds:
            press(page, "Erase")
        expect_toast(page, "Settings saved")
        assert album.describe().settings.face_lifetime.seconds == seconds


def test_these_tests_never_act_on_a_view_that_was_left(show, named):
    page = show(named, "people")
    # As on a busy machine, the page hears late that its address has changed.
    page.add_init_script("""addEventListener("hashchange", (event) => {
        if (!event.isTrusted) return;
        event.stopImmediatePropagation();
        setTimeout(() => dispatchEvent(new HashChangeEvent("hashchange", event)), 500);
    })""")
    page.reload()
    expect(page.get_by_role("heading", level=1)).to_have_text("People")
    page.get_by_role("link", name="Settings").click()
    page.get_by_role("heading", level=1).hover()
    assert page.title() == "Settings · Whosin"
