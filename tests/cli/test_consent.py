"""`whosin profiles` and `whosin consent`, and the same over HTTP."""

import base64
import json
import os
import shlex

import pytest

from tests.cli.test_manage import command  # noqa: F401 - a fixture
from tests.folders.disk import fill
from tests.http.calls import post
from tests.scenes import ANN, BETH, photo_of

PAIR = photo_of(ANN, BETH)


@pytest.fixture
def run(command, library, data, tmp_path):  # noqa: F811
    """Runs a command on `library`, beside Ann's portrait, and returns what it printed."""
    fill(tmp_path, {"ann.jpg": photo_of(ANN, shot=50)})

    def call(*words, status=0):
        code, output, errors = command(
            shlex.join(map(str, (*words, "--data", data, "--library", library.id)))
        )
        assert code == status, errors
        return output + errors

    return call


def test_a_late_grant_is_found_in_a_folder_and_a_deletion_gives_its_receipt(run, library, tmp_path):
    library.configure(enrolled_only=True)
    photo, user = library.add_photo(PAIR), os.urandom(4).hex()
    fill(tmp_path, {"photos/renamed.jpg": PAIR, "photos/other.jpg": photo_of(BETH)})
    run("profiles", "add", user, "Ann")
    run("profiles", "add-portrait", user, tmp_path / "ann.jpg")
    run("profiles", "grant", user)
    assert f"{user}  Ann  1 portrait  granted to {library.id}" in run("profiles", "list")
    assert f"{photo.id}    2 faces" in run("consent", "discarded")
    said = run("consent", "look-again", tmp_path / "photos")
    assert "Looked again at 1 of 1 photo, and kept 1 more face." in said
    assert [face.name for face in library.get_photo(photo.id).faces] == ["Ann", ""]
    said = run("profiles", "delete", user, "--yes")
    assert f"{library.id}: erased 2 faces and 1 reference photo." in said


def test_a_portrait_erases_from_the_chosen_libraries_alone(run, client, library, tmp_path):
    chosen, spared = (client.create_library(os.urandom(8).hex()) for _ in range(2))
    (photo_id,) = {each.add_photo(PAIR).id for each in (library, chosen, spared)}
    erase = ("consent", "erase", tmp_path / "ann.jpg", "--from", library.id, "--from", chosen.id)

    def erased():
        return [each.get_photo(photo_id).faces[0].erased for each in (library, chosen, spared)]

    assert f"{chosen.id}: would erase 1 face" in run(*erase, "--dry-run")
    assert "no library 'mistyped'" in run(*erase, "--from", "mistyped", "--yes", status=1)
    assert erased() == [False] * 3
    lines = map(json.loads, run(*erase, "--yes", "--json").splitlines())
    assert [line["library_id"] for line in lines] == [library.id, chosen.id]
    assert erased() == [True, True, False]
    for each in (chosen, spared):
        each.delete()


def test_a_template_is_set_listed_and_deleted(run, family, tmp_path):
    family.erase_person("ann", opt_out=True)
    run("consent", "set-template", "Ann", tmp_path / "ann.jpg")
    assert run("consent", "templates") == "ann  Ann\n"
    run("consent", "delete-template", "Ann")
    assert run("consent", "templates") == ""


def test_over_http_only_a_key_for_all_libraries_reaches_a_profile(
    client, library, http_url, admin_key
):
    user, image = os.urandom(4).hex(), base64.b64encode(photo_of(ANN, shot=50)).decode()
    own_key = client.access.create_key("own", role="admin", library_id=library.id).secret
    here = {"profileId": user, "libraryId": library.id}
    for name, fields in [
        ("CreateProfile", {"profile": {"id": user, "name": "Ann"}}),
        ("AddProfilePortrait", {"profileId": user, "image": image}),
        ("GrantProfile", here),
        ("GetProfile", {"profileId": user}),
        ("RevokeProfile", here),
        ("DeleteProfile", {"profileId": user}),
    ]:
        assert post(http_url, name, fields, token=own_key).status == 403
        assert (reply := post(http_url, name, fields, token=admin_key)).status == 200
    assert [each["libraryId"] for each in reply.json["revocations"]] == [library.id]
