"""Editing the names in an XMP sidecar, and nothing else in it."""

from collections.abc import Iterable, Sequence

from lxml import etree

from whosin.errors import InvalidArgumentError
from whosin_server.common.validation import folded_name
from whosin_server.common.xmp import Element, field_of, parse_xmp
from whosin_server.folders import keywords, regions
from whosin_server.folders.keywords import DIGIKAM, FLAT, LIGHTROOM, PEOPLE_ROOT, SEPARATORS
from whosin_server.folders.rectangles import SIDEWAYS, Rectangle
from whosin_server.folders.regions import (
    AREA,
    DIMENSIONS,
    EXPORTED,
    MWG,
    OVERRULED,
    PEOPLE,
    RDF,
    XmpRegion,
)

_BLANK = (
    b'<?xpacket begin="\xef\xbb\xbf" id="W5M0MpCehiHzreSzNTczkc9d"?>'
    b'<x:xmpmeta xmlns:x="adobe:ns:meta/" x:xmptk="Whosin XMP 2">'
    b'<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"/>'
    b'</x:xmpmeta><?xpacket end="w"?>'
)
_REGION_PREFIXES = {"mwg-rs": MWG[1:-1], "stArea": AREA[1:-1], "stDim": DIMENSIONS[1:-1]}
_ARRAY_PREFIXES = {PEOPLE: "Iptc4xmpExt", EXPORTED: "whosin", OVERRULED: "whosin"}
_KEYWORD_PREFIXES = {DIGIKAM: "digiKam", LIGHTROOM: "lr", FLAT: "dc"}
_REGION_HOLDERS = (f"{MWG}Regions", "{http://ns.microsoft.com/photo/1.2/}RegionInfo")
_STRUCTURE = {f"{RDF}parseType": "Resource"}
_CONTACT_FIELDS = ("{*}PersonEmailDigest", "{*}PersonLiveIdCID", "{*}PersonSourceID")
"""With these, a Microsoft region would go on pointing to the person whom it named before."""


class SidecarEditor:
    """Sizes and rectangles are the upright photo's; the sidecar gets those of its stored pixels."""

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

        for region in self.regions():
            if region.is_guess:
                _remove(region.element)  # guesses are made afresh, or not at all
        self._marked_before = {folded_name(r.name) for r in self.regions() if r.rectangle}
        self._others_names = self._names().keys() - {
            folded_name(name) for name in regions.texts_of(self._root, EXPORTED)
        }
        # Release 0.1.0 kept no list, but signed the sidecars that it created.
        if self._root.get("{adobe:ns:meta/}xmptk") == "Whosin":
            self._others_names = set()

    def regions(self) -> list[XmpRegion]:
        return regions.regions_in(self._root)

    def was_exported(self, name: str) -> bool:
        return folded_name(name) not in self._others_names

    def rename(self, region: XmpRegion, name: str) -> None:
        """An empty name removes the region. A keyword always goes; `add_keywords` follows."""
        if not name or region.keyword:
            _remove(region.element)
        elif not region.name_field:
            _set_text(region.element, name)
        else:
            etree.strip_attributes(region.element, region.name_field, *_CONTACT_FIELDS)
            etree.strip_elements(region.element, region.name_field, *_CONTACT_FIELDS)
            _add_field(_fields_of(region.element), region.name_field, name)

    def add_face(self, rectangle: Rectangle, name: str, guessed_with: float | None = None) -> None:
        if guessed_with is None and folded_name(name) not in self._marked_before:
            self._others_names.discard(folded_name(name))  # the others only mentioned them
        item = etree.SubElement(self._region_bag(), f"{RDF}li", _STRUCTURE, _REGION_PREFIXES)
        _add_field(item, f"{MWG}Type", "Face")
        _add_field(item, f"{MWG}Name", name)
        sides = (f"{value:.6f}" for value in rectangle.stored(self._orientation))
        fields = {AREA + letter: side for letter, side in zip("xywh", sides, strict=True)}
        etree.SubElement(item, f"{MWG}Area", {**fields, f"{AREA}unit": "normalized"})
        if guessed_with is not None:
            notice = f"{regions.guess_notice(name)}{guessed_with:.0%}"
            _add_field(item, f"{MWG}Description", notice)

    def mention(self, name: str) -> None:
        if folded_name(name) not in map(folded_name, regions.texts_of(self._root, PEOPLE)):
            _add_field(self._bag(PEOPLE), f"{RDF}li", name)

    def remove_keyword(self, name: str) -> None:
        """Remove a plain keyword, unless a name or a keyword such as "Places|Paris" needs it."""
        key = folded_name(name)
        found = [k for k in keywords.keywords_in(self._root) if folded_name(k.path[-1]) == key]
        if key not in self._names() and all(len(keyword.path) == 1 for keyword in found):
            for keyword in found:
                _remove(keyword.element)

    def add_keywords(self, names: Sequence[str], inherited: Sequence[tuple[str, ...]]) -> None:
        """Programs read only the first list that they find, so a new one takes all keywords."""
        present = list(keywords.keywords_in(self._root))
        known = [keyword.path for keyword in present] or inherited
        nested = {part for path in known if len(path) > 1 for part in path}
        others = [path for path in known if len(path) > 1 or path[0] not in nested]
        filed = {folded_name(k.path[-1]): k.path for k in keywords.people_keywords(self._root)}
        people = [filed.get(folded_name(name), (PEOPLE_ROOT, name)) for name in names]
        for array in _KEYWORD_PREFIXES if names else ():
            listed = [keyword.path for keyword in present if keyword.array == array]
            ends, separator = {folded_name(path[-1]) for path in listed}, SEPARATORS[array]
            new = [path for path in people if folded_name(path[-1]) not in ends]
            new += [] if listed else [path for path in others if "".join(path) not in names]
            texts = (
                separator.join(path) if separator else path[-1]
                for path in new
                if not (separator and separator in "".join(path))
            )
            for text in dict.fromkeys(texts):
                _add_field(self._bag(array), f"{RDF}li", text)

    def overruled(self) -> list[str]:
        return regions.texts_of(self._root, OVERRULED)

    def overrule(self, names: Iterable[str]) -> None:
        """Say which names in the photo's other XMP are wrong."""
        if (listed := sorted(set(names))) != self.overruled():
            self._set_array(OVERRULED, listed)

    def result(self) -> bytes | None:
        """Return the new packet, or None if it says the same as before."""
        # digiKam stops reading at the first MWG region with no name, so those go last.
        items = regions.items_of(self._root, f"{MWG}RegionList")
        ordered = sorted(items, key=lambda item: not field_of(item, f"{MWG}Name"))
        if ordered != items and (bag := items[0].getparent()) is not None:
            bag.extend(ordered)
        if self._serialised() == self._before:
            return None
        names = self._names().items()
        self._set_array(EXPORTED, [name for key, name in names if key not in self._others_names])
        for holder in list(self._root.iter(*_ARRAY_PREFIXES, *SEPARATORS, *_REGION_HOLDERS)):
            if holder.find(f".//{RDF}li") is None:
                _remove(holder)  # ExifTool warns of an empty list
        if self._is_new:
            etree.indent(self._root, " ")
        return self._serialised()

    def _names(self) -> dict[str, str]:
        named = (region for region in self.regions() if region.name and not region.is_guess)
        return {folded_name(region.name): region.name for region in named}

    def _serialised(self) -> bytes:
        return etree.tostring(self._root.getroottree(), encoding="utf-8") + b"\n"

    def _region_bag(self) -> Element:
        holder = next(self._root.iter(f"{MWG}Regions"), None)
        if holder is None:
            holder = etree.SubElement(self._describe(_REGION_PREFIXES), f"{MWG}Regions")
        holder = _fields_of(holder)
        items = regions.items_of(holder, f"{MWG}RegionList")
        # The size is out of date after a crop, but regions in pixels cannot be read without it.
        is_in_pixels = any(field_of(item, f"{AREA}unit") == "pixel" for item in items)
        if regions.dimensions_of(holder) != self._size and not is_in_pixels:
            etree.strip_elements(holder, f"{MWG}AppliedToDimensions")
            size = zip(("w", "h", "unit"), (*self._size, "pixel"), strict=True)
            fields = {DIMENSIONS + name: str(value) for name, value in size}
            etree.SubElement(holder, f"{MWG}AppliedToDimensions", fields, _REGION_PREFIXES)
        array = holder.find(f"{MWG}RegionList")
        return _bag_of(etree.SubElement(holder, f"{MWG}RegionList") if array is None else array)

    def _bag(self, name: str) -> Element:
        array = next(self._root.iter(name), None)
        if array is None:
            prefix = (_ARRAY_PREFIXES | _KEYWORD_PREFIXES)[name]
            array = etree.SubElement(
                self._describe({prefix: str(etree.QName(name).namespace)}), name
            )
        return _bag_of(array)

    def _set_array(self, name: str, texts: Iterable[str]) -> None:
        for item in regions.items_of(self._root, name):
            _remove(item)
        for text in texts:
            _add_field(self._bag(name), f"{RDF}li", text)

    def _describe(self, prefixes: dict[str, str]) -> Element:
        """Add a description. All those of a packet must be about the same thing."""
        about = next((a for node in self._graph if (a := node.get(f"{RDF}about"))), "")
        return etree.SubElement(self._graph, f"{RDF}Description", {f"{RDF}about": about}, prefixes)


def _remove(element: Element) -> None:
    if (parent := element.getparent()) is not None:
        parent.remove(element)


def _fields_of(structure: Element) -> Element:
    """Return where a structure takes new fields.

    RDF writes them directly inside it, inside a description, or as the attributes of an empty one.
    """
    if (description := structure.find(f"{RDF}Description")) is not None:
        return description
    if attributes := {k: v for k, v in structure.items() if not k.startswith(RDF)}:
        structure.attrib.clear()
        for name, value in attributes.items():
            _add_field(structure, name, value)
    structure.attrib.update(_STRUCTURE)
    return structure


def _bag_of(array: Element) -> Element:
    bag = next(array.iterchildren(etree.Element), None)
    kind = "Seq" if array.tag == DIGIKAM else "Bag"
    return etree.SubElement(array, RDF + kind) if bag is None else bag


def _add_field(parent: Element, name: str, text: str) -> None:
    _set_text(etree.SubElement(parent, name), text)


def _set_text(element: Element, text: str) -> None:
    try:
        element.text = text
    except ValueError:
        raise InvalidArgumentError(f"XML cannot hold a character of {text!r}") from None
