"""The same server, from curl, grpcurl and the generated TypeScript client."""

import json

import pytest

from tests.rpc.processes import ROOT, missing, run, tool
from tests.scenes import ANN, BETH, photo_of
from tests.servers import eventually

TYPESCRIPT = ROOT / "clients/typescript"


@pytest.fixture
def file(tmp_path):
    path = tmp_path / "party.jpg"
    path.write_bytes(photo_of(BETH, ANN))
    return path


@pytest.fixture(scope="module")
def example():
    if not (TYPESCRIPT / "node_modules").is_dir():
        missing("npm ci --prefix clients/typescript")
    built = run(tool("npm"), "run", "build", "--prefix", TYPESCRIPT)
    assert built.returncode == 0, built.stdout + built.stderr
    return [tool("node"), TYPESCRIPT / "dist/example.js"]


def names_in(photo):
    return [face["ranking"]["candidates"][0]["name"] for face in photo["faces"]]


def test_curl(http_url, admin_key, family, file):
    def curl(path, *options):
        command = [tool("curl"), "-sSf", "--noproxy", "*", "--oauth2-bearer", admin_key]
        return json.loads(run(*command, *options, http_url + path).stdout)

    upload = f"/v1/upload?library_id={family.id}&photo_id=p"
    curl(f"{upload}&taken_at=2024-06-30T18:05:00+02:00", "--upload-file", file)
    eventually(lambda: curl(upload)["state"] == "UPLOAD_STATE_DONE")
    wanted = json.dumps({"libraryId": family.id, "photoId": "p"})
    photo = curl("/whosin.v1.LibraryService/GetPhoto", "--json", wanted)
    assert (names_in(photo), photo["takenAt"]) == (["Beth", "Ann"], "2024-06-30T18:05:00+02:00")


def test_grpcurl(server, admin_key, family, file):
    grpcurl = [tool("grpcurl"), "-plaintext"]
    assert "whosin.v1.LibraryService" in run(*grpcurl, server, "list").stdout.split()
    assert "SERVING" in run(*grpcurl, server, "grpc.health.v1.Health/Check").stdout.split('"')
    wanted = json.dumps({"libraryId": family.id, "photoId": family.add_photo(file).id})
    call = ["-d", wanted, server, "whosin.v1.LibraryService/GetPhoto"]
    assert "Unauthenticated" in run(*grpcurl, *call).stderr
    answer = run(*grpcurl, "-H", f"Authorization: Bearer {admin_key}", *call)
    assert names_in(json.loads(answer.stdout)) == ["Beth", "Ann"]


@pytest.mark.parametrize("protocol", ["connect", "grpc-web"])
def test_typescript(example, http_url, client, family, file, protocol):
    command = [*example, http_url, family.id, file, protocol]
    token = client.access.create_token(family.id, role="read").secret
    assert run(*command, WHOSIN_TOKEN=token).stdout.split() == ["Beth", "Ann"]
    assert run(*command, WHOSIN_TOKEN="wrong").stderr.startswith("Unauthenticated: ")


@pytest.mark.usefixtures("example")
@pytest.mark.parametrize("protocol", ["connect", "grpc-web"])
def test_typescript_watches(http_url, admin_key, library, protocol):
    program = """
        const [index, url, token, libraryId, protocol] = process.argv.slice(1);
        const { library } = (await import(index)).connect({ url, token, protocol });
        for await (const { changes } of library.watchChanges({ libraryId, fromNow: true })) {
          if (changes.length) {
            console.log(changes[0].personId);
            process.exit();
          }
          await library.createPerson({ libraryId, person: { id: "ann", name: "Ann" } });
        }
    """
    given = [TYPESCRIPT / "dist/index.js", http_url, admin_key, library.id, protocol]
    assert run(tool("node"), "--input-type=module", "-e", program, *given).stdout == "ann\n"
