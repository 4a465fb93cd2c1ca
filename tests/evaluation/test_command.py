import shutil
import subprocess
import sys

import pytest
from playwright.sync_api import sync_playwright

from tests.scenes import ANN, BETH, photo_of
from whosin_server.inference.options import SOURCES

MARKUP = "<img src=x onerror=alert(1)>"
TRUTH = f"""file,x,y,size,name
0.jpg,0.25,0.3,0.4,Ann
0.jpg,0.75,0.33,0.4,{MARKUP}
1.jpg,0.25,0.3,0.4,{MARKUP}
1.jpg,0.75,0.9,0.1,
broken.jpg,0.5,0.5,0.2,Ann
"""


def evaluate(album, models, *options):
    command = [sys.executable, "-m", "whosin_server", "evaluate", album, "--models", models]
    return subprocess.run([*command, *options], capture_output=True, text=True, check=False)


@pytest.fixture(scope="module")
def album(tmp_path_factory):
    """Two faces are listed rightly, one wrongly, one where there is none, one in a broken file."""
    folder = tmp_path_factory.mktemp("album", numbered=False)
    for name, head in (("Ann", ANN), (MARKUP, BETH)):
        (folder / "people" / name).mkdir(parents=True)
        (folder / "people" / name / "portrait.jpg").write_bytes(photo_of(head, shot=99))
    (folder / "photos").mkdir()
    for shot in range(2):
        photo = photo_of(ANN, BETH, shot=shot, taken_at=f"2024-05-01T12:0{shot}:00")
        (folder / "photos" / f"{shot}.jpg").write_bytes(photo)
    (folder / "photos" / "broken.jpg").write_bytes(b"no picture")
    (folder / "truth.csv").write_text(TRUTH)
    return folder


@pytest.fixture(scope="module")
def finished(album, models):
    return evaluate(
        album, models, "--out", album / "new" / "report.html", "--plots", album / "plots"
    )


def test_an_unreadable_photo_is_named_and_fails_the_run_at_the_end(finished):
    assert "adaptive   error  60.0%" in finished.stdout
    assert "broken.jpg" in finished.stderr
    assert finished.returncode == 1


def test_the_plots_are_written_alone_with_no_picture_or_name(album, finished):
    plots = {path.name: path.read_text() for path in (album / "plots").iterdir()}
    assert sorted(plots) == ["album-hit-rates.svg", "album-reliability.svg", "album-roc.svg"]
    assert not any("<image" in svg or "Ann" in svg for svg in plots.values())


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium")
def test_the_report_stands_alone_in_a_browser(album, finished):
    report = (album / "new" / "report.html").as_uri()
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        requests = []
        page.on("request", lambda request: requests.append(request.url))
        page.goto(report)

        assert requests == [report]
        assert page.evaluate("[...document.images].every(image => image.naturalWidth > 0)")
        assert page.inner_text("#error").split() == ["60.0", "%"]
        strategies = page.locator("#strategies tbody th").all_inner_texts()
        assert strategies == ["face", "contest", "reinforce", "adaptive"]
        sources = page.locator("#sources tbody th").all_inner_texts()
        assert (sources[0], sorted(sources)) == ("face", sorted(SOURCES))
        assert "broken.jpg" in page.inner_text("#left-out")
        wrong, missed = (figure.locator("bdi") for figure in page.locator("figure").all())
        assert wrong.all_inner_texts() == [MARKUP, "Ann", "photos/1.jpg"]
        assert missed.all_inner_texts() == ["A stranger", "No face found", "photos/1.jpg"]


def test_a_folder_that_is_no_album_is_refused(tmp_path, models):
    result = evaluate(tmp_path, models)
    assert result.returncode == 1
    assert "has no folder photos/" in result.stderr


def test_the_report_never_overwrites_the_truth(album, models):
    assert evaluate(album, models, "--out", album / "truth.csv").returncode == 2
    assert (album / "truth.csv").read_text() == TRUTH
