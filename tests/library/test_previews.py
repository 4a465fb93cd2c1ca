"""Previews that are made on request."""

import io

import pytest
from PIL import Image

import whosin
from tests.scenes import ANN, BETH, photo_of


def test_a_preview_is_made_only_from_the_photos_own_file_and_is_not_kept(library):
    photo = library.add_photo(file := photo_of(ANN, BETH))
    preview = Image.open(io.BytesIO(library.make_preview(photo.id, file)))
    assert (preview.format, preview.size) == ("JPEG", (photo.width, photo.height))
    assert not library.get_photo(photo.id).has_preview
    with pytest.raises(whosin.InvalidArgumentError) as refusal:
        library.make_preview(photo.id, photo_of(BETH))
    assert refusal.value.reason == "WRONG_FILE"
