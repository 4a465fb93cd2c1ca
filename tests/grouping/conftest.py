import copy
import io
import os

import pytest

from tests.library.conftest import new_database, postgres  # noqa: F401
from tests.scenes import ANN, BETH, photo_of
from whosin import NewPhoto
from whosin_server.app.assembly import Setup, embedded_client


def party_photo(number):
    """Ann is in all five photos, and Beth in the first three."""
    image = photo_of(*([ANN, BETH] if number < 3 else [ANN]), shot=number)
    return NewPhoto(image, photo_id=f"p{number}")


class Party:
    def __init__(self, library):
        self.library = library
        photos = list(library.add_photos(map(party_photo, range(5))))
        self.anns = [photo.faces[0].id for photo in photos]
        self.beths = [photo.faces[1].id for photo in photos[:3]]
        library.settle()
        self.ann, self.beth = self.group_of(self.anns[0]), self.group_of(self.beths[0])

    def group_of(self, face_id):
        return self.library.get_face(face_id, strategy=None).group_id

    def sizes(self):
        return {group.id: group.size for group in self.library.list_groups()}

    def lasting_sizes(self):
        """Return the open groups' sizes, which must not need settling, nor be changed by it."""
        at_once = self.sizes()
        self.library.settle()
        assert self.sizes() == at_once
        return at_once

    def name(self, faces, person_id):
        self.library.create_person(person_id.title(), person_id=person_id)
        self.library.label(faces, person_id)


@pytest.fixture(scope="session")
def embedded(models, new_database):  # noqa: F811
    """Nothing settles in the background here, so a test decides when it happens."""
    with embedded_client(Setup(models, database_url=new_database())) as client:
        yield client


@pytest.fixture(scope="session")
def archive(embedded):
    """The party, analysed once."""
    party = Party(embedded.create_library("party"))
    party.library.export(file := io.BytesIO())
    return party, file.getvalue()


@pytest.fixture
def party(embedded, archive):
    original, content = archive
    fresh = copy.copy(original)
    fresh.library = embedded.import_library(os.urandom(8).hex(), io.BytesIO(content))
    fresh.library.settle()
    return fresh
