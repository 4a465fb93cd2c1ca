"""Giving a library's names back, as sidecars beside the photos."""

import os
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from whosin import Face, InvalidArgumentError, Photo
from whosin_server.common.limits import MAX_XMP_BYTES
from whosin_server.common.validation import folded_name
from whosin_server.folders import files, videos
from whosin_server.folders.corrections import Corrections, latest_revision
from whosin_server.folders.import_state import ImportState
from whosin_server.folders.importing import Report
from whosin_server.folders.metadata import PhotoMetadata, metadata_of
from whosin_server.folders.people import PeopleByName
from whosin_server.folders.placeholders import is_placeholder, means_ignored
from whosin_server.folders.rectangles import Rectangle, face_at
from whosin_server.folders.regions import XmpRegion
from whosin_server.folders.selection import MOST_FOR_A_GUESS, Selection
from whosin_server.folders.sidecar_editor import SidecarEditor
from whosin_server.folders.sidecars import Sidecars
from whosin_server.folders.tags import Label, Tags


@dataclass(frozen=True)
class SidecarExport:
    names: Mapping[str, str]
    """By person id."""
    people: PeopleByName
    selection: Selection
    state: ImportState
    other_stems: Collection[Path]
    """The RAW files and videos, less their extensions: a `photo.xmp` beside one may be its own."""
    report: Report

    def write(self, path: Path, photo: Photo, sidecars: Sidecars) -> bool:
        """Bring a file's sidecar up to date, and say whether that changed it."""
        target = path.with_name(f"{path.name}.xmp")
        is_shared = not photo.duration and path.with_suffix("") in self.other_stems
        if sidecars.xmp and (sidecars.xmp[0].stem != path.stem or not is_shared):
            target = sidecars.xmp[0]
        exists, record = os.path.lexists(target), self.state[path]
        is_named = any(face.name or face.rejected_person_ids for face in photo.faces)
        if not (exists or is_named or photo.mentioned_person_ids or latest_revision(photo)):
            return False

        xmp = tuple(other for other in sidecars.xmp if other != target)
        others = replace(sidecars, xmp=xmp, takeout=None)
        with videos.loaded(path) as image:
            elsewhere = metadata_of(image, others)
        if elsewhere.embedded is None:
            raise InvalidArgumentError("the file's header cannot be read")
        orientation = elsewhere.embedded.orientation
        is_seen = record.sidecars_stamp == files.stamp_of(sidecars.paths)
        try:
            packet = files.read(target, MAX_XMP_BYTES) if exists else None
            editor = SidecarEditor(packet, (photo.width, photo.height), orientation)
            corrections = Corrections(photo, self.names, self.people, record.exported_revision)
            edit = _Edit(editor, corrections, orientation, is_seen, partial(self.report, path))
            edit.correct_names()
            written = edit.add_names(self.selection)
            edit.add_keywords(written, elsewhere)
            edit.overrule(elsewhere)
            if result := editor.result():
                files.replace(target, result)
        except InvalidArgumentError as error:
            raise InvalidArgumentError(
                f"left {target.name} alone: {error}", reason=error.reason
            ) from error

        # The next import must not take our own words for new ones, and undo what was said since.
        removed = set(filter(None, map(corrections.person_id, edit.removed)))
        tags = written.added_to(record.tags.without(removed))
        record = replace(record, photo_id=record.photo_id or photo.id, tags=tags)
        if is_seen:
            stamp = files.stamp_of(dict.fromkeys((target, *sidecars.paths)))
            record = replace(record, sidecars_stamp=stamp, exported_revision=latest_revision(photo))
        if record != self.state[path]:
            self.state[path] = record
        return result is not None


@dataclass(frozen=True)
class _Edit:
    editor: SidecarEditor
    corrections: Corrections
    orientation: int
    is_seen: bool
    """The library knows all that the sidecar says, and so may overrule it."""
    report: Callable[[str], None]
    removed: set[str] = field(default_factory=set)
    """The names that were taken off a face or the photo."""

    def correct_names(self) -> None:
        notes: dict[str, None] = {}  # most programs give each face twice
        for region in self.editor.regions():
            old, new = region.name, self._corrected(region)
            if new == old:
                continue
            if is_placeholder(old) and not means_ignored(old):
                self.editor.rename(region, new)
            elif self.is_seen:
                self.editor.rename(region, new)
                self.removed.add(old)
                notes[f"replaced {old} with {new or 'no name'} in its sidecar"] = None
            else:
                notes[f"kept {old} in its sidecar, which is yet to be imported"] = None
        for note in notes:
            self.report(note)

    def add_names(self, selection: Selection) -> Tags:
        """Return the library's labels and mentions that the sidecar now holds."""
        photo, written = self.corrections.photo, Tags()
        named = [(r, self._face_in(r)) for r in self.editor.regions() if r.name]
        if photo.duration:  # a video's boxes lie on its preview, which no other program has
            labelled = (face.person_id for face in selection.labels(photo))
            photo = Photo(mentioned_person_ids=sorted({*photo.mentioned_person_ids, *labelled}))
        for face in selection.labels(photo):
            there = [region for region, its_face in named if its_face == face]
            if other := [r.name for r in there if folded_name(r.name) != folded_name(face.name)]:
                if self.is_seen:
                    self.report(f"kept {other[0]} in its sidecar, which is newer than the library")
                continue
            if not any(region.standard == "MWG" for region in there):
                self.editor.add_face(Rectangle.of(face.box), face.name)
            written.labels.append(Label(face.person_id, Rectangle.of(face.box)))
        for face in selection.guesses(photo):
            if all(is_placeholder(region.name) for region, its_face in named if its_face == face):
                probability = min(face.probability, MOST_FOR_A_GUESS)
                self.editor.add_face(Rectangle.of(face.box), face.name, probability)
        for person_id in photo.mentioned_person_ids:
            self.editor.mention(self.corrections.names[person_id])
            written.mentions.append(person_id)
        for person_id in written.person_ids:  # so that the name still means them once they are gone
            self.corrections.person_id(self.corrections.names[person_id])
        return written

    def add_keywords(self, written: Tags, elsewhere: PhotoMetadata) -> None:
        """Many programs search only keywords, and take a sidecar's in place of the photo's."""
        for name in self.removed:
            self.editor.remove_keyword(name)
        names = sorted(self.corrections.names[person_id] for person_id in written.person_ids)
        theirs = (*self.removed, *elsewhere.mentions, *(face.name for face in elsewhere.faces))
        people = set(map(folded_name, theirs))
        inherited = [path for path in elsewhere.keywords if folded_name(path[-1]) not in people]
        self.editor.add_keywords(names, inherited)

    def overrule(self, elsewhere: PhotoMetadata) -> None:
        """List the wrong names in XMP that is not ours to edit, lest an import bring them back."""
        corrections, faces = self.corrections, self.corrections.photo.faces
        in_sidecar = {folded_name(r.name) for r in self.editor.regions() if r.rectangle}
        withdrawn = set(map(folded_name, (*self.removed, *self.editor.overruled())))
        self.editor.overrule(
            name
            for name, rectangle, _ in elsewhere.faces
            if name and folded_name(name) not in in_sidecar and not corrections.is_deleted(name)
            if folded_name(name) in withdrawn
            or not corrections.for_region(name, face_at(rectangle, faces), was_exported=False)
        )

    def _corrected(self, region: XmpRegion) -> str:
        name, was_exported = region.name, self.editor.was_exported(region.name)
        if region.rectangle and not self.corrections.photo.duration:
            face = self._face_in(region)
            return self.corrections.for_region(name, face, was_exported=was_exported)
        return self.corrections.for_mention(
            name, was_exported=was_exported, was_corrected=name in self.removed
        )

    def _face_in(self, region: XmpRegion) -> Face | None:
        if not region.rectangle:
            return None
        faces = self.corrections.photo.faces
        face = face_at(region.rectangle.upright(self.orientation), faces)
        may_be_upright = region.standard == "Microsoft"
        return face_at(region.rectangle, faces) if face is None and may_be_upright else face
