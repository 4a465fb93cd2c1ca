"""Reading the names in XMP: MWG and Microsoft face regions, and IPTC's list of people."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass

from whosin.errors import InvalidArgumentError
from whosin_server.common.xmp import Element, field_of
from whosin_server.folders.areas import Area
from whosin_server.folders.limits import MAX_NAMES_IN_PHOTO

RDF = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}"
MWG = "{http://www.metadataworkinggroup.com/schemas/regions/}"
AREA = "{http://ns.adobe.com/xmp/sType/Area#}"
DIMENSIONS = "{http://ns.adobe.com/xap/1.0/sType/Dimensions#}"
PEOPLE = "{http://iptc.org/std/Iptc4xmpExt/2008-02-29/}PersonInImage"

_MICROSOFT = "ns.microsoft.com/photo/1.2/t"
_LEAST_SIDE, _GREATEST_SIDE = 1e-4, 2


@dataclass(frozen=True)
class Mark:
    """A name, a face's area or both, as a file gives them."""

    name: str
    area: Area | None = None
    """In stored pixels, before orientation."""
    is_broken: bool = False
    """It has an area, but not one that can be read."""
    is_guess: bool = False
    """Whosin exported it, and nobody has confirmed it."""
    may_be_upright: bool = False
    """Its writer may have applied the orientation already."""
    drawn_on: tuple[float, float] | None = None
    """The width and height that the photo had then."""


def marks_in(root: Element) -> list[Mark]:
    """Return all that a packet says, the most precise format first."""
    size = dimensions_of(root)
    formats = (
        [mwg_mark(item, size) for item in mwg_faces(root)],
        list(_microsoft_marks(root)),
        [Mark(item.text or "") for item in items_of(root, PEOPLE)],
    )
    if max(map(len, formats)) > MAX_NAMES_IN_PHOTO:
        raise too_many_names()
    return [mark for marks in formats for mark in marks]


def too_many_names() -> InvalidArgumentError:
    return InvalidArgumentError(
        f"it has more than the limit of {MAX_NAMES_IN_PHOTO:,} names", reason="TOO_LARGE"
    )


def guess_notice(name: str) -> str:
    """Start the description of an exported guess. A name corrected elsewhere no longer fits it."""
    return f"Guessed by Whosin: {name}, "


def items_of(root: Element, array: str) -> list[Element]:
    found = next(root.iter(array), None)
    return [] if found is None else found.findall(f"*/{RDF}li")


def mwg_faces(root: Element) -> list[Element]:
    items = items_of(root, f"{MWG}RegionList")
    return [item for item in items if field_of(item, f"{MWG}Type").lower() == "face"]


def mwg_mark(item: Element, size: tuple[float, float] | None) -> Mark:
    name = field_of(item, f"{MWG}Name")
    fields = [field_of(item, AREA + letter) for letter in "xywh"]
    area = None
    with suppress(ValueError):
        x, y, width, height = map(_number, fields)
        across, down = size if size and field_of(item, f"{AREA}unit") == "pixel" else (1, 1)
        area = _on_photo(Area(x / across, y / down, width / across, height / down))
    return Mark(
        name,
        area,
        is_broken=area is None and any(fields),
        is_guess=field_of(item, f"{MWG}Description").startswith(guess_notice(name)),
        drawn_on=size,
    )


def dimensions_of(root: Element) -> tuple[float, float] | None:
    for element in root.iter(f"{MWG}AppliedToDimensions"):
        with suppress(ValueError):
            width, height = (_number(field_of(element, DIMENSIONS + side)) for side in "wh")
            return (width, height) if width > 0 and height > 0 else None
    return None


def _microsoft_marks(root: Element) -> Iterator[Mark]:
    for scheme in ("http", "https"):  # Microsoft's own documents give both
        region = f"{{{scheme}://{_MICROSOFT}/Region#}}"
        for item in items_of(root, f"{{{scheme}://{_MICROSOFT}/RegionInfo#}}Regions"):
            rectangle = field_of(item, f"{region}Rectangle")
            area = None
            with suppress(ValueError):
                left, top, width, height = map(float, rectangle.split(","))
                area = _on_photo(Area.from_corner(left, top, width, height))
            yield Mark(
                field_of(item, f"{region}PersonDisplayName"),
                area,
                is_broken=area is None and bool(rectangle),
                may_be_upright=True,
            )


def _number(text: str) -> float:
    return float(text.replace(",", "."))  # some writers follow the user's locale


def _on_photo(area: Area) -> Area | None:
    has_size = all(_LEAST_SIDE <= side <= _GREATEST_SIDE for side in (area.width, area.height))
    return area if has_size and 0 <= area.x <= 1 and 0 <= area.y <= 1 else None
