"""Finding one person's faces, by a selfie or by a face."""

import io
from zipfile import ZipFile

import pytest

import whosin
from tests.scenes import ANN, BETH, photo_of
from whosin.v1.library_search_pb2 import SearchFacesRequest

SELFIE = photo_of(ANN, shot=50)


@pytest.fixture
def anns(library):
    """Ann's faces, on two days. Beth is beside her each time, and nobody is named."""
    times = ["2024-06-01T12:00:00", "2024-06-01T12:05:00", "2024-08-01T12:00:00"]
    photos = [photo_of(ANN, BETH, shot=n, taken_at=time) for n, time in enumerate(times)]
    return [photo.faces[0] for photo in library.add_photos(photos)]


def found(library, *selfie, **options):
    return {match.face.id for match in library.search_faces(*selfie, **options)}


def test_someone_is_found_whether_or_not_they_are_settled_or_named(library, anns):
    face_ids = {face.id for face in anns}
    for step in (
        lambda: None,
        library.settle,
        lambda: library.label(anns[0].id, new_person_name="A"),
    ):
        step()
        assert found(library, SELFIE) == found(library, face_id=anns[1].id) == face_ids
    probabilities = [match.probability for match in library.search_faces(SELFIE)]
    assert probabilities == sorted(probabilities, reverse=True)
    assert 0.9 < min(probabilities) <= max(probabilities) <= 1


def test_someone_who_is_not_there_is_not_found(library):
    assert not found(library, SELFIE)
    library.add_photo(photo_of(BETH))
    assert not found(library, SELFIE)


def test_a_search_keeps_to_an_event_and_comes_in_pages(library, anns):
    library.settle()
    event_id = library.get_photo(anns[2].photo_id).event_id
    assert found(library, SELFIE, event_id=event_id) == {anns[2].id}
    request = SearchFacesRequest(library_id=library.id, image=SELFIE, page_size=2)
    first = library.api.SearchFaces(request)
    request.page_token = first.next_page_token
    second = library.api.SearchFaces(request)
    assert [*first.matches, *second.matches] == list(library.search_faces(SELFIE))
    assert (len(first.matches), second.next_page_token) == (2, "")


def test_a_search_stores_nothing(library, anns):
    def contents():
        library.export(archive := io.BytesIO())
        with ZipFile(archive) as files:
            return {name: files.read(name) for name in files.namelist() if name.endswith("l")}

    library.settle()
    before = contents()
    assert found(library, SELFIE)
    assert contents() == before


def test_a_face_that_was_said_not_to_be_them_is_not_found(family, anns):
    family.reject(anns[0].id, "ann")
    family.label([face.id for face in anns[1:]], "ann")
    family.settle()
    assert found(family, face_id=anns[1].id) == {face.id for face in anns[1:]}


def test_someone_who_opted_out_is_not_found(family, anns):
    family.erase_person("ann", opt_out=True)
    assert not found(family, SELFIE)


@pytest.mark.parametrize(
    ("image", "cause"),
    [(photo_of(), "no face"), (photo_of(ANN, BETH), "several people"), (b"", "either an image")],
    ids=["nobody", "two", "nothing"],
)
def test_a_selfie_must_show_one_person(library, image, cause):
    with pytest.raises(whosin.InvalidArgumentError, match=cause):
        found(library, image)
