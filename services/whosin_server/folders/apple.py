"""Apple's photo libraries: folders that hold each photo several times, and are Photos' alone."""

import os
from itertools import pairwise
from pathlib import Path

from whosin_server.common.file_rules import APPLE_LIBRARY_SUFFIXES, APPLE_ORIGINALS

PERMISSION_ADVICE = (
    "give your terminal Full Disk Access, in System Settings under Privacy & Security, and start "
    "it again"
)


def is_in_library(path: Path) -> bool:
    """Say whether this is a library or lies in one, by whatever links it is reached."""
    return any(
        part.lower().endswith(APPLE_LIBRARY_SUFFIXES) for part in Path(os.path.realpath(path)).parts
    )


def is_derived(path: Path) -> bool:
    """Say whether this is one of a library's previews, edits or databases."""
    parts = [part.lower() for part in path.parts]
    return any(
        outer.endswith(APPLE_LIBRARY_SUFFIXES) and inner not in APPLE_ORIGINALS
        for outer, inner in pairwise(parts)
    )
