"""Keywords in XMP, and which of them name a person."""

from collections.abc import Iterator
from typing import NamedTuple

from whosin_server.common.validation import folded_name
from whosin_server.common.xmp import Element

FLAT = "{http://purl.org/dc/elements/1.1/}subject"
LIGHTROOM = "{http://ns.adobe.com/lightroom/1.0/}hierarchicalSubject"
DIGIKAM = "{http://www.digikam.org/ns/1.0/}TagsList"
SEPARATORS = {
    DIGIKAM: "/",
    LIGHTROOM: "|",
    "{http://ns.microsoft.com/photo/1.0/}LastKeywordXMP": "/",
    "{http://ns.microsoft.com/photo/1.0}LastKeywordXMP": "/",
    "{http://ns.iview-multimedia.com/mediapro/1.0/}CatalogSets": "|",
    FLAT: "",
}
"""digiKam writes each keyword into all of these lists."""
PEOPLE_ROOT = "People"

_ROOTS = """
    people persons person who names faces personen personnes personas persone pessoas persones
    personer mensen henkilöt ihmiset osoby lidé ľudia emberek személyek kişiler люди άτομα 人物 人
    人々 사람 사람들 인물
"""
_NOT_NAMES = """
    family friends friend relatives colleagues neighbours neighbors others group groups crowd couple
    portrait portraits selfie adult adults baby babies boy boys child children girl girls kid kids
    man men woman women male female people familie freunde kinder famille amis enfants familia
    amigos famiglia amici
"""
_ATTRIBUTES = "age gender ethnicity activity activities emotion emotions occupation relationship"
"""The branches under which stock vocabularies describe people, and do not name them."""


class Keyword(NamedTuple):
    path: tuple[str, ...]
    """Its parents, then itself."""
    array: str
    element: Element


def keywords_in(root: Element) -> Iterator[Keyword]:
    for array, separator in SEPARATORS.items():
        for item in root.iterfind(f".//{array}/*/{{*}}li"):
            parts = (item.text or "").split(separator) if separator else [item.text or ""]
            if path := tuple(filter(None, map(str.strip, parts))):
                yield Keyword(path, array, item)


def people_keywords(root: Element) -> list[Keyword]:
    """Return the ends of the branches under "People". A plain keyword may be anything."""
    keywords = [keyword for keyword in keywords_in(root) if is_under_people(keyword.path)]
    parents = {keyword.path[:-1] for keyword in keywords}
    return [
        keyword for keyword in keywords if keyword.path not in parents and is_name(keyword.path)
    ]


def is_under_people(path: tuple[str, ...]) -> bool:
    """Users put signs around a top keyword, to sort it first."""
    return len(path) > 1 and folded_name(path[0]).strip("[]{}<>~_*#@!. ") in _ROOTS.split()


def is_name(path: tuple[str, ...]) -> bool:
    is_attribute = any(folded_name(part) in _ATTRIBUTES.split() for part in path[1:])
    return not is_attribute and folded_name(path[-1]) not in _NOT_NAMES.split()
