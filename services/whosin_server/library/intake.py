"""Taking photos in: new ones, new pixels for old ones, and faces drawn on them."""

import hashlib
from collections.abc import Collection, Mapping, Sequence
from functools import partial

from whosin.errors import AlreadyExistsError, FailedPreconditionError, InvalidArgumentError
from whosin.v1.library_faces_pb2 import DrawFaceRequest, Face
from whosin.v1.library_photos_pb2 import AddPhotoRequest, UpdatePhotoRequest
from whosin.v1.photo_pb2 import Box
from whosin.v1.ranking_pb2 import Ranking
from whosin_server.library import address_book, checks, photo_store, records, statements, undo
from whosin_server.library.album import Photo
from whosin_server.library.analysis import Analyser, Analysis
from whosin_server.library.portraits import subject_of
from whosin_server.library.quotas import Quotas
from whosin_server.library.ranking import Options
from whosin_server.library.rematching import overlaps
from whosin_server.library.snapshots import Snapshots
from whosin_server.library.statements import Kind, Statement
from whosin_server.library.storage import retries
from whosin_server.library.storage.database import Database
from whosin_server.library.storage.retries import Tombstone
from whosin_server.library.storage.schema import faces, photos, previews
from whosin_server.library.storage.scope import Record, Scope
from whosin_server.library.suggestions import Suggester, with_photo
from whosin_server.limits import MAX_FACES_IN_PHOTO
from whosin_server.workers import Recognition

UNSTORED_PHOTO_ID = "\0unstored"
"""No stored photo has this id, since ids hold no control characters."""

_GIVEN_COLUMNS = {"title": "title", "taken_at": "given_taken_at", "position": "given_position"}
_UPDATABLE = (*_GIVEN_COLUMNS, "image", "mentioned_person_ids")
_SAME_FACE_OVERLAP = 0.4
_SAME_SHAPE_TOLERANCE = 0.02


def check_addition(request: AddPhotoRequest) -> str:
    """Check all that can be checked without the database or a worker, and return the photo's id."""
    checks.at_most(request.regions, MAX_FACES_IN_PHOTO, "regions")
    checks.at_most(request.mentioned_person_ids, MAX_FACES_IN_PHOTO, "mentioned_person_ids")
    checks.at_most(request.guessed_person_ids, MAX_FACES_IN_PHOTO, "guessed_person_ids")
    for index, region in enumerate(request.regions):
        checks.box(region.box, f"regions[{index}].box")
    _given(request, _GIVEN_COLUMNS)
    photo_id = request.photo_id or hashlib.sha256(request.image).hexdigest()[:32]
    return checks.identifier(photo_id, "photo_id")


def unstored_photo(
    analysis: Analysis, taken_at: str, position: tuple[float, float] | None
) -> Photo:
    return Photo(
        id=UNSTORED_PHOTO_ID,
        faces=tuple(face.with_id(str(index)) for index, face in enumerate(analysis.faces)),
        taken_at=records.parse_moment(taken_at or analysis.taken_at),
        position=position or analysis.position,
    )


class Intake:
    def __init__(
        self,
        database: Database,
        analyser: Analyser,
        recognition: Recognition,
        snapshots: Snapshots,
        suggester: Suggester,
        quotas: Quotas,
    ) -> None:
        self._database = database
        self._analyser = analyser
        self._recognition = recognition
        self._snapshots = snapshots
        self._suggester = suggester
        self._quotas = quotas

    def charge(self, library: Record) -> None:
        """Count one analysis against the library's quota."""
        if self._quotas.is_metered(library):
            with self._database.write(library.id, unsettles=False) as scope:
                self._quotas.charge(scope)

    def add(self, request: AddPhotoRequest, *, is_admitted: bool = False) -> str:
        """Return the photo's id. One that `is_admitted` has met the quotas, when it was queued."""
        photo_id, receipt = check_addition(request), retries.request_hash(request)
        with self._database.read(request.library_id) as scope:
            if is_added(scope, request, photo_id, receipt):
                return photo_id
            library, stored = scope.library, scope.find(photos, id=photo_id)
            drawn = _drawn_boxes(scope, photo_id) if stored else []
        if not is_admitted:
            self.charge(library)

        boxes = [*(region.box for region in request.regions), *drawn]
        analysis = self._analyser.analyse(
            request.image,
            library.recogniser,
            known_boxes=boxes,
            preview=library.keep_previews,
            background=request.backfill,
        )
        labels = self._labels(request, analysis)
        withheld = self._withheld(library, analysis, labels)
        given = {key: value for key, value in _given(request, _GIVEN_COLUMNS).items() if value}

        with self._database.write(request.library_id) as scope:
            if is_added(scope, request, photo_id, receipt):
                return photo_id
            if stored := scope.find(photos, id=photo_id):
                face_ids = self._replace_pixels(scope, stored, analysis, withheld)
                photo_store.change(scope, photo_id, given)
            else:
                if not is_admitted:
                    self._quotas.admit_photo(scope)
                if request.reuse_deleted_id:
                    Tombstone.of(scope, "photo", photo_id).remove()
                given["is_reference"] = bool(request.portrait_of)
                face_ids = photo_store.create(scope, photo_id, analysis, given, withheld)
            named = {face_ids[index]: person_id for index, person_id in labels.items()}
            _state_with_photo(scope, photo_id, named, _tags(request, photo_id, analysis, face_ids))
            retries.note_written(scope, receipt)
        return photo_id

    def update(self, request: UpdatePhotoRequest) -> None:
        fields = checks.fields_to_update(request, request.update_mask, _UPDATABLE)
        given, photo_id = _given(request, fields), request.photo_id
        checks.at_most(request.mentioned_person_ids, MAX_FACES_IN_PHOTO, "mentioned_person_ids")
        pixels = self._analyse_again(request) if "image" in fields else None
        with self._database.write(request.library_id) as scope:
            stored = scope.get(photos, "photo", photo_id)
            if retries.is_repeat(scope, request, request.request_id):
                return
            if pixels:
                self._replace_pixels(scope, stored, *pixels)
            if "mentioned_person_ids" in fields:
                earlier = statements.about_photos(scope, [photo_id])
                statements.amend(
                    scope,
                    remove=[said for said in earlier if said.kind == Kind.MENTION],
                    add=photo_store.mentions(scope, photo_id, request.mentioned_person_ids),
                )
            photo_store.change(scope, photo_id, given)

    def draw(self, request: DrawFaceRequest) -> str:
        checks.box(request.box, "box")
        with self._database.read(request.library_id) as scope:
            library, stored = scope.library, scope.get(photos, "photo", request.photo_id)
            image = request.image or _preview_of(scope, stored)
        self.charge(library)
        analysis = self._analyser.analyse(image, library.recogniser, known_boxes=[request.box])
        if not _same_shape(stored, analysis):
            raise InvalidArgumentError(
                f"image is {analysis.width} x {analysis.height}, so it is not photo "
                f"{stored.id!r}, which is {stored.width} x {stored.height}"
            )
        with self._database.write(request.library_id) as scope:
            return retries.once(
                scope, request, request.request_id, Face, lambda: _draw(scope, request, analysis)
            ).id

    def _analyse_again(self, request: UpdatePhotoRequest) -> tuple[Analysis, set[int]]:
        self._snapshots.current(request.library_id)  # old faces must be in today's model to match
        with self._database.read(request.library_id) as scope:
            library, stored = scope.library, scope.get(photos, "photo", request.photo_id)
            drawn = _drawn_boxes(scope, stored.id)
        self.charge(library)
        analyse = partial(
            self._analyser.analyse, request.image, library.recogniser, preview=library.keep_previews
        )
        analysis = analyse(known_boxes=drawn)
        if drawn and not _same_shape(stored, analysis):
            analysis = analyse()
        return analysis, self._withheld(library, analysis, {})

    def _replace_pixels(
        self, scope: Scope, stored: Record, analysis: Analysis, withheld: set[int]
    ) -> list[str]:
        return photo_store.replace_pixels(scope, self._recognition, stored, analysis, withheld)

    def _labels(self, request: AddPhotoRequest, analysis: Analysis) -> dict[int, str]:
        """Map the index of each face that the request names to its person."""
        marked = zip(analysis.known_faces, request.regions, strict=False)
        labels = {
            i: region.person_id
            for i, region in marked
            if region.person_id and not region.by_machine
        }
        if (subject := request.portrait_of) and subject not in labels.values():
            detected = [face.detected for face in analysis.faces]
            labels.setdefault(subject_of(detected), subject)
        return labels

    def _withheld(self, library: Record, analysis: Analysis, labels: Collection[int]) -> set[int]:
        """Return the faces whose crops and descriptors the library may not keep."""
        if not library.enrolled_only:
            return set()
        rankings = enumerate(self._rank_unstored(library.id, analysis))
        return {i for i, r in rankings if not r.candidates[0].person_id and i not in labels}

    def _rank_unstored(self, library_id: str, analysis: Analysis) -> list[Ranking]:
        photo = unstored_photo(analysis, "", None)
        snapshot = with_photo(self._snapshots.current(library_id), photo)
        rankings = self._suggester.rank(snapshot, [photo.id], Options())
        return [rankings[face.id] for face in photo.faces]


def _given(
    request: AddPhotoRequest | UpdatePhotoRequest, fields: Collection[str]
) -> dict[str, object]:
    values = {
        "title": checks.title(request.title),
        "taken_at": checks.moment(request.taken_at, "taken_at"),
        "position": checks.position(request.position),
    }
    return {column: values[field] for field, column in _GIVEN_COLUMNS.items() if field in fields}


def is_added(scope: Scope, request: AddPhotoRequest, photo_id: str, receipt: str) -> bool:
    """Say whether this very request was already written; raise if it cannot be."""
    stored = scope.find(photos, id=photo_id)
    is_repeat = retries.was_written(scope, receipt)
    if stored and is_repeat:
        return True
    if not stored and (is_repeat or not request.reuse_deleted_id):
        Tombstone.of(scope, "photo", photo_id).refuse()
    if stored and stored.sha256 != hashlib.sha256(request.image).hexdigest():
        raise AlreadyExistsError(
            f"photo {photo_id!r} holds another file; use UpdatePhoto to change its pixels"
        )
    marked = (region.person_id for region in request.regions)
    named = {
        request.portrait_of,
        *marked,
        *request.mentioned_person_ids,
        *request.guessed_person_ids,
    }
    address_book.require(scope, named - {""})
    return False


def _tags(
    request: AddPhotoRequest, photo_id: str, analysis: Analysis, face_ids: Sequence[str]
) -> list[Statement]:
    """Return the names that came with a photo and are not labels."""
    marked = zip(analysis.known_faces, request.regions, strict=False)
    return [
        *(Statement(photo_id, "", Kind.MENTION, who) for who in request.mentioned_person_ids),
        *(Statement(photo_id, "", Kind.HINT, who) for who in request.guessed_person_ids),
        *(
            Statement(photo_id, face_ids[index], Kind.HINT, region.person_id)
            for index, region in marked
            if region.person_id and region.by_machine
        ),
    ]


def _state_with_photo(
    scope: Scope, photo_id: str, labels: Mapping[str, str], tags: Sequence[Statement]
) -> None:
    """Store the names that came with a photo, except where a person has since said otherwise."""
    if not labels and not tags:
        return
    earlier = statements.by_face(statements.about_photos(scope, [photo_id]))
    offered = [Statement(photo_id, face, Kind.PERSON, who) for face, who in labels.items()]
    new = [said for said in offered if not any(map(said.overrules, earlier[said.face_id]))]
    statements.amend(scope, add=[*new, *tags])


def _draw(scope: Scope, request: DrawFaceRequest, analysis: Analysis) -> Face:
    stored, (index,) = scope.get(photos, "photo", request.photo_id), analysis.known_faces
    present = scope.rows(faces, faces.c.photo_id == stored.id)
    overlap = overlaps([analysis.faces[index].detected.box], list(map(records.box_of, present)))[0]
    withheld = {index} if scope.library.enrolled_only and not request.person_id else set()
    if is_new := not (overlap > _SAME_FACE_OVERLAP).any():
        face_id = photo_store.add_faces(scope, stored, analysis, [index], withheld)[index]
    else:
        face = present[int(overlap.argmax())]
        face_id = face.id
        if face.erased or face.missing or request.image:  # a preview's crop would be the poorer
            photo_store.refresh_faces(scope, analysis, {index: face}, withheld)
    photo_store.change(scope, stored.id, {})

    said = [Statement(stored.id, face_id, Kind.PERSON, request.person_id)] * bool(request.person_id)
    address_book.require(scope, [label.subject for label in said])
    denial = Statement(stored.id, face_id, Kind.NOT_A_FACE)
    amendment = statements.amend(scope, add=said, remove=[denial])
    undo.record(scope, "draw_face", amendment, drawn_face_id=face_id if is_new else "")
    return Face(id=face_id)


def _drawn_boxes(scope: Scope, photo_id: str) -> list[Box]:
    drawn = scope.rows(faces, faces.c.photo_id == photo_id, faces.c.drawn, ~faces.c.erased)
    return [records.box_of(face) for face in drawn if not face.missing]


def _same_shape(stored: Record, analysis: Analysis) -> bool:
    ratio: float = (stored.width * analysis.height) / (stored.height * analysis.width)
    return abs(ratio - 1) < _SAME_SHAPE_TOLERANCE


def _preview_of(scope: Scope, photo: Record) -> bytes:
    preview = scope.find(previews, photo_id=photo.id)
    if preview is None:
        raise FailedPreconditionError(
            f"the library keeps no preview of photo {photo.id!r}; send its file as `image`",
            reason="NO_PREVIEW",
        )
    return bytes(preview.jpeg)
