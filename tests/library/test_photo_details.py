"""What a caller says of a photo: its date however partial, its owner, albums and caption."""

from datetime import date

import pytest

import whosin
from tests.scenes import ANN, photo_of
from whosin import NewPhoto, Visibility

DATED = "2020-05-01T12:00:00"


def titles(photos):
    return [photo.title for photo in photos]


def test_partial_dates_are_sorted_and_searched_and_make_no_event(library):
    given = ["1985", "1985-07", date(1985, 7, 14), "1985-07-14T09:00", "1986", " Unknown"]
    for shot, taken_at in enumerate(given):
        image = photo_of(ANN, shot=shot, taken_at=DATED)
        library.add_photo(NewPhoto(image, title=str(shot), taken_at=taken_at), strategy=None)
    library.settle()
    assert [photo.taken_at for photo in library.list_photos()] == [
        *("1986", "1985-07-14T09:00:00", "1985-07-14", "1985-07", "1985", "")
    ]
    assert titles(library.list_photos(taken_from="1985-07-20", taken_before="1986")) == ["1", "0"]
    assert titles(library.list_photos(taken_from="1986")) == ["4"]
    assert [event.photo_count for event in library.list_events()] == [1]


@pytest.mark.parametrize("text", ["85", "1985-13", "1985-7", "0000", "July 1985"])
def test_a_date_that_cannot_be_read_is_named(library, text):
    with pytest.raises(whosin.InvalidArgumentError, match=f"taken_at is '{text}'"):
        library.add_photo(NewPhoto(photo_of(ANN), taken_at=text))
    with pytest.raises(whosin.InvalidArgumentError, match=f"birth_date is '{text}'"):
        library.create_person("Ann", birth_date=text)


@pytest.mark.parametrize("born", ["2020", "2020-04"])
def test_someone_may_be_in_a_photo_of_the_period_of_their_birth(family, born):
    assert family.update_person("ann", birth_date=born).birth_date == born
    photo = family.add_photo(photo_of(ANN, taken_at=DATED))
    assert photo.faces[0].name == "Ann"


def test_details_are_stored_added_to_and_changed(library):
    image = photo_of(ANN)
    first = NewPhoto(image, owner="u1", albums=["a"], caption="Hi", comments=["x"], camera="c")
    library.add_photo(first)
    photo = library.add_photo(NewPhoto(image, albums=["b"]))
    assert (photo.owner, photo.album_ids, photo.caption) == ("u1", ["a", "b"], "Hi")
    assert (photo.comments, photo.camera) == (["x"], "c")
    assert photo.visibility == Visibility.VISIBILITY_SHOWN

    photo = library.update_photo(photo.id, albums=[], comments=[], visibility="hidden")
    assert (photo.owner, photo.album_ids, photo.comments) == ("u1", [], [])
    assert photo.visibility == Visibility.VISIBILITY_HIDDEN
