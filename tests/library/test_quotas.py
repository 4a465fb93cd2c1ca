import pytest

import whosin
from tests.scenes import ANN, photo_of
from whosin import Quota


def refused():
    return pytest.raises(whosin.ResourceExhaustedError, check=lambda error: error.reason == "QUOTA")


def test_photos_are_capped_but_retries_and_freed_room_count(library):
    library.set_quota(Quota(max_photos=1))
    first = library.add_photo(photo_of(ANN))
    assert library.add_photo(photo_of(ANN)).id == first.id
    for add in (library.add_photo, library.queue_photo):
        with refused():
            add(photo_of(ANN, shot=1))
    library.delete_photo(first.id)
    assert library.add_photo(photo_of(ANN, shot=1)).faces


def test_people_are_capped(library):
    library.set_quota(Quota(max_people=1))
    library.create_person("Ann")
    with refused():
        library.create_person("Beth")


def test_the_rate_counts_photos_that_are_not_stored_too(library):
    library.set_quota(Quota(photos_per_minute=1))
    library.identify(photo_of(ANN))
    with refused():
        library.add_photo(photo_of(ANN))


def test_the_deployments_quota_holds_where_a_library_has_none(start):
    with start(quota=Quota(max_people=5)) as client:
        library = client.create_library("a")
        assert library.set_quota(Quota()) == Quota()
        assert library.set_quota(None) == library.describe().quota == Quota(max_people=5)
