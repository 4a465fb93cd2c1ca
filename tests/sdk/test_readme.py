import re
from pathlib import Path

from tests.scenes import ANN, BETH, photo_of


def test_the_readmes_example_runs_as_written(server, admin_key, tmp_path, monkeypatch, capsys):
    readme = (Path(__file__).parents[2] / "README.md").read_text()
    (tmp_path / "ann.jpg").write_bytes(photo_of(ANN, shot=99))
    (tmp_path / "party.jpg").write_bytes(photo_of(ANN, BETH))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("WHOSIN_SERVER", server)
    monkeypatch.setenv("WHOSIN_TOKEN", admin_key)

    exec(re.search(r"```python\n(.*?)```", readme, re.DOTALL)[1], {})

    ann, stranger = capsys.readouterr().out.splitlines()
    assert re.match(r"Ann \d+% for: face", ann)
    assert stranger.startswith("nobody known")
