import pytest

from tests.folders.disk import fill, whosin


@pytest.fixture
def photos(tmp_path):
    return tmp_path / "photos"


@pytest.fixture
def take(library, data, photos):
    """Write some files and import their folder, through the server that runs on `data`."""

    def take(files=None, *options, folder=photos, status=0):
        fill(folder, files or {})
        arguments = ("--data", data, "--library", library.id, *options)
        return whosin("import", folder, *arguments, status=status)

    return take
