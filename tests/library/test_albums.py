"""Listing albums."""

from tests.scenes import photo_of
from whosin import NewPhoto


def test_albums_count_their_shown_photos(library):
    photos = {"a": ["day", "night"], "b": ["day"], "c": [], "hidden": ["day", "attic"]}
    for photo_id, albums in photos.items():
        library.add_photo(NewPhoto(photo_of(), photo_id=photo_id, albums=albums))
    library.update_photo("hidden", visibility="hidden")
    listed = [(each.id, each.photo_count, each.cover_photo_id) for each in library.list_albums()]
    assert listed == [("day", 2, "a"), ("night", 1, "a")]
