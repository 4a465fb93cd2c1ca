"""Showing and changing dates, which may be only partly known."""

from playwright.sync_api import expect

from tests.page.helpers import choose, expect_toast, press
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


def fill_date(page, year="", month="Unknown", day="", time=""):
    page.get_by_label("Month").select_option(label=month)
    for label, value in (("Year", year), ("Day", day), ("Time", time)):
        page.get_by_label(label, exact=True).fill(value)
    press(page, "Save")


def test_date_is_changed_as_exactly_as_it_is_known(show, album, device):
    album.update_photo("ann", taken_at="2024-07-20T09:00:30+09:00")
    page = show(album, "photos?photo=ann")
    dates = [
        (("2023", "July", "20", "09:00"), "2023-07-20T09:00:30+09:00", "20 Jul 2023, 09:00"),
        (("1985", "March", "9"), "1985-03-09", "9 Mar 1985"),
        (("1985", "March"), "1985-03", "March 1985"),
        (("1985",), "1985", "1985"),
        ((), "", "No date"),
    ]
    for typed, stored, shown in dates:
        choose(page, "More for this photo", "Change the date…")
        fill_date(page, *typed)
        expect(page.locator(".viewer .titles p")).to_have_text(shown)
        assert album.get_photo("ann").taken_at == stored

    choose(page, "More for this photo", "Change the date…")
    fill_date(page, "1985", "February", "30")
    expect(page.locator("dialog")).to_contain_text("February 1985 has no day 30.")
    fill_date(page, "1985", day="3")
    expect(page.locator("dialog")).to_contain_text("A day needs a month")
    press(page, "Reset")
    expect_toast(page, "Dated 20 Jul 2024, 09:00")
