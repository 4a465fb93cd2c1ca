"""The optional parts of an install, as `[project.optional-dependencies]` lists them."""

import shlex
import sys
from importlib.util import find_spec
from typing import Literal

from whosin.errors import FailedPreconditionError

Extra = Literal["server", "plots", "training", "kubernetes"]

_MODULES: dict[Extra, tuple[str, ...]] = {
    "server": ("typer", "onnxruntime"),
    "plots": ("matplotlib",),
    "training": ("autograd", "sklearn"),
    "kubernetes": ("kubernetes",),
}


def require_extra(extra: Extra, needed_by: str) -> None:
    """Raise an error that says what to install, unless the extra is there."""
    if not all(map(find_spec, _MODULES[extra])):
        raise FailedPreconditionError(
            f"{needed_by} needs the `{extra}` extra. In Whosin's checkout, run: "
            f'{shlex.quote(sys.executable)} -m pip install ".[{extra}]"',
            reason="EXTRA_MISSING",
        )
