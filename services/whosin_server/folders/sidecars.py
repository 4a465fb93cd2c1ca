"""Which of a folder's XMP, JSON and INI files belong to which photo."""

import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from whosin.errors import InvalidArgumentError
from whosin_server.folders import files, picasa
from whosin_server.folders.limits import MAX_JSON_BYTES
from whosin_server.folders.takeout import title_in
from whosin_server.folders.walking import has_photo_suffix, has_raw_suffix, has_video_suffix

_TAKEOUT_NAME_LENGTH = 46
_NUMBERED = re.compile(r"(.*?)(\(\d+\))?", re.DOTALL)
_EDITED = re.compile(
    "-(?:edited|effects|bearbeitet|bewerkt|diedit|düzenlendi|editad[ao]|editat|edytowane|ha editado"
    "|modificato|modifié|muokattu|redigerad|redigeret|redigert|szerkesztett|uprave(?:no|né)"
    r"|изменено|измененный|змінено|編集済み|已修改|已编辑|已編輯|수정됨)(?=(?:\(\d+\))?$)"
)


@dataclass(frozen=True)
class Sidecars:
    photo: Path
    xmp: tuple[Path, ...] = ()
    """`photo.jpg.xmp` before `photo.xmp`."""
    ambiguous: Path | None = None
    """A `photo.xmp` that could as well be another photo's."""
    takeout: Path | None = None
    raw_twin: Path | None = None
    """The `photo.nef.xmp` of the RAW file that was shot with it."""
    picasa: Path | None = None

    @property
    def paths(self) -> list[Path]:
        others = (self.ambiguous, self.takeout, self.raw_twin, self.picasa)
        return [*self.xmp, *filter(None, others)]


def sidecars_of(photos: Iterable[Path]) -> dict[Path, Sidecars]:
    by_folder = defaultdict[Path, list[Path]](list)
    for photo in photos:
        by_folder[photo.parent].append(photo)
    return {
        photo: folder.sidecars_of(photo)
        for path, its_photos in by_folder.items()
        for folder in [_Folder(path, set(its_photos))]
        for photo in its_photos
    }


class _Folder:
    """One listing, in which case and Unicode form count only where they tell two files apart."""

    def __init__(self, path: Path, photos: Container[Path]) -> None:
        self._entries = defaultdict[str, list[Path]](list)
        self._numbered = defaultdict[str, list[Path]](list)
        self._raw_sidecars: dict[str, Path] = {}
        self._stems = Counter[str]()
        for entry in files.listing(path):
            self._entries[_key(entry.name)].append(entry)
            is_still = has_photo_suffix(entry) or (entry in photos and not has_video_suffix(entry))
            self._stems[entry.stem] += is_still
            if entry.suffix.lower() == ".json":
                self._numbered[_split_number(_key(entry.stem))[0]].append(entry)
            elif entry.suffix.lower() == ".xmp" and has_raw_suffix(raw := Path(entry.stem)):
                self._raw_sidecars.setdefault(_key(raw.stem), entry)

    def sidecars_of(self, photo: Path) -> Sidecars:
        name, stem = photo.name, photo.stem
        own = self._find(name, ".xmp")
        is_another_files = has_video_suffix(photo) and self._stems[stem]
        short = None if stem == name or is_another_files else self._find(stem, ".xmp", rivals=name)
        is_ambiguous = self._stems[stem] > 1
        twin = self._raw_sidecars.get(_key(stem))
        return Sidecars(
            photo,
            xmp=tuple(filter(None, (own, None if is_ambiguous else short))),
            ambiguous=short if is_ambiguous else None,
            takeout=next(self._takeout_candidates(name), None),
            raw_twin=twin if twin != own else None,
            picasa=next((ini for n in picasa.FILE_NAMES for ini in self._entries.get(n, ())), None),
        )

    def _find(self, stem: str, suffix: str, *, rivals: str = "") -> Path | None:
        """Return `stem + suffix`; spelled otherwise only if no namesake could own that one."""
        found = self._entries.get(_key(stem + suffix), [])
        exact = [entry for entry in found if entry.stem == stem]
        has_namesake = len(self._entries.get(_key(rivals or stem), ())) > 1
        return next(iter(exact if has_namesake else exact or found), None)

    def _takeout_candidates(self, name: str) -> Iterator[Path]:
        stem, suffix = Path(_composed(name)).stem, Path(name).suffix
        for own in dict.fromkeys((stem, _EDITED.sub("", stem))):
            for base, number in dict.fromkeys(((own, ""), _split_number(own))):
                original = base + suffix
                for full in (f"{original}.supplemental-metadata", original, base):
                    cut = full[:_TAKEOUT_NAME_LENGTH]
                    if len(cut) < len(original) and cut != base and not number:
                        yield from self._titled(cut, base)
                    for spelling in dict.fromkeys((cut, full)):
                        if found := self._find(spelling + number, ".json", rivals=name):
                            yield found

    def _titled(self, cut: str, stem: str) -> Iterator[Path]:
        """Long names that start alike are cut to one and numbered; only the title parts them."""
        alike = self._numbered.get(_key(cut), [])
        for path in alike if len(alike) > 1 else ():
            with suppress(InvalidArgumentError):
                title = title_in(files.read(path, MAX_JSON_BYTES))
                if _letters(title).startswith(_letters(stem)):
                    yield path


def _split_number(stem: str) -> tuple[str, str]:
    """Split `IMG(1)` into `IMG` and `(1)`."""
    found = _NUMBERED.fullmatch(stem)
    return (found[1], found[2] or "") if found else (stem, "")


def _composed(name: str) -> str:
    return unicodedata.normalize("NFC", name)


def _key(name: str) -> str:
    return _composed(name).casefold()


def _letters(name: str) -> str:
    """Takeout replaces the punctuation that file systems refuse."""
    return "".join(filter(str.isalnum, _key(name)))
