"""The generated reference. `make check-reference` says whether the committed copy is stale."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import httpx2
import jsonschema
import openapi_spec_validator
import pytest

from tests.scenes import ANN, BETH, photo_of

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module")
def openapi():
    return json.loads((ROOT / "docs/reference/openapi.json").read_text())


def test_the_openapi_description_is_valid(openapi):
    openapi_spec_validator.validate(openapi)


def test_the_http_port_answers_as_described(openapi, family, http_url, admin_key):
    schemas = openapi["components"]["schemas"]
    closed = {name: schema | {"additionalProperties": False} for name, schema in schemas.items()}
    face = family.add_photo(photo_of(ANN, BETH, taken_at="2024-04-13T12:00:00")).faces[0]
    family.settle()

    def call(verb, path, **request):
        headers = {"authorization": f"Bearer {admin_key}"}
        response = httpx2.request(verb, http_url + path, headers=headers, **request)
        described = openapi["paths"][path][verb]["responses"][str(response.status_code)]
        if schema := described["content"][response.headers["content-type"]].get("schema"):
            jsonschema.validate(response.json(), schema | {"components": {"schemas": closed}})

    for method in ("GetLibrary", "ListPeople", "ListPhotos", "ListEvents", "ListChanges"):
        call("post", f"/whosin.v1.LibraryService/{method}", json={"libraryId": family.id})
    wanted = {"libraryId": family.id, "faceId": face.id, "ranking": {}}
    call("post", "/whosin.v1.LibraryService/GetFace", json=wanted)
    token = {"libraryId": family.id, "role": "ROLE_READ", "lifetime": "60s"}
    call("post", "/whosin.v1.AccessService/CreateToken", json=token)
    upload = {"library_id": family.id, "photo_id": "party"}
    call("put", "/v1/upload", params=upload, content=photo_of(ANN))
    call("get", "/v1/upload", params=upload)
    call("get", "/v1/picture", params={"library_id": family.id, "face_id": face.id})


def test_a_stale_reference_fails_the_check(tmp_path):
    for name in ("buf.yaml", "clients", "scripts"):
        (tmp_path / name).symlink_to(ROOT / name)
    protos = shutil.copytree(ROOT / "protos", tmp_path / "protos")

    def generate(*options):
        command = [sys.executable, "-m", "scripts.reference", *options]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    assert generate().returncode == 0
    assert generate("--check").returncode == 0
    proto = protos / "whosin/v1/photo.proto"
    proto.write_text(proto.read_text().replace("// A place on Earth", "// A spot on Earth"))
    assert "api.md is stale" in generate("--check").stderr
