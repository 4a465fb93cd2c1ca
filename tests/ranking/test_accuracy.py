"""A guard on accuracy: a small album of real faces, through the command and the shared scorer."""

import json
import subprocess
import sys
from pathlib import Path


def output_of(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def test_people_are_named_from_infancy_on_and_surely_only_when_rightly(shared, models, tmp_path):
    tools, album, result = shared / "tools", tmp_path / "ages", tmp_path / "result.jsonl"
    output_of(
        sys.executable, tools / "make_library.py", shared / "data" / "ages", album, "--seed=0"
    )
    folders = album / "photos", "--people", album / "people", "--models", models
    whosin = Path(sys.executable).with_name("whosin")
    result.write_text(output_of(whosin, "identify", *folders, "--json"))
    figures = json.loads(output_of(sys.executable, tools / "score.py", album, result, "--json"))
    assert figures["faces"] > 200
    assert figures["error"] < 0.08
    assert figures["auto"] > 0.8
    assert figures["rash"] < 0.015
    assert figures["groups"] > 0.9
