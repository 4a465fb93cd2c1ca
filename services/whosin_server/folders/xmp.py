"""Reading what an XMP packet says of a photo."""

from collections.abc import Iterator
from functools import partial
from math import isclose
from typing import Literal

from PIL.ExifTags import Base

from whosin_server.common.validation import folded_name
from whosin_server.common.xmp import Element, field_of, parse_xmp
from whosin_server.detection.capture import Metadata
from whosin_server.folders import regions
from whosin_server.folders.annotations import Annotations, Name
from whosin_server.folders.dates import partial_date
from whosin_server.folders.embedded import EmbeddedMetadata
from whosin_server.folders.keywords import keywords_in

Origin = Literal["photo", "sidecar", "RAW twin"]

_EXIF = "{http://ns.adobe.com/exif/1.0/}"
_DATES_TAKEN = (f"{_EXIF}DateTimeOriginal", "{http://ns.adobe.com/photoshop/1.0/}DateCreated")
_DATE_DIGITISED = "{http://ns.adobe.com/xap/1.0/}CreateDate"
_DESCRIPTION = "{http://purl.org/dc/elements/1.1/}description"
_LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"
_ORIENTATION = "{http://ns.adobe.com/tiff/1.0/}Orientation"
_SHAPE_TOLERANCE = 0.03


def parse_packet(packet: bytes, photo: EmbeddedMetadata, origin: Origin) -> Annotations:
    root = parse_xmp(packet)
    # The library reads the whole times and the position in a photo's own packet.
    capture = Metadata(xmp=packet)
    read_date = partial_date if origin == "photo" else partial(_date, whole=capture)
    place = None if origin == "photo" else capture.position
    return Annotations(
        names=list(_names(root, photo, origin)),
        overruled=regions.texts_of(root, regions.OVERRULED),
        keywords=[keyword.path for keyword in keywords_in(root)],
        dates=[date for field in _DATES_TAKEN if (date := read_date(field_of(root, field)))],
        fallback_date=read_date(field_of(root, _DATE_DIGITISED)),
        fallback_position=(place.latitude, place.longitude) if place else None,
        caption=_description(root),
    )


def _names(root: Element, photo: EmbeddedMetadata, origin: Origin) -> Iterator[Name]:
    width, height = size = photo.stored_size
    old_width, old_height = regions.dimensions_of(root) or size
    was_reshaped = not isclose(width * old_height, height * old_width, rel_tol=_SHAPE_TOLERANCE)
    orientation, is_twins = photo.orientation, origin == "RAW twin"
    if is_twins and (stated := field_of(root, _ORIENTATION)) in tuple("12345678"):
        orientation = int(stated)  # a JPEG that was developed from the RAW file is upright
    # A face is often given twice, by writers that disagree on where it is, and as a keyword too.
    standards: dict[str, str] = {}
    for region in regions.regions_in(root):
        key, is_microsoft = folded_name(region.name), region.standard == "Microsoft"
        if standards.get(key, region.standard) != region.standard:
            continue
        if region.rectangle:
            standards[key] = region.standard
        yield Name(
            region.name,
            region.rectangle and region.rectangle.upright(orientation),
            is_twins or (orientation != 1 if is_microsoft else was_reshaped),
            region.is_broken,
            region.is_guess,
        )


def _date(text: str, whole: Metadata) -> str:
    time = Metadata({Base.DateTimeOriginal: text}).taken_at
    if time and whole.taken_at and whole.taken_at.replace(tzinfo=None) == time:
        time = whole.taken_at  # with the zone that its GPS time gives
    return time.isoformat() if time else partial_date(text)


def _description(root: Element) -> str:
    """It may come in several languages, or as plain text."""
    texts = [item for item in regions.items_of(root, _DESCRIPTION) if (item.text or "").strip()]
    texts.sort(key=lambda item: item.get(_LANGUAGE) != "x-default")
    return texts[0].text or "" if texts else field_of(root, _DESCRIPTION)
