"""When and where a server settles its libraries."""

import itertools
from concurrent.futures import ThreadPoolExecutor, wait

from tests.library.test_durability import labelled_library, other_recogniser
from tests.scenes import ANN, first_names, photo_of
from tests.servers import eventually
from whosin_server.library.analysis import reembedding


def suggested(library, person_id):
    return library.get_person(person_id).suggested_count


def test_a_library_that_is_written_without_a_lull_is_still_settled(family):
    family.add_photo(photo_of(ANN))
    names = map("Beth {}".format, itertools.count())

    def is_settled_after_a_write():
        family.update_person("beth", name=next(names))
        return suggested(family, "ann")

    eventually(is_settled_after_a_write)


def test_a_server_without_jobs_waits_for_one_that_takes_them(start):
    with start(takes_jobs=False) as client:
        library = client.create_library("home")
        library.create_person("Ann", person_id="ann")
        library.add_portrait("ann", photo_of(ANN, shot=99))
        assert library.add_photo(photo_of(ANN)).faces[0].person_id == "ann"
        with ThreadPoolExecutor() as pool:
            waiting = pool.submit(library.settle, rebuild=True)
            assert not wait([waiting], timeout=1).done
            assert not suggested(library, "ann")
            with start():
                assert waiting.result().settled
        assert suggested(library, "ann") == 1


def test_a_large_library_is_described_again_in_the_background_and_stays_listed(
    start, tmp_path, models, monkeypatch
):
    monkeypatch.setattr(reembedding, "MOST_FACES_IN_A_CALL", 2)
    manifest, version = other_recogniser(tmp_path, models, "next")
    with start() as client:
        labelled_library(client).settle()
        groups = [group.id for group in client.library("home").list_groups()]
    with start(recogniser=manifest, takes_jobs=False) as client:
        library = client.library("home")
        assert [face.name for face in library.get_photo("open").faces] == ["Ann", "Beth"]
        assert [group.id for group in library.list_groups()] == groups != []
        assert not library.describe().model.startswith(version)
        assert not library.describe().settled
        with start(recogniser=manifest):
            assert library.settle().model.startswith(version)
        assert first_names(library.get_photo("open")) == ["Ann", "Beth"]


def test_an_old_replica_does_not_move_a_library_back_but_a_rollback_does(start, tmp_path, models):
    manifest, version = other_recogniser(tmp_path, models, "next")
    with start() as old:
        library = labelled_library(old)
        library.settle()
        with start(recogniser=manifest) as new:
            assert new.library("home").settle().model.startswith(version)
        assert [face.name for face in library.get_photo("open").faces] == ["Ann", "Beth"]
        assert library.describe().model.startswith(version)
    with start() as rolled_back:
        assert not rolled_back.library("home").settle().model.startswith(version)
