"""`whosin serve --lan`, in a network namespace that stands for a home network."""

import hashlib
import re
import ssl
import subprocess
from contextlib import contextmanager

import cv2
import numpy as np
import pytest

from tests.rpc.processes import WHOSIN, environment, missing, run, tool

ADDRESS = "192.168.77.5"


def on_network(address):
    """Return what runs a command on a machine of this address, which reaches no other."""
    unshare = [tool("unshare"), "--map-root-user", "--net"]
    if run(*unshare, "true").returncode:
        missing("network namespaces")
    steps = ["link set lo up"]
    if address:
        steps += [f"address add {address}/24 dev lo", f"route add default dev lo src {address}"]
    script = "".join(f"{tool('ip')} {step} && " for step in steps)
    return [*unshare, "sh", "-c", f'{script}exec "$@"', "-"]


@contextmanager
def served(data, models, **variables):
    """Yield what the server printed, and a function that runs a command on its machine."""
    command = [*on_network(ADDRESS), *WHOSIN, "serve", "--lan", "--data", data, "--models", models]
    options = {"env": environment(**variables), "stdout": subprocess.PIPE, "encoding": "utf-8"}
    with subprocess.Popen(list(map(str, command)), **options) as server:
        try:
            printed = ""
            while "SHA-256" not in printed:
                line = server.stdout.readline()
                assert line, printed
                printed += line
            enter = [tool("nsenter"), f"--target={server.pid}", "--user", "--net"]
            yield (
                printed + server.stdout.readline(),
                lambda *command: run(*enter, "--preserve-credentials", *command),
            )
        finally:
            server.terminate()


def scanned(printed):
    lines = [line for line in printed.splitlines() if line.startswith("█")]
    rows = [[char in lit for char in line] for line in lines for lit in ("█▀", "█▄")][:-1]
    picture = np.kron(np.pad(rows, 2, constant_values=True), np.full((8, 8), 255)).astype(np.uint8)
    return cv2.QRCodeDetectorAruco().detectAndDecode(picture)[0]


def test_a_phone_scans_the_code_and_reaches_the_server_over_tls(tmp_path, models):
    certificate = tmp_path / "certificates" / f"{ADDRESS}.pem"
    with served(tmp_path, models) as (printed, there):
        url, key = scanned(printed).split("/#key=")
        assert url == f"https://{ADDRESS}:8051"
        curl = [tool("curl"), "--silent", "--fail", "--noproxy", "*", "--cacert", certificate]
        call = ["--json", "{}", f"{url}/whosin.v1.LibraryService/ListLibraries"]
        assert "<title>Whosin" in there(*curl, url).stdout
        assert there(*curl, "--oauth2-bearer", key, *call).stdout == "{}"
        assert there(*curl, *call).returncode != 0

        # Nothing is open there without TLS, and the commands on the machine work as ever.
        assert there(*curl, f"http://{ADDRESS}:8051").returncode != 0
        listing = [*WHOSIN, "libraries", "list", "--data", tmp_path]
        assert there(*listing).returncode == 0
        assert there(*curl, f"http://{ADDRESS}:50051").returncode == 7  # nobody listens

    shown = re.search("-----BEGIN CERTIFICATE.*", certificate.read_text(), re.DOTALL)[0]
    digest = hashlib.sha256(ssl.PEM_cert_to_DER_cert(shown))
    assert bytes.fromhex(printed.splitlines()[-1]) == digest.digest()
    assert certificate.stat().st_mode & 0o077 == 0

    with served(tmp_path, models, WHOSIN_ADMIN_KEY="k" * 32) as (again, _):
        assert again.splitlines()[-1] == printed.splitlines()[-1]
        assert scanned(again) == url  # a deployment's key stays out of its logs


@pytest.mark.parametrize(
    ("address", "options", "cause"),
    [
        ("", [], "none is connected"),
        ("11.22.33.44", [], "is on the internet"),
        (ADDRESS, ["--host", ADDRESS], "leave out --host"),
        (ADDRESS, ["--service", "fusion"], "needs --service library"),
    ],
)
def test_it_is_refused_where_it_cannot_be_safe_or_of_use(tmp_path, models, address, options, cause):
    places = ["--data", tmp_path, "--models", models]
    result = run(*on_network(address), *WHOSIN, "serve", "--lan", *places, *options)
    assert result.returncode != 0
    assert cause in result.stderr
