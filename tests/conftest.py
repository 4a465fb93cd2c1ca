import os
from pathlib import Path

import pytest
from hypothesis import settings

ROOT = Path(__file__).parent.parent

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def models():
    """The folder that `make test-models` fills."""
    return Path(os.environ.get("WHOSIN_MODELS", ROOT / ".cache" / "models"))


@pytest.fixture(scope="session")
def shared():
    """Albums and format samples that may not be committed; tests that need them are optional."""
    folder = ROOT.parent / "shared"
    if not folder.is_dir():
        pytest.skip("needs ../shared")
    return folder
