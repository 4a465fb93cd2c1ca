"""A photo that crashes or hangs its decoder fails alone."""

import json
import os
import signal
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial

import psutil
import pytest

import whosin
from tests.rpc.processes import WHOSIN, has_ended, launched, ready, run, working_children
from tests.scenes import ANN, photo_of
from tests.servers import eventually
from whosin_server.app import isolation
from whosin_server.models import SFACE, YUNET

GOOD = [photo_of(ANN, shot=shot) for shot in range(6)]


@pytest.fixture(params=["one server", "a detection worker of its own"])
def served(request, models, tmp_path, rigged):
    """Yields the process that hosts detection, and a library that uses it."""
    launch = partial(launched, tmp_path, models, PYTHONPATH=rigged, WHOSIN_CORES=2)
    with ExitStack() as cleanup:
        if request.param == "one server":
            host = server = cleanup.enter_context(launch())
        else:
            host = cleanup.enter_context(launch("--service=detection"))
            server = cleanup.enter_context(launch(f"--worker=detection={ready(host).address}"))
        running = ready(server, tmp_path)
        client = cleanup.enter_context(whosin.connect(running.address, token=running.admin_key))
        yield host, client.create_library("home")


def test_a_crash_fails_one_photo_of_those_in_flight(served):
    _, library = served
    with ThreadPoolExecutor(7) as threads:
        crashing, *others = (
            threads.submit(library.add_photo, image) for image in [GOOD[0] + b"CRASH", *GOOD]
        )
    with pytest.raises(whosin.InvalidArgumentError, match="Segmentation fault") as refusal:
        crashing.result()
    assert refusal.value.reason == "DECODER_CRASHED"
    assert [len(other.result().faces) for other in others] == [1] * len(GOOD)

    queued = library.queue_photo(GOOD[1] + b"CRASH")
    failure = eventually(lambda: library.get_upload(queued.photo_id).failure.reason)
    assert failure == "DECODER_CRASHED"
    assert len(library.add_photo(photo_of(ANN, shot=7)).faces) == 1


def test_a_hang_holds_up_no_other_photo_and_ends_with_the_server(served, rigged):
    host, library = served
    library.queue_photo(GOOD[0] + b"HANG")
    [mark] = eventually(lambda: list(rigged.glob("*.hung")))
    hung = psutil.Process(int(mark.stem))
    assert hung in working_children(host)
    assert len(library.add_photo(GOOD[1]).faces) == 1
    host.kill()
    eventually(lambda: has_ended(hung))


def test_processes_killed_from_outside_cost_no_photo(served):
    host, library = served
    for image, number in zip(GOOD, (signal.SIGKILL, signal.SIGTERM), strict=False):
        for child in eventually(lambda: working_children(host)):
            child.send_signal(number)
        assert len(library.add_photo(image).faces) == 1


def test_identify_reports_the_photo_that_crashed_and_the_rest(models, tmp_path, rigged):
    (photos := tmp_path / "photos").mkdir()
    for number, image in enumerate([GOOD[0], GOOD[1] + b"CRASH", GOOD[2]]):
        (photos / f"{number}.jpg").write_bytes(image)
    done = run(*WHOSIN, "identify", photos, "--models", models, "--json", PYTHONPATH=rigged)
    first, crashed, last = map(json.loads, done.stdout.splitlines())
    assert (done.returncode, len(first["faces"]), len(last["faces"])) == (1, 1, 1)
    assert "crashed its process" in str(crashed["error"])


def test_a_hang_is_cut_short_and_the_pool_recovers(monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(isolation, "TIMEOUT_SECONDS", 1)
        with pytest.raises(whosin.InvalidArgumentError, match="within 1 seconds") as refusal:
            isolation.read_untrusted(partial(time.sleep, 3600))
    assert refusal.value.reason == "DECODER_TIMED_OUT"
    assert isolation.read_untrusted(partial(bytes, 2)) == b"\0\0"


def test_no_photo_is_blamed_for_a_process_that_cannot_start():
    dying = partial(os._exit, 3)
    with pytest.raises(whosin.UnavailableError, match="exit status 3"):
        isolation.read_untrusted(dying, prepare=dying)


def test_a_bug_in_a_child_is_logged_without_the_data(caplog):
    with pytest.raises(whosin.WhosinError, match=r"internal error \(ValueError\)"):
        isolation.read_untrusted(partial(int, "Zenobia"))
    assert "ValueError" in caplog.text
    assert "Zenobia" not in caplog.text


@pytest.mark.parametrize("service", ["library", "recognition"])
def test_a_model_that_a_child_cannot_load_stops_the_start(models, tmp_path, service):
    (tmp_path / YUNET.name).symlink_to(models / YUNET.name)
    options = f"--service={service}", f"--data={tmp_path}", "--port=0", "--http-port=0"
    done = run(*WHOSIN, "serve", f"--models={tmp_path}", *options)
    assert (done.returncode, done.stdout) == (1, "")
    assert f"Cannot read the model {tmp_path / SFACE.name}" in done.stderr
