"""Giving a library's names back, as sidecars beside the photos."""

import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from whosin import Face, FaceState, InvalidArgumentError, Photo
from whosin.limits import MAX_PHOTO_BYTES
from whosin_server.common.limits import MAX_XMP_BYTES
from whosin_server.common.validation import folded_name
from whosin_server.folders import files
from whosin_server.folders.areas import Area
from whosin_server.folders.header import Header
from whosin_server.folders.importing import Report
from whosin_server.folders.ledger import Ledger, stamp_of
from whosin_server.folders.mwg_writer import SidecarEditor
from whosin_server.folders.offers import Label, Offer
from whosin_server.folders.sidecars import Sidecars

_NOBODY = (FaceState.FACE_STATE_IGNORED, FaceState.FACE_STATE_NOT_A_FACE)
_MOST_FOR_A_GUESS = 0.99
"""Only a label is certain."""


@dataclass(frozen=True)
class Selection:
    """Which of a photo's faces leave the library."""

    least_guess: float | None = None
    """Guesses at least this probable go too; with None, only labels."""

    def labels(self, photo: Photo) -> list[Face]:
        return [
            f for f in photo.faces if f.state == FaceState.FACE_STATE_LABELLED and not f.missing
        ]

    def guesses(self, photo: Photo) -> list[Face]:
        if self.least_guess is None:
            return []
        suggested = (f for f in photo.faces if f.state == FaceState.FACE_STATE_SUGGESTED)
        return [face for face in suggested if face.probability >= self.least_guess]


@dataclass(frozen=True)
class SidecarExport:
    names: Mapping[str, str]
    """By person id."""
    selection: Selection
    ledger: Ledger
    other_stems: Collection[Path]
    """The RAW files and videos, less their extensions: a `photo.xmp` beside one may be its own."""
    report: Report

    def write(self, path: Path, photo: Photo, sidecars: Sidecars) -> bool:
        """Bring a file's sidecar up to date, and say whether that changed it."""
        target = own = path.with_name(f"{path.name}.xmp")
        if sidecars.xmp and (
            sidecars.xmp[0].stem != path.stem or path.with_suffix("") not in self.other_stems
        ):
            target = sidecars.xmp[0]
        guesses, labels = self.selection.guesses(photo), self.selection.labels(photo)
        exists = os.path.lexists(target)
        if not (exists or labels or guesses or photo.mentioned_person_ids):
            return False

        entry = self.ledger[path]
        was_imported = bool(entry.photo_id) and entry.sidecars_stamp == stamp_of(sidecars.paths)
        orientation = Header(files.read(path, MAX_PHOTO_BYTES)).orientation
        try:
            packet = files.read(target, MAX_XMP_BYTES) if exists else None
            editor = SidecarEditor(packet, (photo.width, photo.height), orientation)
            written = self._edit(editor, path, photo, may_overrule=was_imported)
            if result := editor.result():
                files.replace(target, result)
        except InvalidArgumentError as error:
            raise InvalidArgumentError(
                f"left {target.name} alone: {error}", reason=error.reason
            ) from error

        # The next import must not take our own words for news, and undo what was said since.
        exported = Offer(written, list(photo.mentioned_person_ids))
        entry = replace(entry, offer=exported.after(entry.offer))
        if was_imported:
            now = sidecars if exists else replace(sidecars, xmp=(own, *sidecars.xmp))
            entry = replace(entry, sidecars_stamp=stamp_of(now.paths))
        self.ledger[path] = entry
        return result is not None

    def _edit(
        self, editor: SidecarEditor, path: Path, photo: Photo, *, may_overrule: bool
    ) -> list[Label]:
        """Return the labels that the sidecar now holds."""
        labels, guesses = self.selection.labels(photo), self.selection.guesses(photo)
        written = []
        for face in (face for face in photo.faces if not face.missing):
            area = Area.of(face.box)
            name, there = face.name if face in labels else "", editor.name_at(area)
            if there and self._contradicts(face, there):
                if not may_overrule:
                    self.report(path, f"kept {there} in its sidecar, which is yet to be imported")
                    continue
                self.report(path, f"replaced {there} with {name or 'no name'} in its sidecar")
                editor.label(area, name)
                there = name
            elif name and not there:
                editor.label(area, name)
            if name:
                written.append(Label(face.person_id, area))
            elif face in guesses and not there:
                editor.guess(area, face.name, min(face.probability, _MOST_FOR_A_GUESS))
        for person_id in photo.mentioned_person_ids:
            editor.mention(self.names[person_id])
        return written

    def _contradicts(self, face: Face, name: str) -> bool:
        if face.state == FaceState.FACE_STATE_LABELLED:
            return folded_name(face.name) != folded_name(name)
        rejected = (folded_name(self.names[person_id]) for person_id in face.rejected_person_ids)
        return face.state in _NOBODY or folded_name(name) in rejected
