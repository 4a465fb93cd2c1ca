"""The SDK and the commands find a key by themselves, and send it only where it belongs."""

import json
import socket
from urllib.parse import parse_qs, urlsplit

import pytest

import whosin
from tests.rpc.processes import WHOSIN, run
from whosin.transport.addresses import Address
from whosin_server.cli.options import client_from


@pytest.fixture(autouse=True)
def _no_settings(monkeypatch):
    monkeypatch.delenv("WHOSIN_SERVER", raising=False)
    monkeypatch.delenv("WHOSIN_TOKEN", raising=False)


def sends_no_key(client):
    with client, pytest.raises(whosin.UnauthenticatedError) as refusal:
        client.access.describe_caller()
    return refusal.value.reason == "TOKEN_MISSING"


def test_the_environments_token_goes_only_to_the_environments_server(
    monkeypatch, server, admin_key
):
    monkeypatch.setenv("WHOSIN_TOKEN", f"{admin_key}\n")
    assert sends_no_key(whosin.connect(server))
    monkeypatch.setenv("WHOSIN_SERVER", server)
    for address in (None, server, server.replace("127.0.0.1", "grpc://localhost")):
        with whosin.connect(address) as client:
            assert client.access.describe_caller().key_id == "admin"


def test_a_folders_key_goes_only_to_the_server_that_runs_on_it(server, data, admin_key, tmp_path):
    for address in (None, server):
        with client_from(data, address, None) as client:
            assert client.access.describe_caller().key_id == "admin"
    # As a server leaves its folder when it is killed, and another takes its port.
    (tmp_path / "admin.key").write_text(admin_key)
    (tmp_path / "running").mkdir()
    (tmp_path / "running/stale.json").write_text(json.dumps([server, ""]))
    assert sends_no_key(client_from(tmp_path, server, None))
    with pytest.raises(whosin.FailedPreconditionError, match="no server runs"):
        client_from(tmp_path, None, None)


def test_an_unencrypted_key_passes_no_proxy(monkeypatch, server, admin_key):
    with socket.create_server(("127.0.0.1", 0)) as silent_proxy:
        monkeypatch.setenv("grpc_proxy", f"http://127.0.0.1:{silent_proxy.getsockname()[1]}")
        monkeypatch.setenv("no_grpc_proxy", "nothing.invalid")
        with whosin.connect(server, token=admin_key, timeout=10) as client:
            assert client.access.describe_caller().key_id == "admin"


@pytest.mark.parametrize(
    ("text", "target", "tls"),
    [
        (" localhost:1 ", "localhost:1", False),
        ("[::1]:1", "[::1]:1", False),
        ("grpcs://127.0.0.1:1/", "127.0.0.1:1", True),
        ("Photos.invalid", "photos.invalid:50051", True),
        ("127.0.0.1.invalid:1", "127.0.0.1.invalid:1", True),
        ("grpc://photos.invalid:1", "photos.invalid:1", False),
    ],
)
def test_addresses_beyond_loopback_mean_tls(text, target, tls):
    address = Address.parse(text)
    assert (address.target, address.tls) == (target, tls)
    assert Address.parse(str(address)) == address


def test_the_pages_link_is_no_address_and_its_key_is_not_repeated(page_link, admin_key):
    with pytest.raises(whosin.InvalidArgumentError, match="no gRPC address") as error:
        whosin.connect(page_link)
    assert admin_key not in str(error.value)


def test_the_link_holds_any_library_id(running):
    fields = parse_qs(urlsplit(running.page_link("a b&c#+é")).fragment)
    assert fields == {"key": [running.admin_key], "library": ["a b&c#+é"]}


def test_the_keys_commands(server, data, library, admin_key, page_link):
    def keys(*arguments):
        done = run(*WHOSIN, "keys", *arguments, WHOSIN_DATA=data)
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    assert (keys("admin"), keys("link")) == (admin_key, page_link)
    secret = keys("create", "Frame", "--role", "read", "--library", library.id)
    (line,) = [line for line in keys("list").splitlines() if library.id in line]
    assert line.split()[2:4] == ["read", "Frame"]
    keys("revoke", line.split()[0])
    with whosin.connect(server, token=secret) as frame, pytest.raises(whosin.UnauthenticatedError):
        frame.access.describe_caller()
    with whosin.connect(server, token=keys("token", library.id, "--role", "upload")) as phone:
        assert phone.access.describe_caller().library_id == library.id
