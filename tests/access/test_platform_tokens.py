import json
import threading
import time
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec

import whosin
from whosin_server.app.assembly import Setup
from whosin_server.app.serving import Listening, serving
from whosin_server.transport.access.settings import Access, Platform
from whosin_server.transport.services import Service

KEY, STRANGERS_KEY = (ec.generate_private_key(ec.SECP256R1()) for _ in range(2))
SHARED_SECRET = "s" * 32


@contextmanager
def trusting(folder, models):
    """Run a platform that publishes the folder's jwks.json, and a server that trusts it."""
    handler = partial(SimpleHTTPRequestHandler, directory=folder)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as platform:
        threading.Thread(target=platform.serve_forever, args=[0.01], daemon=True).start()
        url = f"http://127.0.0.1:{platform.server_port}/jwks.json"
        with serving(
            [Service.LIBRARY],
            Setup(models),
            data=folder / "data",
            listening=Listening(port=0, http_port=0),
            access=Access(platform=Platform(url, issuer="photos")),
        ) as running:
            yield running
        platform.shutdown()


@pytest.fixture(scope="module")
def trusted(tmp_path_factory, models):
    folder = tmp_path_factory.mktemp("platform")
    public = jwt.algorithms.ECAlgorithm.to_jwk(KEY.public_key(), as_dict=True)
    symmetric = jwt.algorithms.HMACAlgorithm.to_jwk(SHARED_SECRET, as_dict=True)
    published = [public | {"kid": "1"}, symmetric | {"kid": "symmetric"}]
    (folder / "jwks.json").write_text(json.dumps({"keys": published}))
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


@pytest.mark.parametrize(
    "fault",
    [
        {"key": STRANGERS_KEY},
        {"key": None, "algorithm": "none"},
        {"key": SHARED_SECRET, "algorithm": "HS256"},
        {"key": SHARED_SECRET, "algorithm": "HS256", "kid": "symmetric"},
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


def test_a_platform_that_is_down_is_not_the_callers_fault(tmp_path, models):
    with (
        trusting(tmp_path, models) as running,
        pytest.raises(whosin.UnavailableError, match="public keys"),
    ):
        describe(running, signed())


def test_public_keys_come_only_over_tls():
    with pytest.raises(whosin.InvalidArgumentError, match="https"):
        Platform("http://photos.invalid/jwks.json", issuer="photos")
