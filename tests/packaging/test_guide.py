"""The platform guide's examples, run in order against the server that its first one starts."""

import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

import whosin
from tests.scenes import ANN, BETH, photo_of
from tests.servers import ROOT, eventually, find_program

GUIDE = "".join((ROOT / "docs" / page).read_text() for page in ("platform.md", "sharing.md"))
EXAMPLES = re.findall(r"```(\w+)\n(.*?)```", GUIDE, re.DOTALL)


@pytest.fixture
def http_address(models, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    programs = [Path(sys.executable).parent, Path(find_program("curl")).parent, os.defpath]
    variables = {
        "PATH": os.pathsep.join(map(str, programs)),
        "NO_PROXY": "*",
        "WHOSIN_DATA": tmp_path / "data",
        "WHOSIN_MODELS": models,
        "WHOSIN_GRPC_PORT": 0,
        "WHOSIN_HTTP_PORT": 0,
    }
    for name, value in variables.items():
        monkeypatch.setenv(name, str(value))
    with subprocess.Popen(shlex.split(EXAMPLES[0][1]), stdout=subprocess.PIPE, text=True) as server:
        try:
            monkeypatch.setenv("WHOSIN_SERVER", server.stdout.readline().split()[-1])
            yield re.search(r"http://([^/]+)", server.stdout.readline())[1]
        finally:
            server.terminate()


def test_the_guide_runs_as_written(http_address, monkeypatch, capsys):
    Path("17").mkdir()
    Path("ann.jpg").write_bytes(photo_of(ANN, shot=99))
    Path("party.jpg").write_bytes(photo_of(ANN, BETH))
    Path("17/90211.jpg").write_bytes(photo_of(BETH, ANN, shot=1))
    names = {}

    for language, code in EXAMPLES[1:]:
        if language == "python":
            exec(code, names)
        elif language == "json":
            Path("photos.jsonl").write_text(code)
        else:
            script = code.replace("127.0.0.1:8051", http_address) + 'echo; echo "$WHOSIN_TOKEN"'
            variables = os.environ | {"token": names.get("token", "")}
            printed = subprocess.check_output(["sh", "-ec", script], env=variables, text=True)
            monkeypatch.setenv("WHOSIN_TOKEN", printed.split()[-1])
        if "--upload-file" in code:
            done = whosin.UploadState.UPLOAD_STATE_DONE
            eventually(lambda done=done: names["library"].get_upload("party").state == done)

    assert re.fullmatch(r"Is this Ann\? \d+%\n", capsys.readouterr().out)
    assert names["chips"][0].id in names["receipt"].face_ids
    ann = names["shared"].faces[0]
    assert (names["shared"].owner, names["shared"].album_ids) == ("ann", ["day"])
    assert [match.face.id for match in names["matches"]] == [ann.id]
    assert ann.id in names["revocation"].receipt.face_ids
    tags = names["tags"]
    assert tags["party"] == {"ann"}
    with names["client"]:
        names["library"].settle()
        next(names["mirror"](tags, names["cursor"]))
    assert tags == {"party": {"beth"}, "90211": {"beth"}}
