import pytest

from tests.folders.disk import JPEG, fill
from whosin_server.folders.metadata import metadata_of
from whosin_server.folders.sidecars import sidecars_of


@pytest.fixture
def read(tmp_path):
    """Return the metadata of a photo that has these files beside it."""

    def read(image=JPEG, *, xmp=None, json=None, name="p.jpg", beside=()):
        files = {name: image, f"{name}.xmp": xmp, f"{name}.json": json, **dict(beside)}
        fill(tmp_path, {name: content for name, content in files.items() if content is not None})
        (sidecars,) = sidecars_of([tmp_path / name]).values()
        return metadata_of(image, sidecars)

    return read
