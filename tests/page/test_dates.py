"""Dates that are only partly known."""

from playwright.sync_api import expect

from tests.page.helpers import press
from tests.scenes import ANN, photo_of
from whosin import NewPhoto


def test_date_is_shown_no_more_exactly_than_it_is_known(show, library):
    shown = {
        "1984": "1984",
        "1985-07": "July 1985",
        "1986-03-09": "9 Mar 1986",
        "1987-01-02T15:04:00+09:00": "2 Jan 1987, 15:04",
    }
    for shot, date in enumerate(shown):
        library.add_photo(NewPhoto(photo_of(ANN, shot=shot), title=date, taken_at=date))
    page = show(library)
    for heading in ("1984", "July 1985", "March 1986", "January 1987"):
        expect(page.get_by_role("heading", name=heading, exact=True)).to_be_visible()
    for date, text in shown.items():
        page.get_by_role("link", name=date).click()
        expect(page.locator(".viewer .titles p")).to_have_text(text)
        press(page, "Close")
