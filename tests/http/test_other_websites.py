import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import urlsplit

import pytest
from playwright.sync_api import sync_playwright

import whosin
from tests.http.calls import fetch, post
from tests.rpc.processes import tool
from tests.scenes import ANN, photo_of
from whosin_server.app.assembly import Setup
from whosin_server.app.serving import Listening, serving
from whosin_server.transport.services import Service

TRY_EVERYTHING = """async ({url, key, libraryId, faceId}) => {
  const path = `${url}/whosin.v1.LibraryService/DeleteLibrary`;
  const body = JSON.stringify({libraryId});
  const picture = `${url}/v1/picture?library_id=${libraryId}&face_id=${faceId}`;
  const outcome = (promise) => promise.then(() => "worked", () => "failed");
  const headers = {"content-type": "application/json", authorization: `Bearer ${key}`};
  await outcome(fetch(path, {method: "POST", body, mode: "no-cors", credentials: "include"}));
  const frame = Object.assign(document.createElement("iframe"), {src: url});
  await new Promise((loaded) => { frame.onload = loaded; document.body.append(frame); });
  return {
    call: await outcome(fetch(path, {method: "POST", body, headers})),
    picture: await outcome(Object.assign(new Image(), {src: picture}).decode()),
    file: await outcome(fetch(url, {mode: "no-cors"})),
  };
}"""
DESCRIBE_CALLER = """async ({url, key}) => {
  const reply = await fetch(`${url}/whosin.v1.AccessService/DescribeCaller`, {
    method: "POST",
    body: "{}",
    headers: {"content-type": "application/json", authorization: `Bearer ${key}`},
  });
  return [reply.status, reply.headers.get("whosin-reason")];
}"""


@pytest.fixture(scope="module")
def website(tmp_path_factory):
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path_factory.mktemp("website"))
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=tool("chromium")).new_context()


@pytest.fixture(scope="module")
def welcoming(models, tmp_path_factory, website):
    """A server that has been told of a name and of two websites."""
    origins = [website, "HTTPS://App.invalid:443/"]
    listening = Listening(port=0, http_port=0, names=["Photos.invalid"], origins=origins)
    data = tmp_path_factory.mktemp("welcoming")
    with serving([Service.LIBRARY], Setup(models), data=data, listening=listening) as running:
        yield running


def test_another_website_in_the_same_browser_can_do_nothing(browser, website, running, library):
    face = library.add_photo(photo_of(ANN)).faces[0]
    browser.new_page().goto(running.page_link(library.id))
    other = browser.new_page()
    other.goto(website)
    known = {"url": running.http_url, "key": running.admin_key}
    outcomes = other.evaluate(TRY_EVERYTHING, {**known, "libraryId": library.id, "faceId": face.id})
    assert outcomes == dict.fromkeys(["call", "picture", "file"], "failed")
    assert not other.frames[1].url.startswith(running.http_url)
    assert library.describe().photo_count == 1
    assert browser.cookies() == []


def test_a_website_that_is_allowed_may_call_with_a_key(browser, website, welcoming):
    page = browser.new_page()
    page.goto(website)
    call = partial(page.evaluate, DESCRIBE_CALLER)
    assert call({"url": welcoming.http_url, "key": welcoming.admin_key}) == [200, None]
    assert call({"url": welcoming.http_url, "key": "wrong"}) == [401, "TOKEN_INVALID"]


@pytest.mark.parametrize(
    ("origin", "status"),
    [("https://app.invalid", 200), ("http://app.invalid", 403), ("null", 403), ("", 403)],
)
def test_only_listed_origins_are_served(welcoming, origin, status):
    options = {"token": welcoming.admin_key, "headers": {"origin": origin}}
    assert post(welcoming.http_url, "ListLibraries", {}, **options).status == status


@pytest.mark.parametrize(
    ("name", "status"),
    [
        ("localhost", 200),
        ("[::1]", 200),
        ("photos.invalid", 200),
        ("rebound.invalid", 403),
        ("127.0.0.1.invalid", 403),
        ("[", 403),
    ],
)
def test_a_name_that_was_pointed_at_the_server_is_refused(welcoming, name, status):
    host = f"{name}:{urlsplit(welcoming.http_url).port}"
    assert fetch(welcoming.http_url, "/", headers={"host": host}).status == status


@pytest.mark.parametrize("origin", ["*", "null", "app.invalid", "https://app.invalid/album"])
def test_an_origin_must_be_one_website(models, tmp_path, origin):
    listening = Listening(port=0, http_port=0, origins=[origin])
    with pytest.raises(whosin.InvalidArgumentError, match="--allow-origin"):
        serving([Service.LIBRARY], Setup(models), data=tmp_path, listening=listening).__enter__()


def test_a_key_is_taken_from_no_query_or_cookie(http_url, admin_key):
    headers = {"cookie": f"key={admin_key}; authorization=Bearer {admin_key}"}
    reply = fetch(http_url, "/v1/picture", headers=headers, key=admin_key, access_token=admin_key)
    assert reply.status == 401
