"""An album's truth file: where each face is, and whose."""

import difflib
import math
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from whosin.errors import InvalidArgumentError
from whosin_server.common.validation import folded_name
from whosin_server.evaluation.table import Row, read_rows

COLUMNS = ("file", "x", "y", "size", "name")
UNSCORED_FACES_KIND = "real"
"""A row of this `kind` says that the album has faces which the file does not list."""


@dataclass(frozen=True)
class Spot:
    """Where a face is."""

    photo: Path
    x: float
    y: float
    """The centre, in fractions of the upright photo."""
    size: float
    """The height, as a fraction of the photo's."""


@dataclass(frozen=True)
class KnownFace:
    spot: Spot
    name: str
    """Folded; empty for someone who is not in the address book."""
    kind: str = ""


@dataclass(frozen=True)
class Truth:
    faces: Sequence[KnownFace]

    @property
    def lists_every_face(self) -> bool:
        return all(face.kind not in ("", UNSCORED_FACES_KIND) for face in self.faces)


def read_truth(path: Path, photos: Iterable[Path], names: Collection[str]) -> Truth:
    """Read the file, checking that it speaks only of these photos and people."""
    by_ending = _index_by_ending(photos)
    known = {folded_name(name): name for name in names}
    line_of: dict[tuple[Path, float, float], int] = {}
    faces = []
    for row in read_rows(path, COLUMNS, optional=("kind",)):
        photo = _find_photo(row, by_ending)
        x, y, size = (_fraction(row, column) for column in ("x", "y", "size"))
        if size == 0:
            raise row.error("size is 0")
        if (first := line_of.setdefault((photo, x, y), row.line)) != row.line:
            raise row.error(f"this face is already on line {first}")
        kind = folded_name(row.cells.get("kind", ""))
        faces.append(KnownFace(Spot(photo, x, y, size), _find_name(row, known), kind))
    if not any(face.name for face in faces):
        raise InvalidArgumentError(
            f"{path} lists no face with a name, so there is nothing to score"
        )
    return Truth(faces)


def _index_by_ending(photos: Iterable[Path]) -> dict[tuple[str, ...], list[Path]]:
    """A photo may be given by its name alone, or with any number of its folders."""
    index = defaultdict(list)
    for photo in photos:
        parts = _folded_parts(photo.absolute().as_posix())
        for start in range(len(parts)):
            index[parts[start:]].append(photo)
    return dict(index)


def _folded_parts(path: str) -> tuple[str, ...]:
    parts = folded_name(path).replace("\\", "/").split("/")
    return tuple(part for part in parts if part not in ("", "."))


def _find_photo(row: Row, by_ending: Mapping[tuple[str, ...], list[Path]]) -> Path:
    given = row.cells["file"]
    matches = by_ending.get(_folded_parts(given), [])
    if not matches:
        raise row.error(f"file is {given!r}, and the album has no such photo")
    exact = [photo for photo in matches if photo.as_posix().endswith(f"/photos/{given}")]
    if len(matches) > 1 and len(exact) != 1:
        raise row.error(f"file {given!r} could be {matches[0]} or {matches[1]}; add its folder")
    return (exact or matches)[0]


def _fraction(row: Row, column: str) -> float:
    given = folded_name(row.cells[column])
    # Nothing here is above 1, so a comma can only be a decimal one.
    digits = given.removeprefix("'").removesuffix("%").replace(",", ".")
    try:
        value = float(digits) / (100 if given.endswith("%") else 1)
    except ValueError:
        value = math.nan
    if not 0 <= value <= 1:
        raise row.error(f"{column} is {given!r}, not a fraction of the photo from 0 to 1")
    return value


def _find_name(row: Row, known: Mapping[str, str]) -> str:
    given = row.cells["name"]
    name = folded_name(given)
    if name and name not in known:
        close = [f"write {known[c]!r}, or " for c in difflib.get_close_matches(name, known, n=1)]
        raise row.error(
            f"name is {given!r}, who has no folder in people/; "
            f"{''.join(close)}leave it empty for a stranger"
        )
    return name
