import os
import signal
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

import pytest

from tests.detection.files import FORMATS
from tests.folders.disk import (
    ANN_AT,
    BETH_AT,
    PAIR,
    file_of,
    fill,
    identify,
    microsoft,
    mwg,
    stored,
    takeout,
    whosin,
)
from tests.rpc.processes import environment, has_ended, run, working_children
from tests.scenes import ANN, BETH, photo_of
from tests.servers import eventually
from whosin.limits import MAX_PHOTO_BYTES

PEOPLE = {"Ann/a.jpg": photo_of(ANN, shot=99), "Beth/b.jpg": photo_of(BETH, shot=99)}


def firsts(line):
    return [face["candidates"][0]["name"] for face in line["faces"]]


def sides(line):
    return [side for face in line["faces"] for side in face["box"].values()]


def start(*arguments, **options):
    command = [sys.executable, *options.pop("python", ()), "-m", "whosin_server", "identify"]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.Popen([*command, *arguments], **pipes, **options)


def test_every_format_and_orientation_gives_the_same_people_and_boxes(tmp_path, models):
    files = {f"{k}-{o}": file_of(PAIR, k, o) for k in FORMATS for o in range(1, 9)}
    people = fill(tmp_path / "people", PEOPLE)
    lines, _ = identify(fill(tmp_path / "photos", files), models, "--people", people)
    assert lines.keys() == files.keys()
    for name, line in lines.items():
        assert firsts(line) == ["Ann", "Beth"], name
        assert sides(line) == pytest.approx(sides(lines["PNG-1"]), abs=0.02), name


def test_text_gives_names_with_probabilities_and_reasons_and_keeps_nothing(tmp_path, models):
    photos = fill(tmp_path / "photos", {"a\x1b[2J\n.jpg": photo_of(BETH), "b.jpg": photo_of()})
    people, data = fill(tmp_path / "people", PEOPLE), tmp_path / "data"
    result = whosin("identify", photos, "--people", people, "--models", models, "--data", data)
    first, face, second, none = result.stdout.splitlines()
    assert (first, second, none) == (rf"{photos}/a\x1b[2J\n.jpg", f"{photos}/b.jpg", "  no faces")
    assert face.split()[:3] == ["Beth", "99%", "for:"]
    assert "face" in face
    assert not data.exists()


def test_each_bad_file_gets_an_error_and_the_others_their_lines(tmp_path, models):
    odd = os.fsdecode(b"caf\xe9 \xff.JPG")
    good = {odd: photo_of(ANN), "clip.avi": b""}
    fill(
        tmp_path, {**good, "text.jpg": b"hello", "cut.jpg": photo_of(ANN)[:2000], "empty.png": b""}
    )
    with (tmp_path / "huge.jpg").open("wb") as file:
        file.truncate(MAX_PHOTO_BYTES + 1)
    os.mkfifo(tmp_path / "pipe.jpg")
    os.mkfifo(tmp_path / f"{odd}.xmp")
    (tmp_path / "dangling.jpg").symlink_to("nowhere")
    causes = {
        "text.jpg": "not an image",
        "cut.jpg": "cut short",
        "empty.png": "empty",
        "huge.jpg": "too large",
        "pipe.jpg": "not a regular file",
        "dangling.jpg": "No such file",
    }
    lines, remarks = identify(tmp_path, models, status=1)
    assert len(lines.pop(odd)["faces"]) == 1
    assert lines.keys() == causes.keys()
    for name, line in lines.items():
        assert "faces" not in line
        assert line["error"].startswith(f"{tmp_path / name}: ")
        assert causes[name] in line["error"].partition(": ")[2]
    assert f"Skipped 1 unsupported video file:\n  {tmp_path}/clip.avi" in remarks
    assert "6 files failed" in remarks


def test_names_in_one_photos_metadata_identify_the_others(tmp_path, models):
    files = {
        "tagged.jpg": file_of(PAIR, "JPEG", 6, mwg(("Ann", stored(ANN_AT, 6)))),
        "broken.jpg": photo_of(ANN, shot=1, taken_at="2024-04-13T14:00:00"),
        "broken.xmp": b"<x:xmpmeta",
        "listed.jpg": photo_of(BETH, shot=2, taken_at="2024-04-13T14:00:00"),
        "listed.jpg.json": takeout(1713009600, "Beth", place=(-33.5, -70.5)),
    }
    lines, remarks = identify(fill(tmp_path, files), models)
    assert lines["tagged.jpg"]["faces"][0]["candidates"][0]["probability"] == 1
    assert (firsts(lines["broken.jpg"]), firsts(lines["listed.jpg"])) == (["Ann"], ["Beth"])
    assert lines["broken.jpg"]["taken_at"] == "2024-04-13T14:00:00"
    when_and_where = [lines["listed.jpg"][key] for key in ("taken_at", "latitude", "longitude")]
    assert when_and_where == ["2024-04-13T14:00:00+02:00", -33.5, -70.5]
    assert "broken.jpg: ignored broken.xmp" in remarks


def test_the_faces_decide_where_a_doubtful_region_lies(tmp_path, models):
    files = {
        "stored.jpg": file_of(PAIR, "JPEG", 6, microsoft(("Beth", stored(BETH_AT, 6)))),
        "upright.jpg": file_of(PAIR, "JPEG", 6, microsoft(("Beth", BETH_AT))),
        "cropped.jpg": file_of(PAIR, xmp=mwg(("Beth", (0.9, 0.1, 0.1, 0.1)), size=(900, 320))),
    }
    lines, remarks = identify(fill(tmp_path, files), models)
    assert [firsts(line) for line in lines.values()] == [[None, "Beth"]] * 3
    assert ["stored.jpg" in remarks, "cropped.jpg: Beth: " in remarks] == [False, True]


def test_a_folder_with_no_photos_is_refused(tmp_path):
    assert "no photos" in whosin("identify", tmp_path, status=2).stderr


def test_a_server_is_left_as_it_was(tmp_path, models, server, data, client):
    before = [library.id for library in client.list_libraries()]
    photos = fill(tmp_path, {"a.jpg": file_of(PAIR, xmp=mwg(("Ann", ANN_AT)))})
    lines, _ = identify(photos, models, "--server", server, "--data", data)
    assert firsts(lines["a.jpg"]) == ["Ann", None]
    assert [library.id for library in client.list_libraries()] == before


def test_it_starts_lean_and_a_closed_pipe_ends_it_quietly(tmp_path, models):
    photos = fill(tmp_path, {"a.jpg": photo_of(ANN)})
    identify(photos, models)  # so that the models' graphs are cached
    with start(photos, "--models", models, python=("-X", "importtime"), text=True) as process:
        process.stdout.close()
        remarks = process.stderr.read()
    imported = {line.rpartition("|")[2].strip() for line in remarks.splitlines()}
    assert "onnxruntime" in imported
    assert not imported & {
        "scipy.stats",
        "sklearn",
        "matplotlib",
        "onnx",
        "huggingface_hub",
        "grpc",
    }
    assert "Traceback" not in remarks
    assert "Broken pipe" not in remarks


def test_child_processes_change_no_result(tmp_path, models, monkeypatch):
    files = {f"{shot}.jpg": photo_of(ANN, BETH, shot=shot) for shot in range(40)}
    photos = fill(tmp_path / "photos", files | dict.fromkeys(("7.jpg", "8.jpg", "9.jpg"), b"text"))
    # A child must not take a file in the user's current folder for a module.
    monkeypatch.chdir(fill(tmp_path / "here", {"pickle.py": b"raise SystemExit"}))
    command = Path(sys.executable).with_name("whosin"), "identify", photos, "--models", models
    alone, helped = (run(*command, "--json", WHOSIN_CORES=cores).stdout for cores in (1, 3))
    assert helped == alone
    assert (helped.count('"faces"'), helped.count('"error"')) == (37, 3)


@contextmanager
def busy(tmp_path, models, photos=500):
    """Yield the command while it analyses, and one of its worker processes."""
    folder = fill(tmp_path, dict.fromkeys((f"{i}.jpg" for i in range(photos)), photo_of(ANN)))
    options = {"process_group": 0, "env": environment(WHOSIN_CORES=2)}
    # A background job is born deaf to Ctrl-C, and would pass that on.
    hearing = signal.signal(signal.SIGINT, signal.default_int_handler)
    with start(folder, "--models", models, **options) as process:
        signal.signal(signal.SIGINT, hearing)
        try:
            assert process.stderr.read(10) == b"\rAnalysing"
            yield process, eventually(lambda: working_children(process))[0]
        finally:
            process.kill()


def test_ctrl_c_ends_it_quietly(tmp_path, models):
    with busy(tmp_path, models) as (process, child):
        os.killpg(process.pid, signal.SIGINT)
        printed, remarks = process.communicate(timeout=60)
    assert (process.returncode, printed) == (130, b"")
    assert b"Traceback" not in remarks
    assert has_ended(child)


def test_no_child_outlives_it(tmp_path, models):
    with busy(tmp_path, models) as (process, child):
        process.kill()
        eventually(lambda: has_ended(child))


def test_a_killed_child_costs_no_photo(tmp_path, models):
    with busy(tmp_path, models, photos=60) as (process, child):
        child.kill()
        printed, remarks = process.communicate(timeout=120)
    assert process.returncode == 0
    assert printed.count(b".jpg") == 60
    assert b"Traceback" not in remarks
