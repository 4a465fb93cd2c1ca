"""Giving a library's names back, as CSV or JSON Lines: a row for each name in each photo."""

import csv
import json
import unicodedata
from collections.abc import Iterable, Iterator, Mapping
from typing import TextIO

from whosin import Photo
from whosin_server.folders.selection import Selection

Row = dict[str, str | float | None]

_SIDES = ("x", "y", "width", "height")
_COLUMNS = (
    *("file", "name", "kind", "probability", *_SIDES),
    *("taken_at", "latitude", "longitude", "photo_id", "face_id", "person_id"),
)
_FORMULA_STARTS = ("=", "+", "-", "@")


def rows_of(
    file: str, photo: Photo, names: Mapping[str, str], selection: Selection
) -> Iterator[Row]:
    common: Row = dict.fromkeys(_COLUMNS)
    common |= {"file": file, "photo_id": photo.id, "taken_at": photo.taken_at or None}
    if photo.HasField("position"):
        common |= {"latitude": photo.position.latitude, "longitude": photo.position.longitude}
    sides = () if photo.duration else _SIDES  # a video's boxes lie on its preview
    for kind, faces in (("label", selection.labels(photo)), ("guess", selection.guesses(photo))):
        for face in faces:
            yield {
                **common,
                **{side: round(getattr(face.box, side), 6) for side in sides},
                "name": face.name,
                "kind": kind,
                "probability": face.probability,
                "face_id": face.id,
                "person_id": face.person_id,
            }
    for person_id in photo.mentioned_person_ids:
        yield {**common, "name": names[person_id], "kind": "mention", "person_id": person_id}


def write_json_lines(rows: Iterable[Row], file: TextIO) -> None:
    file.writelines(f"{json.dumps(row)}\n" for row in rows)


def write_csv(rows: Iterable[Row], file: TextIO) -> None:
    writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
    csv.writer(file).writerow(_COLUMNS)
    writer.writerows([_as_text(row[column]) for column in _COLUMNS] for row in rows)


def _as_text(cell: str | float | None) -> str | float | None:
    """Put an apostrophe before what a spreadsheet would run as a formula."""
    if not isinstance(cell, str):
        return cell
    is_formula = unicodedata.normalize("NFKC", cell).lstrip().startswith(_FORMULA_STARTS)
    return f"'{cell}" if is_formula else cell
