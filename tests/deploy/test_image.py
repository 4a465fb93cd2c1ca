"""The image, built on a fresh Debian. It takes minutes: set WHOSIN_TEST_IMAGE=1, or CI=true."""

import json
import os
import shutil
import ssl
import subprocess

import pytest

from tests.scenes import ANN, BETH, photo_of
from tests.servers import ROOT, find_program

pytestmark = pytest.mark.skipif(
    not (os.environ.get("CI") == "true" or os.environ.get("WHOSIN_TEST_IMAGE")),
    reason="slow, and needs root; set WHOSIN_TEST_IMAGE=1",
)


def output_of(*command):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, cwd=ROOT)
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
    return done.stdout.strip()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    made = tmp_path_factory.mktemp("image")
    yield made
    shutil.rmtree(made)  # gigabytes, which pytest would keep


@pytest.fixture(scope="module")
def buildah(folder):
    storage = "--storage-driver=vfs", f"--root={folder / 'store'}", f"--runroot={folder / 'run'}"
    return lambda *arguments: output_of(find_program("buildah"), *storage, *arguments)


@pytest.fixture(scope="module")
def image(buildah, folder, models):
    debian = folder / "debian"
    packages = "--variant=minbase", "--include=python3-venv,ca-certificates"
    output_of(find_program("debootstrap"), *packages, "bookworm", debian)
    base = buildah("from", "scratch")
    buildah("add", base, debian, "/")
    buildah("commit", "--rm", base, "base")
    # The build trusts what this machine trusts, and uses its package index if it names one.
    index = os.environ.get("PIP_INDEX_URL")
    settings = ["[global]", "cert = /run/secrets/ca.pem", f"index-url = {index}" if index else ""]
    (folder / "pip.conf").write_text("\n".join(settings))
    buildah(
        *("build", "--isolation=chroot", "--pull-never", "--build-arg=BASE=localhost/base"),
        f"--secret=id=pip.conf,src={folder / 'pip.conf'}",
        f"--secret=id=ca.pem,src={ssl.get_default_verify_paths().cafile}",
        *("--target=with-models", f"--build-context=models={models}"),
        *("--file=deploy/Dockerfile", "--ignorefile=deploy/Dockerfile.dockerignore"),
        *("--tag=whosin", "."),
    )
    return "localhost/whosin"


def test_the_image_names_a_face_as_an_ordinary_user_and_writes_only_to_tmp(buildah, image, folder):
    album = folder / "album"
    for name, photo in {
        "photos/both.jpg": photo_of(BETH, ANN),
        "people/Ann/1.jpg": photo_of(ANN, shot=99),
        "people/Beth/1.jpg": photo_of(BETH, shot=99),
    }.items():
        (album / name).parent.mkdir(parents=True, exist_ok=True)
        (album / name).write_bytes(photo)
    container = buildah("from", "--pull-never", image)
    entrypoint = json.loads(buildah("inspect", image))["OCIv1"]["config"]["Entrypoint"]

    def inside(*command):
        return buildah("run", "--isolation=chroot", f"-v={album}:/album:ro", container, *command)

    assert inside("id", "-u") == "65532"
    inside("touch", "/tmp/start")
    line = inside(*entrypoint, "identify", "/album/photos", "--people=/album/people", "--json")
    faces = json.loads(line)["faces"]
    assert [face["candidates"][0]["name"] for face in faces] == ["Beth", "Ann"]
    written = inside("sh", "-c", "find / -xdev -user 65532 -newer /tmp/start 2>/dev/null; true")
    assert written
    assert [path for path in written.splitlines() if not path.startswith("/tmp/")] == []
    inside("python", "-c", "import kubernetes, psycopg, obstore, whosin_server.app.serving")
    assert inside("printenv", "LD_LIBRARY_PATH") == "/usr/local/nvidia/lib64"
