"""Whosin as users install it: outside the checkout, with nothing but what it declares."""

import json
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest

from tests.scenes import ANN, BETH, photo_of

ROOT = Path(__file__).parents[2]
UV = Path(sys.executable).with_name("uv")


def run(*command, **options):
    return subprocess.run(command, capture_output=True, text=True, check=False, **options)


def install(folder, requirement, *options):
    for command in (
        ["venv", "--python", sys.executable, folder],
        ["pip", "install", "--python", folder / "bin/python", *options, requirement],
    ):
        done = run(UV, *command, cwd=folder.parent)
        assert done.returncode == 0, done.stderr
    return folder / "bin"


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    built = run(UV, "build", "--wheel", "--out-dir", folder, ROOT)
    assert built.returncode == 0, built.stderr
    return next(folder.glob("*.whl"))


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_whosin_names_faces_and_keeps_a_library(source, wheel, models, tmp_path):
    if source == "git" and not (ROOT / ".git").exists():
        pytest.skip("needs a git checkout")
    url = wheel.as_uri() if source == "wheel" else f"git+{ROOT.as_uri()}"
    pins = ("--constraint", ROOT / "requirements/server.txt")
    whosin = install(tmp_path / "venv", f"whosin[server] @ {url}", *pins) / "whosin"
    (tmp_path / "people/Ann").mkdir(parents=True)
    (tmp_path / "people/Ann/a.jpg").write_bytes(photo_of(ANN, shot=99))
    (tmp_path / "party.jpg").write_bytes(photo_of(BETH, ANN))
    common = ("party.jpg", "--people", "people", "--models", models)

    identified = run(whosin, "identify", *common, "--json", cwd=tmp_path)
    assert identified.returncode == 0, identified.stderr
    faces = json.loads(identified.stdout)["faces"]
    assert [face["candidates"][0]["name"] for face in faces] == [None, "Ann"]
    migrated = run(whosin, "migrate", "--data", "data", cwd=tmp_path)
    assert migrated.returncode == 0, migrated.stderr
    shutil.rmtree(tmp_path / "venv")


def test_the_wheel_holds_every_file_of_the_packages(wheel):
    tracked = run("git", "ls-files", "services", "clients/python", "clients/web", cwd=ROOT)
    if tracked.returncode:
        pytest.skip("needs a git checkout")
    wanted = {name[name.index("whosin") :] for name in tracked.stdout.split() if "whosin" in name}
    assert wanted <= set(zipfile.ZipFile(wheel).namelist())


def test_the_sdk_works_alone_on_its_oldest_dependencies(wheel, family, server, admin_key, tmp_path):
    programs = install(tmp_path / "venv", wheel, "grpcio==1.71.*", "protobuf==5.29.*")
    listed = run(UV, "pip", "list", "--format=json", "--python", programs / "python")
    assert {each["name"] for each in json.loads(listed.stdout)} == {"whosin", "grpcio", "protobuf"}

    (tmp_path / "ann.jpg").write_bytes(photo_of(ANN))
    program = f"""
import whosin, whosin.aio
library = whosin.connect({server!r}, token={admin_key!r}).library({family.id!r})
print(library.identify("ann.jpg").faces[0].name)
"""
    assert run(programs / "python", "-c", program, cwd=tmp_path).stdout == "Ann\n"
    assert '".[server]"' in run(programs / "whosin", "--help").stderr


def test_every_private_module_of_the_sdk_is_kept_from_the_server():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())
    contracts = settings["tool"]["importlinter"]["contracts"]
    protected = {name for each in contracts for name in each.get("protected_modules", ())}
    private = (ROOT / "clients/python/whosin").glob("_[a-z]*.py")
    assert {f"whosin.{path.stem}" for path in private} <= protected
