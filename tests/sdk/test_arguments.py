import pytest

import whosin
from tests.scenes import ANN, photo_of


def test_a_lone_string_is_one_item_and_not_its_letters(library):
    library.create_person("One", person_id="1")
    library.create_person("Two", person_id="2")
    assert library.create_person("Ann", person_id="12", nicknames="Annie").nicknames == ["Annie"]
    assert library.update_person("12", nicknames="Nan").nicknames == ["Nan"]
    photo = library.add_photo(whosin.NewPhoto(photo_of(ANN), mentions="12"))
    assert photo.mentioned_person_ids == ["12"]
    assert [found.id for found in library.list_photos(people="12")] == [photo.id]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda library: library.create_person("Ann", gender="f"), "not one of female, male"),
        (lambda library: library.get_photo("p", strategy="best"), "not one of adaptive"),
        (lambda library: library.add_photo("a\0b.jpg"), "no file has such a name"),
        (lambda library: library.update_photo("p", image=""), "cannot be read"),
    ],
)
def test_a_bad_argument_is_refused_with_its_cause(library, call, cause):
    with pytest.raises(whosin.InvalidArgumentError, match=cause):
        call(library)


@pytest.mark.parametrize("buffer", [bytearray, memoryview])
def test_any_buffer_is_a_photos_bytes(library, buffer):
    image = photo_of(ANN)
    photo = library.add_photo(buffer(image))
    assert (photo.id, photo.title) == (library.add_photo(image).id, "")
    assert library.identify(buffer(image)).sha256 == photo.sha256
    assert library.update_photo(photo.id, image=buffer(image)).sha256 == photo.sha256
    with pytest.raises(whosin.InvalidArgumentError, match=r"^The file is not an image"):
        library.add_photo(buffer(b"junk"))
