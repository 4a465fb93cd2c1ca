"""Links, keys, libraries and adding photos."""

from playwright.sync_api import expect

import whosin
from tests.page.helpers import choose, drop, enter, expect_toast, link, press
from tests.scenes import ANN, BETH, photo_of
from whosin_server.app.assembly import Setup
from whosin_server.app.serving import Listening, serving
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


def test_upload_token_can_add_photos(visit, client, http_url, library, tmp_path):
    (photo := tmp_path / "a.jpg").write_bytes(photo_of(ANN))
    token = client.access.create_token(library.id, role="upload").secret
    page = visit(link(http_url, token, ""))
    with page.expect_file_chooser() as chooser:
        press(page, "Choose photos")
    chooser.value.set_files(photo)
    expect(page.get_by_text("1 photo added")).to_be_visible()
    assert [photo.title for photo in library.list_photos()] == ["a.jpg"]


def test_dropped_folder_is_added_and_failures_are_named(show, library, tmp_path):
    (day := tmp_path / "trip" / "day 1").mkdir(parents=True)
    (day / "two & co.JPG").write_bytes(photo_of(ANN, BETH))
    (day / "cut.jpg").write_bytes(photo_of(ANN)[:2000])
    (day / "copy.jpg").write_bytes(photo_of(ANN, BETH))
    (day / "clip.avi").write_bytes(b"video")
    (day / "._two.jpg").write_bytes(b"resource fork")
    (loose := tmp_path / "no extension").write_bytes(photo_of(BETH))
    page = show(library)
    drop(page, tmp_path / "trip", loose)

    panel = page.get_by_role("region", name="Uploads")
    expect(panel.get_by_role("status")).to_have_text("3 photos added1 failed")
    expect(panel.get_by_role("listitem")).to_contain_text(["trip/day 1/cut.jpg"])
    expect(panel).to_contain_text("1 other file skipped")
    expect(page.locator(".photo-tile")).to_have_count(2)
    titles = {photo.title for photo in library.list_photos()}
    assert titles - {"no extension"} < {"trip/day 1/two & co.JPG", "trip/day 1/copy.jpg"}


def test_deleted_photo_can_be_dropped_again(show, library, tmp_path):
    (file := tmp_path / "a.jpg").write_bytes(photo_of(ANN))
    library.add_photo(file)
    page = show(library)
    page.get_by_role("link", name="a.jpg").click()
    choose(page, "More for this photo", "Delete photo")
    press(page, "Delete")
    expect(page.get_by_text("Add your first photos")).to_be_visible()
    assert library.describe().photo_count == 0

    drop(page, file)
    expect(page.get_by_role("link", name="a.jpg")).to_be_visible()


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
