"""What the processes that decode uploads can see, and whom Whosin talks to."""

import os
import sys
from contextlib import suppress
from pathlib import Path

import pillow_heif
import psutil
import pytest

import whosin
from tests.rpc.processes import launched, ready, working_children
from tests.scenes import ANN, photo_of

VARIABLES = ["WHOSIN_ADMIN_KEY", "WHOSIN_WORKER_SECRET", "AWS_SECRET_ACCESS_KEY", "PGPASSWORD"]


def in_memory(pid, secrets):
    """The arguments and the environment lie there too."""
    found = set()
    with Path(f"/proc/{pid}/mem").open("rb", buffering=0) as memory:
        for line in Path(f"/proc/{pid}/maps").read_text().splitlines():
            span, permissions, *_ = line.split()
            start, end = (int(address, 16) for address in span.split("-"))
            with suppress(OSError):
                content = (
                    os.pread(memory.fileno(), end - start, start) if "w" in permissions else b""
                )
                found |= {secret for secret in secrets if secret.encode() in content}
    return found


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
@pytest.mark.parametrize("service", ["library", "detection"])
def test_a_decoding_process_holds_no_secret_and_no_descriptor(models, tmp_path, service):
    variables = {name: os.urandom(24).hex() for name in VARIABLES}
    secrets = {*variables.values(), str(data := tmp_path / "the-database")}
    with launched(data, models, f"--service={service}", **variables) as server:
        address = ready(server).address
        if service == "library":
            with whosin.connect(address, token=variables["WHOSIN_ADMIN_KEY"]) as client:
                client.create_library("home").add_photo(photo_of(ANN))
        [child] = working_children(server)
        assert in_memory(server.pid, secrets) == secrets
        assert in_memory(child.pid, secrets) == set()
        assert sorted(path.name for path in Path(f"/proc/{child.pid}/fd").iterdir()) == list("012")


def test_with_local_models_nothing_calls_home(models, tmp_path, rigged, monkeypatch):
    # ONNX Runtime keeps quiet by itself where it sees these.
    for name in ("CI", "GITHUB_ACTIONS", "ORT_DISABLE_TELEMETRY", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)
    (home := tmp_path / "home").mkdir()
    with launched(tmp_path, models, HOME=home, PYTHONPATH=rigged) as server:
        running = ready(server, tmp_path)
        with whosin.connect(running.address, token=running.admin_key) as client:
            library = client.create_library("home")
            library.add_photo(photo_of(ANN))
            library.settle()
            processes = [psutil.Process(server.pid), *working_children(server)]
            peers = {c.raddr.ip for p in processes for c in p.net_connections() if c.raddr}
        server.terminate()
        assert server.wait(60) == 0
    assert {peer.removeprefix("::ffff:") for peer in peers} == {"127.0.0.1"}
    assert set((rigged / "connections").read_text().split()) <= {"127.0.0.1"}
    assert {path.parent.name for path in home.rglob("*") if path.is_file()} == {"graphs"}


def test_libheif_has_the_fix_for_cve_2026_84383():
    assert tuple(map(int, pillow_heif.libheif_version().split("."))) >= (1, 23, 2)
