"""Creating, switching, renaming and deleting libraries, and the dialogs that do it."""

import pytest
from playwright.sync_api import expect

import whosin
from tests.page.helpers import drop, enter, expect_toast, new_tab, press
from tests.scenes import ANN, photo_of
from whosin_server.app.assembly import Setup
from whosin_server.app.serving import Listening, serving
from whosin_server.transport.services import Service


@pytest.fixture
def own_server(models, tmp_path):
    """One of its own, since these tests look at the list of libraries."""
    listening = Listening(port=0, http_port=0)
    data = tmp_path / "data"
    with serving([Service.LIBRARY], Setup(models), data=data, listening=listening) as running:
        yield running


@pytest.fixture
def admin(own_server):
    with whosin.connect(own_server.address, token=own_server.admin_key) as client:
        client.create_library("local")
        client.create_library("club")
        yield client


@pytest.fixture
def settings(device, visit, own_server, admin):
    page = visit(own_server.page_link())
    page.get_by_role("link", name="Settings").click()
    return page


def expect_open(page, name):
    expect(page.get_by_title("The open library")).to_have_text(name)


def titles(admin):
    return {library.id: library.title for library in admin.list_libraries()}


def test_a_tab_keeps_its_library_whatever_another_chooses(settings, admin, tmp_path):
    address = settings.url.split("#")[0]
    other = new_tab(settings, address)
    expect_open(other, "local")
    settings.get_by_role("button", name="club").click()
    expect_open(settings, "club")
    expect_open(new_tab(settings, address), "club")

    other.reload()
    expect_open(other, "local")
    (file := tmp_path / "a.jpg").write_bytes(photo_of(ANN))
    drop(other, file)
    expect(other.get_by_text("1 photo added")).to_be_visible()
    assert {each.id: each.photo_count for each in admin.list_libraries()} == {"club": 0, "local": 1}


def test_a_name_in_use_is_refused_in_the_dialog_which_keeps_what_was_typed(settings, admin):
    press(settings, "New library")
    dialog = settings.get_by_role("dialog")
    expect(name := dialog.get_by_label("Name")).to_be_focused()
    enter(name, " Club ")
    expect(dialog.get_by_role("alert")).to_contain_text("Another library has that name")
    expect(name).to_have_value(" Club ")

    enter(name, "Choir")
    expect_open(settings, "Choir")
    assert titles(admin) == {"Choir": "Choir", "club": "", "local": ""}


def test_a_renamed_library_keeps_its_id_and_frees_its_name(settings, admin):
    press(settings, "Rename")
    dialog = settings.get_by_role("dialog")
    enter(dialog.get_by_label("Name"), "club")
    expect(dialog.get_by_role("alert")).to_contain_text("Another library has that name")
    enter(dialog.get_by_label("Name"), "<b>Family</b>")
    expect_toast(settings, "Library renamed")
    expect_open(settings, "<b>Family</b>")

    press(settings, "New library")
    enter(dialog.get_by_label("Name"), "local")
    expect_open(settings, "local")
    assert titles(admin)["local"] == "<b>Family</b>"
    assert len(titles(admin)) == 3


def test_a_library_is_deleted_only_once_its_name_is_typed(settings, admin):
    admin.library("local").add_photo(photo_of(ANN))
    other = new_tab(settings, settings.url)
    expect(settings.get_by_role("button", name="local 1 photo")).to_be_visible()
    press(settings, "Delete library")
    dialog = settings.get_by_role("dialog")
    expect(dialog).to_contain_text("This erases 1 photo and 0 people")
    settings.keyboard.press("Enter")
    press(dialog, "Delete library")
    enter(dialog.get_by_role("textbox"), "club")
    expect(dialog.get_by_role("alert")).to_contain_text("nothing was deleted")
    assert set(titles(admin)) == {"club", "local"}

    enter(dialog.get_by_role("textbox"), "local")
    for page in (settings, other):
        expect(page.get_by_text("The library that was open is no longer there")).to_be_visible()
    assert set(titles(admin)) == {"club"}


def test_a_dialog_shows_a_lost_connection_and_closes_on_back(settings, admin):
    press(settings, "Rename")
    dialog = settings.get_by_role("dialog")
    settings.route("**/UpdateLibrary", lambda route: route.abort())
    enter(dialog.get_by_label("Name"), "Family")
    expect(dialog.get_by_role("alert")).to_have_text("The server cannot be reached.")
    expect(dialog.get_by_label("Name")).to_have_value("Family")

    settings.go_back()
    expect(dialog).to_have_count(0)
    assert titles(admin)["local"] == ""


def test_a_new_library_has_none_of_the_uploads_of_a_deleted_namesake(settings, admin, tmp_path):
    (file := tmp_path / "empty.jpg").touch()
    drop(settings, file)
    expect(settings.get_by_text("1 failed")).to_be_visible()
    admin.library("local").delete()
    expect(settings.get_by_text("The library that was open is no longer there")).to_be_visible()
    press(settings, "New library")
    enter(settings.get_by_label("Name"), "local")
    expect_open(settings, "local")
    expect(settings.get_by_role("region", name="Uploads")).to_be_hidden()
