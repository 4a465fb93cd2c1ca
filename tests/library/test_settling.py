"""When and where a server settles its libraries, and which it keeps in memory."""

import itertools
from contextlib import ExitStack

import pytest

import whosin
from tests.rpc.processes import has_ended, launched, ready, settling_children
from tests.scenes import ANN, BETH, photo_of
from tests.servers import eventually
from whosin import NewPhoto
from whosin_server.app.assembly import Setup, build_core
from whosin_server.library.api.servicer import LibraryServicer
from whosin_server.library.reading import snapshots
from whosin_server.transport.services import Service


@pytest.fixture
def served(models, tmp_path, new_database):
    options = [f"--database={url}"] if (url := new_database()) else []
    with launched(tmp_path, models, *options) as process:
        running = ready(process, tmp_path)
        with whosin.connect(running.address, token=running.admin_key) as client:
            yield process, client


def suggested(library, person_id):
    return library.get_person(person_id).suggested_count


def test_a_library_that_is_written_without_a_lull_is_still_settled(family):
    family.add_photo(photo_of(ANN))
    names = map("Beth {}".format, itertools.count())

    def is_settled_after_a_write():
        family.update_person("beth", name=next(names))
        return suggested(family, "ann")

    eventually(is_settled_after_a_write)


def test_a_large_library_is_settled_by_a_child_that_may_die(served):
    process, client = served
    library, nobody = client.create_library("large"), photo_of()
    list(library.add_photos(NewPhoto(nobody, photo_id=str(number)) for number in range(1000)))
    library.settle()
    eventually(lambda: not settling_children(process))
    library.create_person("Beth", person_id="beth")
    library.add_portrait("beth", photo_of(BETH, shot=99))
    library.add_photo(photo_of(BETH))

    [first] = eventually(lambda: settling_children(process))
    first.kill()
    eventually(lambda: suggested(library, "beth") == 1)

    library.add_photo(photo_of(BETH, shot=1))
    [last] = eventually(lambda: settling_children(process))
    process.terminate()
    assert process.wait(60) == 0
    assert has_ended(last)


def test_an_idle_library_makes_way_in_memory_and_is_read_again(models, monkeypatch):
    monkeypatch.setattr(snapshots, "_IDLE_SECONDS", 0)
    with ExitStack() as cleanup:
        core = build_core(Setup(models), None, cleanup)
        client = whosin.Client(Service.LIBRARY.methods_of(LibraryServicer(core)), cleanup.close)
        libraries = [client.create_library(str(number)) for number in range(10)]
        photos = [library.add_photo(photo_of(ANN)) for library in libraries]
        assert core.snapshots.cached_ids() == list("23456789")
        assert libraries[0].get_photo(photos[0].id) == photos[0]
        assert core.snapshots.cached_ids() == list("34567890")
