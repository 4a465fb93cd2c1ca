"""When and where a server settles its libraries."""

import itertools
from concurrent.futures import ThreadPoolExecutor, wait

from tests.scenes import ANN, photo_of
from tests.servers import eventually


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
