import os
from functools import partial
from pathlib import Path

import pytest
from hypothesis import settings

import whosin
from tests.scenes import ANN, BETH, photo_of
from whosin_server.app.assembly import Setup
from whosin_server.app.serving import Listening, serving
from whosin_server.folders.import_state import forget_erased
from whosin_server.transport.services import Service

ROOT = Path(__file__).parent.parent

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def models():
    """The folder that `make test-models` fills."""
    return Path(os.environ.get("WHOSIN_MODELS", ROOT / ".cache" / "models")).resolve()


@pytest.fixture(scope="session")
def shared():
    """Albums and format samples that may not be committed; tests that need them are optional."""
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("needs ../shared")
    return folder


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    """The folder in which `server` keeps its database."""
    return tmp_path_factory.mktemp("data")


@pytest.fixture(scope="session")
def running(models, data):
    """A real server on free ports, as `whosin serve` starts it."""
    services, listening = [Service.LIBRARY, Service.FUSION], Listening(port=0, http_port=0)
    with serving(
        services,
        Setup(models),
        data=data,
        listening=listening,
        on_erased=partial(forget_erased, data),
    ) as started:
        yield started


@pytest.fixture(scope="session")
def server(running):
    return running.address


@pytest.fixture(scope="session")
def http_url(running):
    return running.http_url


@pytest.fixture(scope="session")
def admin_key(running):
    return running.admin_key


@pytest.fixture(scope="session")
def page_link(running):
    return running.page_link()


@pytest.fixture(scope="session")
def client(server, admin_key):
    with whosin.connect(server, token=admin_key) as connected:
        yield connected


@pytest.fixture
def library(client):
    """An empty library on a real server."""
    created = client.create_library(os.urandom(8).hex())
    yield created
    created.delete()


@pytest.fixture
def family(library):
    """A library that knows "ann" and "beth" from one portrait each."""
    for person_id, head in (("ann", ANN), ("beth", BETH)):
        library.create_person(person_id.title(), person_id=person_id)
        library.add_portrait(person_id, photo_of(head, shot=99))
    return library
