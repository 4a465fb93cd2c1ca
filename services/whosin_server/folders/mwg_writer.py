"""Editing the MWG face regions of an XMP sidecar, and nothing else in it."""

from lxml import etree

from whosin.errors import InvalidArgumentError
from whosin_server.common.validation import folded_name
from whosin_server.common.xmp import Element, parse_xmp
from whosin_server.folders import regions
from whosin_server.folders.areas import SIDEWAYS, Area
from whosin_server.folders.regions import AREA, DIMENSIONS, MWG, PEOPLE, RDF, Mark

_BLANK = (
    b'<?xpacket begin="\xef\xbb\xbf" id="W5M0MpCehiHzreSzNTczkc9d"?>'
    b'<x:xmpmeta xmlns:x="adobe:ns:meta/" x:xmptk="Whosin">'
    b'<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"/>'
    b'</x:xmpmeta><?xpacket end="w"?>'
)
_REGION_PREFIXES = {"mwg-rs": MWG, "stArea": AREA, "stDim": DIMENSIONS}
_STRUCTURE = {f"{RDF}parseType": "Resource"}


class SidecarEditor:
    """Areas and the size are the upright photo's; the sidecar gets those of its stored pixels."""

    def __init__(self, packet: bytes | None, size: tuple[int, int], orientation: int) -> None:
        self._is_new = packet is None
        self._root = parse_xmp(_BLANK if packet is None else packet)
        graph = next(self._root.iter(f"{RDF}RDF"), None)
        if graph is None:
            raise InvalidArgumentError("it is XML, but not XMP", reason="XMP_MALFORMED")
        self._graph = graph
        self._before = self._serialised()
        self._orientation = orientation
        self._size = size[::-1] if orientation in SIDEWAYS else size

        drawn_on = regions.dimensions_of(self._root)
        self._faces: dict[Element, Mark] = {}
        for item in regions.mwg_faces(self._root):
            mark = regions.mwg_mark(item, drawn_on)
            if not mark.is_guess:
                self._faces[item] = mark
            elif (bag := item.getparent()) is not None:
                bag.remove(item)  # guesses are made afresh, or not at all

    def name_at(self, area: Area) -> str:
        item = self._item_at(area)
        return "" if item is None else self._faces[item].name

    def label(self, area: Area, name: str) -> None:
        """Name the region that is there, or add one. An empty name leaves the region unnamed."""
        item = self._item_at(area)
        if item is None:
            self._add(area, name)
            return
        for node in list(item.iter(etree.Element)):
            node.attrib.pop(f"{MWG}Name", "")
            for old in node.findall(f"{MWG}Name"):
                node.remove(old)
        if name:
            _add_field(_fields_of(item), f"{MWG}Name", name)

    def guess(self, area: Area, name: str, probability: float) -> None:
        notice = f"{regions.guess_notice(name)}{probability:.0%}"
        _add_field(self._add(area, name), f"{MWG}Description", notice)

    def mention(self, name: str) -> None:
        listed = (item.text or "" for item in regions.items_of(self._root, PEOPLE))
        if folded_name(name) not in map(folded_name, listed):
            array = next(self._root.iter(PEOPLE), None)
            if array is None:
                prefixes = {"Iptc4xmpExt": PEOPLE.removesuffix("PersonInImage")}
                array = etree.SubElement(self._describe(prefixes), PEOPLE)
            _add_field(_bag_of(array), f"{RDF}li", name)

    def result(self) -> bytes | None:
        """Return the new packet, or None if it says the same as before."""
        if self._serialised() == self._before:
            return None
        if self._is_new:
            etree.indent(self._root, " ")
        return self._serialised()

    def _serialised(self) -> bytes:
        return etree.tostring(self._root.getroottree(), encoding="utf-8") + b"\n"

    def _item_at(self, area: Area) -> Element | None:
        stored = area.stored(self._orientation)
        there = [
            i for i, mark in self._faces.items() if mark.area and stored.is_same_face(mark.area)
        ]
        return max(there, key=lambda item: bool(self._faces[item].name), default=None)

    def _add(self, area: Area, name: str) -> Element:
        item = etree.SubElement(
            self._region_bag(), f"{RDF}li", _STRUCTURE, _nsmap(_REGION_PREFIXES)
        )
        _add_field(item, f"{MWG}Type", "Face")
        _add_field(item, f"{MWG}Name", name)
        sides = (f"{value:.6f}" for value in area.stored(self._orientation))
        fields = {AREA + letter: side for letter, side in zip("xywh", sides, strict=True)}
        etree.SubElement(item, f"{MWG}Area", {**fields, f"{AREA}unit": "normalized"})
        return item

    def _region_bag(self) -> Element:
        array = next(self._root.iter(f"{MWG}RegionList"), None)
        if array is None:
            holder = next(self._root.iter(f"{MWG}Regions"), None)
            if holder is None:
                holder = etree.SubElement(self._describe(_REGION_PREFIXES), f"{MWG}Regions")
            holder = _fields_of(holder)
            if holder.find(f"{MWG}AppliedToDimensions") is None:
                size = zip(("w", "h", "unit"), (*self._size, "pixel"), strict=True)
                fields = {DIMENSIONS + name: str(value) for name, value in size}
                nsmap = _nsmap(_REGION_PREFIXES)
                etree.SubElement(holder, f"{MWG}AppliedToDimensions", fields, nsmap)
            array = etree.SubElement(holder, f"{MWG}RegionList")
        return _bag_of(array)

    def _describe(self, prefixes: dict[str, str]) -> Element:
        """Add a description. All those of a packet must be about the same thing."""
        about = next((a for node in self._graph if (a := node.get(f"{RDF}about"))), "")
        attributes = {f"{RDF}about": about}
        return etree.SubElement(self._graph, f"{RDF}Description", attributes, _nsmap(prefixes))


def _nsmap(prefixes: dict[str, str]) -> dict[str, str]:
    return {prefix: braced.strip("{}") for prefix, braced in prefixes.items()}


def _fields_of(structure: Element) -> Element:
    """RDF writes a structure's fields either directly inside it or inside a description."""
    if (description := structure.find(f"{RDF}Description")) is not None:
        return description
    structure.attrib.update(_STRUCTURE)
    return structure


def _bag_of(array: Element) -> Element:
    bag = next(array.iterchildren(etree.Element), None)
    return etree.SubElement(array, f"{RDF}Bag") if bag is None else bag


def _add_field(parent: Element, name: str, text: str) -> None:
    try:
        etree.SubElement(parent, name).text = text
    except ValueError:
        raise InvalidArgumentError(f"XML cannot hold a character of {text!r}") from None
