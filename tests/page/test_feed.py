"""The page follows what others do, over one stream."""

from playwright.sync_api import expect

WATCH = "**/WatchChanges"


def set_hidden(page, hidden):
    page.evaluate(
        """value => {
            Object.defineProperty(document, "hidden", { value, configurable: true });
            document.dispatchEvent(new Event("visibilitychange"));
        }""",
        hidden,
    )


def test_changes_are_streamed_and_none_is_lost_while_hidden_or_cut_off(show, library):
    page = show(library, "people")
    asked = []
    page.on("request", lambda request: asked.append(request.url))
    names = page.locator(".person-card bdi")
    library.create_person("Ann")
    expect(names).to_have_text(["Ann"])

    with page.expect_event("requestfailed", lambda request: "WatchChanges" in request.url):
        set_hidden(page, True)
    library.create_person("Beth")
    page.route(WATCH, lambda route: route.fulfill(body=b"\0\0\0\0\x09{"))  # cut short
    set_hidden(page, False)
    expect(page.locator(".connection-error")).to_contain_text("The server cannot be reached")

    page.unroute(WATCH)
    expect(names).to_have_count(2)
    expect(page.locator(".connection-error")).to_be_empty()
    assert not [url for url in asked if "ListChanges" in url]


def test_token_that_gets_no_feed_still_sees_changes(show, client, library):
    page = show(library, "people", key=client.access.create_token(library.id, role="tag").secret)
    expect(page.get_by_text("Nobody has a name yet")).to_be_visible()
    library.create_person("Ann")
    expect(page.locator(".person-card bdi")).to_have_text(["Ann"])
