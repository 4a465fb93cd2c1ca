"""The manifest in which a platform lists its photos, a line of JSON for each."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

import msgspec

from whosin import InvalidArgumentError, WhosinError
from whosin.arguments import VisibilityName, given

Id = Annotated[str, msgspec.Meta(min_length=1)] | int


class Box(msgspec.Struct, forbid_unknown_fields=True):
    x: float
    y: float
    width: float
    height: float


class Tag(msgspec.Struct, forbid_unknown_fields=True):
    person: Id
    name: str | None = None
    box: Box | None = None
    by: Literal["person", "machine"] = "person"
    probability: Annotated[float, msgspec.Meta(ge=0, le=1)] | None = None
    removed: bool = False

    def __post_init__(self) -> None:
        if self.probability is not None and self.by != "machine":
            raise ValueError('only a tag with "by": "machine" has a probability')
        if self.removed and self.by == "machine":
            raise ValueError("a machine's tag cannot be removed; give it a lower probability")


class Item(msgspec.Struct, forbid_unknown_fields=True):
    library: Id
    id: Id
    file: str
    taken_at: str | None = None
    latitude: float | None = None
    longitude: float | None = None
    tags: list[Tag] | None = None
    owner: str | int | None = None
    albums: list[Id] | None = None
    visibility: VisibilityName | None = None
    camera: str | None = None
    caption: str | None = None
    comments: list[str] | None = None

    def details(self) -> dict[str, Any]:
        """Return those that are given, as the SDK takes them to add or to update a photo."""
        if (self.latitude is None) != (self.longitude is None):
            raise InvalidArgumentError("give both latitude and longitude, or neither")
        return given(
            taken_at=self.taken_at,
            position=None if self.latitude is None else (self.latitude, self.longitude),
            owner=None if self.owner is None else str(self.owner),
            albums=self.albums and sorted(set(map(str, self.albums))),
            visibility=self.visibility,
            camera=self.camera,
            caption=self.caption,
            comments=self.comments,
        )


def read_manifest(manifest: Path) -> Iterator[tuple[int, Item | WhosinError]]:
    """Yield each line's number, with its item or what is wrong with it."""
    with manifest.open(encoding="utf-8-sig", errors="surrogateescape") as lines:
        for number, line in enumerate(lines, 1):
            if "\0" in line:
                raise InvalidArgumentError(f"{manifest} is not UTF-8 text; save it as UTF-8")
            try:
                if line.strip():
                    # Databases export decimals as text, and data frames ids as 17.0.
                    yield number, msgspec.json.decode(line, type=Item, strict=False)
            except (msgspec.DecodeError, UnicodeError) as error:
                cause = "save the file as UTF-8" if isinstance(error, UnicodeError) else error
                yield number, InvalidArgumentError(f"{manifest}, line {number}: {cause}")
