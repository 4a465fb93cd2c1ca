"""The page in Chromium, on a small library and on a large one.

python -m benchmarks.page [--faces 1000 50000] [--data DIR]

Each library repeats a real album, with embeddings sampled around its real ones.
"""

import argparse
import shutil
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
from playwright.sync_api import Browser, Page, sync_playwright

from benchmarks import filling
from training.libraries import load_library
from whosin import Client
from whosin.v1.library_settings_pb2 import LibrarySettings
from whosin_server.app.assembly import Setup, build_core
from whosin_server.app.serving import Listening, serving
from whosin_server.inference.album import Album
from whosin_server.library.analysis.analyser import Analysis
from whosin_server.library.api.servicer import LibraryServicer
from whosin_server.library.db.schema import crops, photos, previews
from whosin_server.library.db.scope import Scope
from whosin_server.transport.services import Service

CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]

_REPEATS = 3
_CACHE = Path(".cache")
_PEOPLE = 80
_PHOTOS_WITH_PREVIEWS = 300
"""The newest. Previews of all would take gigabytes."""
_TIMEOUT_MS = 600_000

PICTURES_SHOWN = """() => ![...document.querySelectorAll(".picture:empty, .cover:empty")].some(
  (frame) => frame.getBoundingClientRect().top < innerHeight && frame.checkVisibility()
    && frame.getBoundingClientRect().bottom > 0 && !frame.closest("[inert], .absent"))"""


@dataclass(frozen=True)
class Cost:
    """Milliseconds from a user's action until its result is on screen, pictures included."""

    wall: float
    server: float
    """The server's CPU time."""
    browser: float
    """The CPU time of the page's own thread."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--album", type=Path, default=Path("../shared/data/artemis"))
    parser.add_argument("--models", type=Path, default=Path(".cache/models"))
    parser.add_argument("--faces", type=int, nargs=2, default=(1_000, 50_000))
    parser.add_argument("--data", type=Path, help="keep the libraries here, for the next run")
    arguments = parser.parse_args()
    setup = Setup(arguments.models)
    with TemporaryDirectory() as scratch, sync_playwright() as playwright:
        data = arguments.data or Path(scratch)
        fill_libraries(arguments.models, data, arguments.album, arguments.faces)
        browser = playwright.chromium.launch(
            executable_path=shutil.which("chromium"), args=CHROMIUM_FLAGS
        )
        listening = Listening(port=0, http_port=0)
        with serving([Service.LIBRARY], setup, data=data, listening=listening) as running:
            small, large = (measure(browser, running.page_link(str(n))) for n in arguments.faces)
    print("Milliseconds with {:,} and with {:,} faces\n".format(*arguments.faces))
    print("| Step | Page's CPU | Server's CPU | Wall |\n|---|---|---|---|")
    for step in small:
        cells = (
            " / ".join(
                f"{median(getattr(c, part) for c in size[step]):.0f}" for size in (small, large)
            )
            for part in ("browser", "server", "wall")
        )
        print(f"| {step} |", " | ".join(cells), "|")


def fill_libraries(models: Path, data: Path, folder: Path, sizes: Sequence[int]) -> None:
    with ExitStack() as cleanup:
        core = build_core(Setup(models), data, cleanup)
        client = Client(Service.LIBRARY.methods_of(LibraryServicer(core)), cleanup.close)
        missing = set(sizes) - {int(library.id) for library in client.list_libraries()}
        if not missing:
            return

        source = load_library(folder, _CACHE, models)
        analyses = {
            path.name: core.analyser.analyse(path.read_bytes(), "", preview=True)
            for path in sorted(folder.glob("photos/*"))
        }
        for size in missing:
            library = client.create_library(str(size), settings=LibrarySettings(keep_previews=True))
            album = filling.sample(source, size, people=_PEOPLE).album
            filling.store(core.database, library.id, album)
            with core.database.write(library.id) as scope:
                _add_pictures(scope, album, analyses)
            library.settle()


def _add_pictures(scope: Scope, album: Album, analyses: Mapping[str, Analysis]) -> None:
    """Give each sampled photo the real one's size and crops. Portraits borrow a crop."""
    any_face = next(face for analysis in analyses.values() for face in analysis.faces)
    for age, photo in enumerate(reversed([*album.photos.by_id.values()])):
        real = analyses.get(filling.source_id(photo.id))
        pairs = zip(photo.faces, real.faces if real else [any_face], strict=True)
        scope.insert(crops, ({"face_id": f.id, "face": found.packed_face} for f, found in pairs))
        if real:
            scope.update_each(photos, {photo.id: {"width": real.width, "height": real.height}})
        if real and age < _PHOTOS_WITH_PREVIEWS:
            scope.insert(previews, [{"photo_id": photo.id, "jpeg": real.preview}])


def measure(browser: Browser, link: str) -> dict[str, list[Cost]]:
    costs = defaultdict(list)
    # Labelling comes last, since the server then settles in the background.
    for steps in [*[_browsing] * _REPEATS, _labelling]:
        page = browser.new_page(viewport={"width": 1360, "height": 860})
        page.set_default_timeout(_TIMEOUT_MS)
        clocks = _clocks(page)
        started = clocks()
        for step in steps(page, link):
            page.wait_for_function(PICTURES_SHOWN, polling=20)
            if step:
                costs[step].append(Cost(*(1000 * (clocks() - started))))
            started = clocks()
        page.close()
    return costs


def _clocks(page: Page) -> Callable[[], np.typing.NDArray[np.float64]]:
    devtools = page.context.new_cdp_session(page)
    devtools.send("Performance.enable", {"timeDomain": "threadTicks"})

    def read() -> np.typing.NDArray[np.float64]:
        metrics = {
            m["name"]: m["value"] for m in devtools.send("Performance.getMetrics")["metrics"]
        }
        return np.array([time.perf_counter(), time.process_time(), metrics["TaskDuration"]])

    return read


def _click(page: Page, target: str, result: str) -> None:
    page.locator(target).first.dispatch_event("click")
    page.locator(result).first.wait_for()


def _browsing(page: Page, link: str) -> Iterator[str]:
    """Do as a user would, and after each step yield its name, or nothing if it is not timed."""
    page.goto(link)
    page.locator(".photo-tile").first.wait_for()
    yield "Open the page"
    _click(page, ".photo-tile", ".viewer .why")
    yield "Open a photo, with its reasons"
    page.keyboard.press("Escape")
    yield ""
    _click(page, "a[href='#/events']", ".cover-card")
    yield "Events"
    _click(page, "a[href='#/people']", ".person-card")
    yield "People"
    _click(page, ".person-card", ".photo-tile")
    yield "A person's photos"
    _click(page, "a[href$=suggestions]", ".face-tile")
    yield "A person's suggestions"
    _click(page, "a[href='#/review']", ".question")
    yield "Next question"
    _click(page, "a[href='#/groups']", ".group-card")
    yield "Groups"
    _click(page, ".group-card:nth-child(3) .faces", ".group-grid[aria-busy=false]")
    yield "Groups around one"
    page.locator(".list-foot").scroll_into_view_if_needed()
    page.locator(".group-card:nth-child(61)").wait_for(state="attached")
    yield "Scroll to more groups"


def _labelling(page: Page, link: str) -> Iterator[str]:
    page.goto(link)
    _click(page, "a[href='#/groups']", ".group-card")
    for _ in range(_REPEATS):
        page.get_by_label("Name this group").first.fill("Newcomer")
        yield ""
        page.keyboard.press("Enter")
        page.locator(".toast").wait_for()
        yield "Name a group, while it settles"
        _click(page, ".toast button", ".toast :text('Undone')")
        page.get_by_label("Dismiss").click()


if __name__ == "__main__":
    main()
