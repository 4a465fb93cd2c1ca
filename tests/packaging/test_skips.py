import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize(
    ("options", "status"),
    [([], 0), (["--forbid-skips"], 1), (["--forbid-skips", "--numprocesses=1"], 1)],
)
def test_a_skip_is_listed_with_its_reason_and_can_fail_the_run(options, status, tmp_path):
    test = tmp_path / "test_it.py"
    test.write_text("import pytest\ndef test_it(): pytest.skip('needs a projector')")
    command = [sys.executable, "-m", "pytest", "--config-file=pyproject.toml", *options, test]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    assert done.returncode == status, done.stdout
    assert "needs a projector" in done.stdout
