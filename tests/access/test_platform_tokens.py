import json
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec, rsa

import whosin
from tests.http.calls import post
from tests.servers import eventually
from whosin_server.app.assembly import Setup
from whosin_server.app.serving import Listening, serving
from whosin_server.transport.access.settings import Access, Platform
from whosin_server.transport.services import Service

KEY, STRANGERS_KEY = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
RSA_KEY = rsa.generate_private_key(65537, 2048)
SHARED_SECRET = "s" * 32


def server_trusting(port, folder, models):
    return serving(
        [Service.LIBRARY],
        Setup(models),
        data=folder / "data",
        listening=Listening(port=0, http_port=0),
        access=Access(platform=Platform(f"http://127.0.0.1:{port}/jwks.json", issuer="photos")),
    )


@contextmanager
def trusting(folder, models):
    """Run a platform that publishes the folder's jwks.json, and a server that trusts it."""
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as platform:
        threading.Thread(target=platform.serve_forever, args=[0.01], daemon=True).start()
        with server_trusting(platform.server_port, folder, models) as running:
            yield running
        platform.shutdown()


def publish(folder):
    public = jwt.algorithms.ECAlgorithm.to_jwk(KEY.public_key(), as_dict=True)
    public_rsa = jwt.algorithms.RSAAlgorithm.to_jwk(RSA_KEY.public_key(), as_dict=True)
    symmetric = jwt.algorithms.HMACAlgorithm.to_jwk(SHARED_SECRET, as_dict=True)
    published = [
        public | {"kid": "1"},
        public_rsa | {"kid": "rsa"},
        public_rsa | {"kid": "rs256", "alg": "RS256"},
        public_rsa | {"kid": "encryption", "use": "enc"},
        symmetric | {"kid": "symmetric"},
        {"kid": "of a kind yet to come", "kty": "new"},
    ]
    (folder / "jwks.json").write_text(json.dumps({"keys": published}))


@pytest.fixture(scope="module")
def trusted(tmp_path_factory, models):
    folder = tmp_path_factory.mktemp("platform")
    publish(folder)
    with trusting(folder, models) as running:
        with whosin.connect(running.address, token=running.admin_key) as admin:
            admin.create_library("mine")
        yield running


def signed(key=KEY, algorithm="ES256", kid="1", age=0, lifetime=600, **changes):
    issued = time.time() - age
    claims = {"iss": "photos", "aud": "whosin", "iat": issued, "exp": issued + lifetime}
    claims |= {"whosin_library": "mine", "whosin_role": "read", **changes}
    return jwt.encode(
        {k: v for k, v in claims.items() if v is not None}, key, algorithm, {"kid": kid}
    )


def describe(running, token, library_id="mine"):
    with whosin.connect(running.address, token=token) as client:
        return client.library(library_id).describe()


def test_a_signed_token_opens_its_library_in_its_role(trusted):
    assert describe(trusted, signed()).id == "mine"
    with pytest.raises(whosin.PermissionDeniedError):
        describe(trusted, signed(), "yours")
    with pytest.raises(whosin.PermissionDeniedError):
        describe(trusted, signed(whosin_role="upload"))


@pytest.mark.parametrize("algorithm", ["RS256", "RS384", "RS512", "PS256", "PS384", "PS512"])
def test_an_rsa_key_that_names_no_algorithm_serves_for_any(trusted, algorithm):
    assert describe(trusted, signed(RSA_KEY, algorithm, "rsa")).id == "mine"


@pytest.mark.parametrize(
    "fault",
    [
        {"key": STRANGERS_KEY},
        {"key": None, "algorithm": "none"},
        {"key": SHARED_SECRET, "algorithm": "HS256"},
        {"key": SHARED_SECRET, "algorithm": "HS256", "kid": "symmetric"},
        {"key": SHARED_SECRET, "algorithm": "HS256", "kid": "rsa"},
        {"key": RSA_KEY, "algorithm": "PS256", "kid": "rs256"},
        {"key": RSA_KEY, "algorithm": "RS256", "kid": "encryption"},
        {"kid": "rsa"},
        {"kid": "unknown"},
        {"age": 700},
        {"age": -700},
        {"lifetime": 25 * 3600},
        {"exp": None},
        {"iat": None},
        {"iss": "another"},
        {"aud": "another"},
        {"whosin_role": "admin"},
        {"whosin_role": ["read"]},
        {"whosin_library": ""},
        {"whosin_library": None},
        {"whosin_library": ["mine"]},
    ],
)
def test_a_faulty_token_is_refused(trusted, fault):
    with pytest.raises(whosin.UnauthenticatedError):
        describe(trusted, signed(**fault))


@pytest.mark.parametrize("text", ["x", "a.b.c", "e30.e30.", "W10.W10.W10"])
def test_what_is_no_token_is_refused(trusted, text):
    with pytest.raises(whosin.UnauthenticatedError):
        describe(trusted, text)


def test_a_token_for_a_deleted_library_does_not_open_a_later_one(trusted):
    old = signed(whosin_library="twice", age=2)
    with whosin.connect(trusted.address, token=trusted.admin_key) as admin:
        first = admin.create_library("twice")
        assert describe(trusted, old, "twice").id == "twice"
        first.delete()
        admin.create_library("twice", reuse_deleted_id=True)
    with pytest.raises(whosin.UnauthenticatedError, match="earlier library"):
        describe(trusted, old, "twice")
    assert describe(trusted, signed(whosin_library="twice"), "twice").id == "twice"


def ask(running, token):
    return post(running.http_url, "DescribeCaller", {}, service="AccessService", token=token)


def test_a_platform_that_is_down_is_not_the_callers_fault_and_may_come_back(tmp_path, models):
    with trusting(tmp_path, models) as running:
        reply = ask(running, signed())
        assert (reply.status, reply.reason) == (503, "JWKS_UNAVAILABLE")
        publish(tmp_path)
        eventually(lambda: ask(running, signed()).status == 200)


def test_a_platform_that_hangs_locks_out_nobody_with_a_key(tmp_path, models):
    crowd = 300  # more than the server has threads
    with (
        socket.create_server(("127.0.0.1", 0)) as silent,
        server_trusting(silent.getsockname()[1], tmp_path, models) as running,
        ThreadPoolExecutor(crowd) as threads,
    ):
        replies = threads.map(partial(ask, running), [signed()] * crowd)
        with silent.accept()[0]:
            assert ask(running, running.admin_key).status == 200
            assert {reply.reason for reply in replies} == {"JWKS_UNAVAILABLE"}


def test_public_keys_come_only_over_tls():
    with pytest.raises(whosin.InvalidArgumentError, match="https"):
        Platform("http://photos.invalid/jwks.json", issuer="photos")


def test_a_signed_token_names_a_subject_and_albums(trusted):
    token = signed(whosin_role="tag", whosin_subject="kim", whosin_albums=["party"])
    with whosin.connect(trusted.address, token=token) as client:
        caller = client.access.describe_caller()
        with pytest.raises(whosin.PermissionDeniedError, match="album 'other'"):
            list(client.library("mine").list_photos(album_id="other"))
    assert (caller.subject, caller.album_ids) == ("kim", ["party"])


@pytest.mark.parametrize("claim", ["whosin_subject", "whosin_albums"])
@pytest.mark.parametrize("value", ["", [], [""], 7, [7], "\ud800"], ids=ascii)
def test_a_limit_that_is_empty_or_no_id_is_refused(trusted, claim, value):
    with pytest.raises(whosin.UnauthenticatedError, match=claim):
        describe(trusted, signed(**{claim: value}))
