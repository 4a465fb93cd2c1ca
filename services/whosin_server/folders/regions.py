"""Reading the names in XMP: MWG and Microsoft face regions, IPTC's list of people, keywords."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Literal

from whosin.errors import InvalidArgumentError
from whosin_server.common.xmp import Element, field_of
from whosin_server.folders.keywords import people_keywords
from whosin_server.folders.limits import MAX_NAMES_IN_PHOTO
from whosin_server.folders.rectangles import Rectangle

RDF = "{http://www.w3.org/1999/02/22-rdf-syntax-ns#}"
MWG = "{http://www.metadataworkinggroup.com/schemas/regions/}"
AREA = "{http://ns.adobe.com/xmp/sType/Area#}"
DIMENSIONS = "{http://ns.adobe.com/xap/1.0/sType/Dimensions#}"
PEOPLE = "{http://iptc.org/std/Iptc4xmpExt/2008-02-29/}PersonInImage"

EXPORTED = "{urn:whosin:xmp:1/}Exported"
"""The names that Whosin brought into a sidecar, and so may take out again."""
OVERRULED = "{urn:whosin:xmp:1/}Overruled"
"""The names that were found wrong in XMP that Whosin does not edit, such as the photo's own."""

_MICROSOFT = "ns.microsoft.com/photo/1.2/t"
_LEAST_SIDE, _GREATEST_SIDE = 1e-4, 2


@dataclass(frozen=True)
class XmpRegion:
    """A name, a face's rectangle or both, as a file gives them."""

    standard: Literal["MWG", "Microsoft", "IPTC", "keyword"]
    element: Element
    name_field: str
    """Empty where the element's own text is the name."""
    rectangle: Rectangle | None = None
    """In stored pixels, before orientation."""
    is_broken: bool = False
    """It has a rectangle, but not one that can be read."""
    keyword: str = ""
    """The name at the end of a keyword such as "People|Ann"."""

    @property
    def name(self) -> str:
        return self.keyword or field_of(self.element, self.name_field or f"{RDF}li")

    @property
    def is_guess(self) -> bool:
        """Whosin exported it, and nobody has confirmed it."""
        return field_of(self.element, f"{MWG}Description").startswith(guess_notice(self.name))


def regions_in(root: Element) -> list[XmpRegion]:
    """Return all that a packet says, the most precise standard first."""
    by_standard = (
        list(_mwg_regions(root)),
        list(_microsoft_regions(root)),
        [XmpRegion("IPTC", item, "") for item in items_of(root, PEOPLE)],
        [XmpRegion("keyword", k.element, "", keyword=k.path[-1]) for k in people_keywords(root)],
    )
    *listed, keywords = by_standard  # a keyword comes in several lists
    if max(*map(len, listed), len({region.name for region in keywords})) > MAX_NAMES_IN_PHOTO:
        raise too_many_names()
    return [region for regions in by_standard for region in regions]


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


def texts_of(root: Element, array: str) -> list[str]:
    return [item.text or "" for item in items_of(root, array)]


def dimensions_of(root: Element) -> tuple[float, float] | None:
    """Return the width and height that the photo had when its regions were drawn."""
    for element in root.iter(f"{MWG}AppliedToDimensions"):
        with suppress(ValueError):
            width, height = (_number(field_of(element, DIMENSIONS + side)) for side in "wh")
            return (width, height) if width > 0 and height > 0 else None
    return None


def _mwg_regions(root: Element) -> Iterator[XmpRegion]:
    size = dimensions_of(root)
    for item in items_of(root, f"{MWG}RegionList"):
        if field_of(item, f"{MWG}Type").lower() == "face":
            fields = [field_of(item, AREA + letter) for letter in "xywh"]
            across, down = size if size and field_of(item, f"{AREA}unit") == "pixel" else (1, 1)
            rectangle = None
            with suppress(ValueError):
                x, y, width, height = map(_number, fields)
                rectangle = _on_photo(
                    Rectangle(x / across, y / down, width / across, height / down)
                )
            yield XmpRegion("MWG", item, f"{MWG}Name", rectangle, any(fields) and not rectangle)


def _microsoft_regions(root: Element) -> Iterator[XmpRegion]:
    for scheme in ("http", "https"):  # Microsoft's own documents give both
        region = f"{{{scheme}://{_MICROSOFT}/Region#}}"
        for item in items_of(root, f"{{{scheme}://{_MICROSOFT}/RegionInfo#}}Regions"):
            text, rectangle = field_of(item, f"{region}Rectangle"), None
            with suppress(ValueError):
                left, top, width, height = map(float, text.split(","))
                rectangle = _on_photo(Rectangle.from_corner(left, top, width, height))
            name_field = f"{region}PersonDisplayName"
            yield XmpRegion("Microsoft", item, name_field, rectangle, bool(text) and not rectangle)


def _number(text: str) -> float:
    return float(text.replace(",", "."))  # some writers follow the user's locale


def _on_photo(rectangle: Rectangle) -> Rectangle | None:
    x, y, *sides = rectangle
    has_size = all(_LEAST_SIDE <= side <= _GREATEST_SIDE for side in sides)
    return rectangle if has_size and 0 <= x <= 1 and 0 <= y <= 1 else None
