"""How the library knows which models its workers run."""

from contextlib import ExitStack

import whosin
from tests.library.test_durability import other_recogniser
from tests.scenes import ANN, BETH, first_names, photo_of
from tests.servers import free_port
from whosin_server.app.assembly import Setup, build_core
from whosin_server.app.serving import Listening, serving
from whosin_server.library.api.servicer import LibraryServicer
from whosin_server.transport.services import Service


def with_ann(client):
    library = client.create_library("home")
    library.create_person("Ann", person_id="ann")
    library.add_portrait("ann", photo_of(ANN, shot=99))
    return library


def test_adding_and_reading_a_photo_ask_no_worker_for_its_version(models):
    calls = []

    def record(_, name, call):
        return lambda request: calls.append(name) or call(request)

    with ExitStack() as cleanup:
        servicer = LibraryServicer(build_core(Setup(models), None, cleanup, record))
        library = with_ann(whosin.Client(Service.LIBRARY.methods_of(servicer), cleanup.close))
        library.add_photo(photo_of(ANN, shot=1))  # the first ranking asks for the calibration
        calls.clear()
        photo = library.add_photo(photo_of(ANN))
        assert first_names(library.get_photo(photo.id)) == ["Ann"]
    assert (calls.count("DescribeFaces"), calls.count("DescribeClothes")) == (1, 1)


def test_a_worker_that_comes_back_with_another_model_is_noticed(models, tmp_path):
    manifest, version = other_recogniser(tmp_path, models, "turned")
    there, here = Listening(port=free_port()), Listening(port=0, http_port=0)
    setup = Setup(models, addresses={Service.RECOGNITION: f"127.0.0.1:{there.port}"})
    with (
        serving([Service.LIBRARY], setup, data=tmp_path, listening=here) as running,
        whosin.connect(running.address, token=running.admin_key) as client,
    ):
        with serving([Service.RECOGNITION], Setup(models), data=tmp_path, listening=there):
            library = with_ann(client)
            photo = library.add_photo(photo_of(ANN, BETH))
            library.settle()
        with serving(
            [Service.RECOGNITION], Setup(models, manifest), data=tmp_path, listening=there
        ):
            library.create_person("Beth", person_id="beth")
            library.label(photo.faces[1].id, "beth")
            assert first_names(library.add_photo(photo_of(ANN, BETH, shot=1))) == ["Ann", "Beth"]
            assert first_names(library.get_photo(photo.id)) == ["Ann", "Beth"]
            assert library.describe().model.startswith(version)
