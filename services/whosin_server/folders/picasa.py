"""Reading the faces and captions in the `.picasa.ini` that Picasa keeps in each folder."""

import re
import struct
import unicodedata
from collections import defaultdict

from whosin_server.folders import files
from whosin_server.folders.annotations import Annotations, Name
from whosin_server.folders.rectangles import Rectangle

FILE_NAMES = (".picasa.ini", "picasa.ini")

_FACE = re.compile(r"rect64\(([0-9a-f]{1,16})\)\s*,\s*([0-9a-f]{1,16})")
"""Picasa drops the leading zeros of the rectangle, and of the contact's id."""
_QUOTED = re.compile(r'^"([^"]*)"$')
_UNNAMED = ("f" * 16, "")
_FULL_SIDE = 0xFFFF


class PicasaIni:
    def __init__(self, content: bytes) -> None:
        # Picasa repeats sections, and a crash leaves broken lines, which configparser refuses.
        self._sections = defaultdict[str, dict[str, str]](dict)
        section: dict[str, str] = {}
        for line in map(str.strip, re.split("[\r\n]", files.text_of(content))):
            if line.startswith("["):
                section = self._sections[_key(line[1:].removesuffix("]"))]
            else:
                key, _, value = line.partition("=")
                section[_key(key)] = _QUOTED.sub(r"\1", value.strip())
        self._contacts = {
            contact_id.lstrip("0"): details.partition(";")[0]
            for contact_id, details in self._sections["contacts2"].items()
        }

    def annotations_of(self, file_name: str, orientation: int) -> Annotations:
        section = self._sections.get(_key(file_name), {})
        names, faults = [], []
        for entry in filter(None, map(str.strip, section.get("faces", "").lower().split(";"))):
            if not (face := _FACE.fullmatch(entry)):
                faults.append(("a face", "it cannot be read"))
            elif (contact_id := face[2].lstrip("0")) in _UNNAMED:
                continue
            elif name := self._contacts.get(contact_id):
                names.append(_named(name, int(face[1], 16), orientation))
            else:
                faults.append(("a face", "its name is only in Picasa's own database"))
        return Annotations(names, caption=section.get("caption", ""), faults=faults)


def _named(name: str, corners: int, orientation: int) -> Name:
    left, top, right, bottom = (n / _FULL_SIDE for n in struct.unpack(">4H", corners.to_bytes(8)))
    if left >= right or top >= bottom:
        return Name(name, is_broken=True)
    stored = Rectangle.from_corner(left, top, right - left, bottom - top)
    return Name(name, stored.upright(orientation), may_be_stale=orientation != 1)


def _key(text: str) -> str:
    return unicodedata.normalize("NFC", text.strip()).casefold()
