"""axe finds nothing serious in any view, in the light and in the dark."""

import pytest

from tests.page.helpers import drop, enter, give, link, press
from tests.rpc.processes import ROOT, missing
from tests.scenes import ANN, photo_of

AXE = ROOT / "clients/web/node_modules/axe-core/axe.min.js"
SERIOUS = ("serious", "critical")
VIEWS = {
    "photos": ".photo-tile",
    "events": ".cover-card",
    "places": ".cover-card",
    "albums": ".cover-card",
    "hidden": ".photo-tile",
    "search": "text=Choose a picture",
    "photos?photo=both-1": ".why",
    "review": ".question",
    "groups": "article",
    "people": ".person-card",
    "person/ann": ".photo-tile",
    "person/ann?show=suggestions": ".face-tile",
    "settings": "main input",
}
"""Each route, and what shows that it has been drawn."""


@pytest.fixture(scope="module")
def axe():
    return AXE.read_text() if AXE.exists() else missing("npm ci --prefix clients/web")


def serious_faults(page, axe):
    if not page.evaluate("'axe' in window"):
        page.evaluate(axe)
    faults = set()
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme, reduced_motion="reduce")
        faults |= {
            f"{scheme}, {violation['id']}: {node['target']} {node['failureSummary']}"
            for violation in page.evaluate("axe.run({ preload: false })")["violations"]
            if violation["impact"] in SERIOUS
            for node in violation["nodes"]
        }
    return sorted(faults)


def test_every_view(show, named, device, axe):
    named.update_photo("ann", albums=["Summer"], caption="At the lake")
    named.update_photo("both-3", visibility="hidden")
    page, faults = show(named), {}
    for route, drawn in VIEWS.items():
        page.evaluate("route => { location.hash = route; }", f"#/{route}")
        page.locator(drawn).first.wait_for()
        faults[route] = serious_faults(page, axe)
    assert faults == {route: [] for route in VIEWS}


def test_the_uploads_and_a_dialog_with_an_error(show, library, device, axe, tmp_path):
    for name in ("empty.jpg", "notes.txt"):
        (tmp_path / name).touch()
    drop(page := show(library, "settings"), tmp_path)
    page.get_by_text("The file is empty.").wait_for()
    assert serious_faults(page, axe) == []
    press(page, "Close uploads")
    press(page, "Delete library")
    enter(page.get_by_role("dialog").get_by_role("textbox"), "another")
    page.get_by_text("nothing was deleted").wait_for()
    assert serious_faults(page, axe) == []


def test_a_photos_details(show, named, device, axe):
    named.update_photo("ann", albums=["Summer"], caption="At the lake", comments=["Lovely"])
    press(page := show(named, "photos?photo=ann"), "Details")
    page.get_by_text("Lovely").wait_for()
    assert serious_faults(page, axe) == []


def test_a_guests_page(visit, client, http_url, album, device, axe):
    album.configure(guest_search=True)
    page = visit(
        link(http_url, client.access.create_token(album.id, role="guest").secret, album.id)
    )
    page.get_by_label("The selfie is of me").check()
    assert serious_faults(page, axe) == []
    give(page, "Choose a selfie", photo_of(ANN, shot=50))
    page.locator(".match img").first.wait_for()
    assert serious_faults(page, axe) == []


def test_the_checker_finds_a_nameless_button(show, album, axe):
    page = show(album)
    page.evaluate("document.body.append(document.createElement('button'))")
    assert any("button-name" in fault for fault in serious_faults(page, axe))
