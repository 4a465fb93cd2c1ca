"""The table of docs/page.md: the page in Chromium, on a small library and on a large one.

python -m benchmarks.page [--faces 1000 50000] [--data DIR]

Each library repeats a real album year after year, with embeddings sampled around its real ones.
"""

import argparse
import shutil
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from itertools import count
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
from playwright.sync_api import Browser, Page, sync_playwright

from whosin import Client, LibraryClient
from whosin.v1.library_settings_pb2 import LibrarySettings
from whosin.v1.recognition_pb2 import FaceDescriptor
from whosin_server.assembly import Setup, build_core
from whosin_server.library import photo_store
from whosin_server.library.analysis import Analysis, FoundFace
from whosin_server.library.core import Core
from whosin_server.library.servicer import LibraryServicer
from whosin_server.rpc.services import Service
from whosin_server.serving import Listening, serving

CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]

_REPEATS = 3
_NAMED_GROUPS = 30
_NOISE = 0.3
"""The length of the noise added to a unit embedding."""
_CASTS = 20
"""The years share this many casts, so that people recur but are not all in every year."""
_PATIENCE_MS = 600_000

_PICTURES_SHOWN = """() => ![...document.querySelectorAll(".picture:empty, .cover:empty")].some(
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
    parser.add_argument("--photos", type=Path, default=Path("../shared/data/artemis/photos"))
    parser.add_argument("--models", type=Path, default=Path(".cache/models"))
    parser.add_argument("--faces", type=int, nargs=2, default=(1_000, 50_000))
    parser.add_argument("--data", type=Path, help="keep the libraries here, for the next run")
    arguments = parser.parse_args()
    setup = Setup(arguments.models)
    with TemporaryDirectory() as scratch, sync_playwright() as playwright:
        data = arguments.data or Path(scratch)
        fill_libraries(setup, data, arguments.photos, arguments.faces)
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


def fill_libraries(setup: Setup, data: Path, folder: Path, sizes: Sequence[int]) -> None:
    with ExitStack() as cleanup:
        core = build_core(setup, data, cleanup)
        client = Client(Service.LIBRARY.methods_of(LibraryServicer(core)), cleanup.close)
        missing = set(sizes) - {int(library.id) for library in client.list_libraries()}
        paths = sorted(folder.iterdir()) if missing else []
        album = [core.analyser.analyse(path.read_bytes(), "", preview=True) for path in paths]
        for size in missing:
            library = client.create_library(str(size), settings=LibrarySettings(keep_previews=True))
            _store(core, library.id, album, size)
            _name_some(library)


def _store(core: Core, library_id: str, album: Sequence[Analysis], size: int) -> None:
    rng = np.random.default_rng(0)
    for year in count():
        with core.database.write(library_id) as scope:
            for number, photo in enumerate(album):
                taken_at = datetime.fromisoformat(photo.taken_at) - timedelta(days=365 * year)
                copy = replace(
                    photo,
                    taken_at=taken_at.isoformat(),
                    faces=[_sampled(face, year % _CASTS, rng) for face in photo.faces],
                    preview=photo.preview if year < 2 else b"",  # older ones are never on screen
                )
                photo_store.create(scope, f"{year}-{number}", copy, {}, set())
                size -= len(copy.faces)
                if size <= 0:
                    return


def _sampled(face: FoundFace, cast: int, rng: np.random.Generator) -> FoundFace:
    """Shuffling the axes makes other people, who are as like each other as the real ones are."""
    real = np.frombuffer(face.look.embedding, "<f4")
    vector = np.random.default_rng(cast).permutation(real)
    vector = vector + rng.normal(scale=_NOISE / np.sqrt(len(real)), size=len(real))
    look = FaceDescriptor()
    look.CopyFrom(face.look)
    look.embedding = (vector / np.linalg.norm(vector)).astype("<f4").tobytes()
    return replace(face, look=look, packed_torso=None)


def _name_some(library: LibraryClient) -> None:
    library.settle()
    for number, group in zip(range(_NAMED_GROUPS), library.list_groups(), strict=False):
        library.label(group.sample_face_ids, library.create_person(f"Person {number}").id)
    library.settle()


def measure(browser: Browser, link: str) -> dict[str, list[Cost]]:
    costs = defaultdict(list)
    for _ in range(_REPEATS):
        page = browser.new_page(viewport={"width": 1360, "height": 860})
        page.set_default_timeout(_PATIENCE_MS)
        clocks = _clocks(page)
        started = clocks()
        for step in _steps(page, link):
            page.wait_for_function(_PICTURES_SHOWN, polling=20)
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


def _steps(page: Page, link: str) -> Iterator[str]:
    """Do as a user would, and after each step yield its name, or nothing if it is not timed."""

    def follow(link_selector: str, result: str) -> None:
        page.locator(link_selector).first.dispatch_event("click")
        page.locator(result).first.wait_for()

    page.goto(link)
    page.locator(".photo-tile").first.wait_for()
    yield "Open the page"
    follow(".photo-tile", ".viewer :is(.face-summary, .notice)")
    yield "Open a photo, with its reasons"
    page.keyboard.press("Escape")
    yield ""
    follow("a[href='#/events']", ".scene-card")
    yield "Events"
    follow("a[href='#/people']", ".person-card")
    yield "People"
    follow(".person-card", ".photo-tile")
    yield "A person's photos"
    follow("a[href$=suggestions]", ".face-tile")
    yield "A person's suggestions"
    follow("a[href='#/review']", ".question")
    yield "Next question"
    follow("a[href='#/groups']", ".group-card")
    yield "Groups"
    follow(".group-card:nth-child(3) .faces", ".group-grid[aria-busy=false]")
    yield "Groups around one"
    page.get_by_label("Name this group").first.fill("Newcomer")
    yield ""
    page.keyboard.press("Enter")
    page.locator(".toast").wait_for()
    yield "Name a group"
    follow(".toast button", ".toast :text('Undone')")
    page.locator(".library-status .working").wait_for()
    page.locator(".library-status .settled").wait_for()


if __name__ == "__main__":
    main()
