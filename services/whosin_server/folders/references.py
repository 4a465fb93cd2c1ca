"""Enrolling people from a folder that has a folder of reference photos for each name."""

from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from whosin import Face, FaceState, InvalidArgumentError, LibraryClient, Photo, WhosinError
from whosin.arguments import path_text
from whosin.limits import MAX_PHOTO_BYTES
from whosin_server.folders import files, walking
from whosin_server.folders.importing import Outcome, Report, hashed_id, no_report, try_each
from whosin_server.folders.metadata import metadata_of
from whosin_server.folders.people import PeopleByName
from whosin_server.folders.placeholders import is_placeholder
from whosin_server.folders.rectangles import Rectangle
from whosin_server.folders.sidecars import Sidecars, sidecars_of
from whosin_server.folders.tags import Label

_TITLE = "Reference photo"
"""Its path holds a name, which would outlive the person in a photo that others share."""
_RECOGNISED = 0.9
"""The least probability at which a face in a group photo counts as known."""


def enrol(
    library: LibraryClient,
    root: Path,
    report: Report = no_report,
    *,
    people: PeopleByName | None = None,
    stored: Collection[str] = (),
) -> list[Outcome]:
    """Add a person for each folder in `root`, with the photos in it as their references.

    `stored` holds the ids of the library's photos, which are not analysed again.
    """
    enrolment = _Enrolment(library, people or PeopleByName(library), stored, report)
    references, left_out = enrolment.find(root)
    _note_shared_files(references, report)
    outcomes = dict(zip(references, try_each(enrolment.add, references), strict=True))
    # Group photos go in rounds, each judged on the same library, so that order plays no part.
    while groups := [ref for ref, outcome in outcomes.items() if _is_ambiguous(outcome)]:
        subjects = enrolment.subjects_of(groups)
        if not subjects:
            break
        added = try_each(partial(enrolment.add, subjects=subjects), subjects)
        outcomes.update(zip(subjects, added, strict=True))
    return [*left_out, *((reference.path, outcome) for reference, outcome in outcomes.items())]


@dataclass(frozen=True)
class _Reference:
    path: Path
    sidecars: Sidecars
    person_id: str


@dataclass(frozen=True)
class _Enrolment:
    library: LibraryClient
    people: PeopleByName
    stored: Collection[str]
    report: Report

    def find(self, root: Path) -> tuple[list[_Reference], list[Outcome]]:
        folders, loose = walking.entries_of(root)
        unplaced = InvalidArgumentError("it is not in a folder named after a person")
        left_out: list[Outcome] = [(p, unplaced) for p in loose if walking.has_photo_suffix(p)]
        references: list[_Reference] = []
        for folder in folders:
            contents = walking.walk(folder)
            left_out += contents.failures.items()
            stills = [path for path in contents.photos if path not in contents.videos]
            for kind, paths in (*contents.skipped.items(), ("video", sorted(contents.videos))):
                left_out += (
                    (path, InvalidArgumentError(f"not a photo ({kind})")) for path in paths
                )
            try:
                if not stills:
                    raise InvalidArgumentError("the folder has no photos")
                if is_placeholder(folder.name):
                    raise InvalidArgumentError("that is nobody's name")
                person_id = self.people.find_or_add(path_text(folder.name))
            except InvalidArgumentError as error:
                left_out.append((folder, error))
            else:
                found = sidecars_of(stills).items()
                references += (_Reference(path, sidecars, person_id) for path, sidecars in found)
        return references, left_out

    def add(
        self, reference: _Reference, subjects: dict[_Reference, Rectangle] | None = None
    ) -> Photo:
        path, person_id = reference.path, reference.person_id
        image = files.read(path, MAX_PHOTO_BYTES)
        photo_id = hashed_id(b"reference", person_id.encode(), image)
        if photo_id in self.stored:
            return self.library.get_photo(photo_id, strategy=None)
        metadata = metadata_of(image, reference.sidecars)
        tags = self.people.tags_from(metadata)
        if subjects:
            tags.labels.append(Label(person_id, subjects[reference]))
        new = tags.new_photo(image, photo_id, _TITLE, portrait_of=person_id)
        photo = self.library.add_photo(new, strategy=None)
        for note in metadata.notes:
            self.report(path, note)
        return photo

    def subjects_of(self, groups: Sequence[_Reference]) -> dict[_Reference, Rectangle]:
        """Find the person in those group photos where the references so far leave no doubt."""
        self.library.settle()
        people = self.library.list_people(include_hidden=True)
        known = {person.id for person in people if person.labelled_count or person.reference_count}

        def subject_of(reference: _Reference) -> Rectangle | None:
            image = files.read(reference.path, MAX_PHOTO_BYTES)
            faces = self.library.identify(image, strategy="face").faces
            if reference.person_id in known:
                possible = [face for face in faces if _recognised(face) == reference.person_id]
            else:  # whoever is left, when all the others are known
                real = (face for face in faces if face.state != FaceState.FACE_STATE_DOUBTFUL)
                possible = [face for face in real if _recognised(face) not in known]
            return Rectangle.of(possible[0].box) if len(possible) == 1 else None

        found = zip(groups, try_each(subject_of, groups), strict=True)
        return {reference: face for reference, face in found if isinstance(face, Rectangle)}


def _note_shared_files(references: Sequence[_Reference], report: Report) -> None:
    first: dict[str, _Reference] = {}
    for reference in references:
        with suppress(InvalidArgumentError):  # adding it will say so
            other = first.setdefault(files.sha256_of(reference.path, MAX_PHOTO_BYTES), reference)
            if other.person_id != reference.person_id:
                report(reference.path, f"it is the same file as {other.path}; does it show both?")


def _recognised(face: Face) -> str:
    return face.person_id if face.probability >= _RECOGNISED else ""


def _is_ambiguous(outcome: Photo | WhosinError) -> bool:
    return isinstance(outcome, WhosinError) and outcome.reason == "SEVERAL_FACES"
