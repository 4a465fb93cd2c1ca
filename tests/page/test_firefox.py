"""The main paths in Firefox. Playwright drives only its own build of it, so these use Selenium."""

import pytest
from selenium import webdriver
from selenium.common.exceptions import (
    ElementClickInterceptedException,
    StaleElementReferenceException,
)
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

from tests.page.helpers import TIMEOUT_MS, labelled_counts, link
from tests.scenes import ANN, BETH, photo_of
from tests.servers import find_program
from whosin import NewPhoto

SIZES = {"desktop": (1280, 800), "phone": (500, 850)}
"""Firefox makes no narrower window."""


class Tab:
    """Finds only what is on show, and tries again while the page redraws."""

    def __init__(self, driver):
        self.driver = driver
        redrawn = StaleElementReferenceException, ElementClickInterceptedException
        self.until = WebDriverWait(driver, TIMEOUT_MS / 1000, 0.05, redrawn).until

    def find(self, selector, text="", then=lambda element: None):
        def attempt(driver):
            for element in driver.find_elements(By.CSS_SELECTOR, selector):
                if element.is_displayed() and element.is_enabled() and text in element.text:
                    then(element)
                    return element
            return None

        return self.until(attempt, f"no {selector} with {text!r}")

    def click(self, selector, text=""):
        self.find(selector, text, lambda element: element.click())

    def type(self, selector, text):
        self.find(selector, then=lambda element: element.send_keys(text))

    def choose_file(self, path, selector, text):
        """WebDriver cannot work the system's chooser, and fills only inputs in the document."""
        self.driver.execute_script("""HTMLInputElement.prototype.click = function () {
            document.body.append(Object.assign(this, { id: "chooser" }));
        }""")
        self.click(selector, text)
        self.type("#chooser", str(path))

    def go(self, route):
        self.driver.execute_script("location.hash = arguments[0]", f"#/{route}")


@pytest.fixture(scope="module")
def firefox():
    options = webdriver.FirefoxOptions()
    options.binary_location = str(find_program("firefox-esr"))
    options.add_argument("-headless")
    options.enable_bidi = True
    service = webdriver.FirefoxService(str(find_program("geckodriver")))
    with webdriver.Firefox(options, service) as driver:
        yield driver


@pytest.fixture
def open_tab(firefox, device, http_url, admin_key):
    """Open a library in a new tab. Afterwards, fail on any script error."""
    faults, first = [], firefox.current_window_handle
    handler = firefox.script.add_javascript_error_handler(faults.append)
    firefox.switch_to.new_window("tab")
    firefox.set_window_size(*SIZES[device])

    def open_library(library, route):
        firefox.get(link(http_url, admin_key, library.id))
        tab = Tab(firefox)
        tab.find("nav[aria-label=Sections]")
        tab.go(route)
        return tab

    yield open_library
    firefox.close()
    firefox.switch_to.window(first)
    firefox.script.remove_javascript_error_handler(handler)
    assert faults == []


def test_photos_are_added_and_shown(open_tab, album, tmp_path):
    (file := tmp_path / "Zoë's day.jpg").write_bytes(photo_of(BETH, ANN, shot=7))
    tab = open_tab(album, "photos")
    tab.click("button.add")
    tab.choose_file(file, ".menu button", "Choose photos")
    tab.find("body", "1 photo added")
    picture = tab.find(f'a[aria-label="{file.name}"] img')
    tab.until(lambda _: picture.get_property("naturalWidth") > 0)


def test_a_group_is_named_and_that_is_undone(open_tab, album):
    tab = open_tab(album, "groups")
    tab.type("[aria-label='Name this group']", f"Ann{Keys.ENTER}")
    tab.find(".toast", "4 faces named Ann")
    assert labelled_counts(album) == [("Ann", 4)]
    tab.click(".toast button", "Undo")
    tab.find(".toast", "Undone")
    assert labelled_counts(album) == []


def test_a_question_is_answered(open_tab, named):
    tab = open_tab(named, "review")
    tab.click(".review:not([aria-busy=true]) .actions button", "Yes")
    tab.find(".toast", "3 faces")
    assert sorted(count for _, count in labelled_counts(named)) == [1, 4]


def test_a_selfie_finds_photos(open_tab, album, tmp_path):
    (selfie := tmp_path / "me.jpg").write_bytes(photo_of(ANN, shot=50))
    tab = open_tab(album, "search")
    tab.choose_file(selfie, "button", "Choose a picture")
    tab.until(lambda driver: len(driver.find_elements(By.CSS_SELECTOR, "[data-photo]")) == 4)


def test_a_photo_says_why_and_takes_a_drawn_face(open_tab, named):
    named.add_photo(NewPhoto(photo_of(ANN, None), photo_id="half"))
    tab = open_tab(named, "photos?photo=half")
    tab.find(".box", "Ann?")
    tab.find(".why", "Ann")
    tab.click("[aria-label='Add a missed face']")
    area = tab.find(".drawing")
    width, height = area.size["width"], area.size["height"]
    drag = ActionChains(tab.driver).move_to_element_with_offset(area, width // 5, -height // 4)
    drag.click_and_hold().move_by_offset(width // 5, height // 3).release().perform()
    tab.until(lambda _: len(named.get_photo("half").faces) == 2)
