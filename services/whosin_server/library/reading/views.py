"""Stored photos and faces as the API shows them."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from whosin.v1.library_faces_pb2 import FACE_STATE_DOUBTFUL, FACE_STATE_NOT_A_FACE, Face
from whosin.v1.library_photos_pb2 import Photo
from whosin.v1.photo_pb2 import Position, TimeSpan
from whosin.v1.ranking_pb2 import Ranking
from whosin_server.inference.options import Options
from whosin_server.library.analysis.reembedding import model_versions_of
from whosin_server.library.db.schema import faces, people, photo_albums, photos, previews
from whosin_server.library.db.scope import Record, Scope
from whosin_server.library.reading.snapshots import Snapshot
from whosin_server.library.reading.suggestions import Suggester
from whosin_server.library.store import records, region_checks, statements
from whosin_server.library.store.listings import Listing
from whosin_server.library.store.statements import Kind, Statement


def position_message(position: tuple[float, float] | None) -> Position | None:
    return position and Position(latitude=position[0], longitude=position[1])


def faces_of(scope: Scope, rows: Sequence[Record]) -> list[Face]:
    return _faces(scope, rows, statements.authors_in(scope, {face.photo_id for face in rows}))


def _faces(scope: Scope, rows: Sequence[Record], all_said: Mapping[Statement, str]) -> list[Face]:
    """`all_said` gives each statement's author."""
    authors = {s.face_id: who for s, who in all_said.items() if s.kind in statements.VERDICTS}
    named = scope.rows_among(people, "id", {face.person_id for face in rows if face.person_id})
    names, said = {person.id: person.name for person in named}, statements.by_face(all_said)
    return [
        Face(
            id=face.id,
            photo_id=face.photo_id,
            box=records.box_of(face),
            state=face.state,
            person_id=face.person_id,
            name=names.get(face.person_id, ""),
            probability=face.probability,
            tagged_person_id=face.tagged_person_id,
            group_id=face.group_id,
            rejected_person_ids=sorted(
                s.subject for s in said[face.id] if s.kind == Kind.NOT_PERSON
            ),
            erased=face.erased,
            missing=face.missing,
            is_picture=face.is_picture,
            appearances=[TimeSpan(start=start, end=end) for start, end in face.appearances or ()],
            revision=scope.revision,
            label_revision=face.label_revision,
            labelled_by=authors.get(face.id, ""),
            model=str(model_versions_of(face)),
        )
        for face in rows
    ]


def photo_with_id(scope: Scope, photo_id: str) -> Photo:
    return photos_of(scope, [scope.get(photos, "photo", photo_id)])[0]


def photos_of(scope: Scope, rows: Sequence[Record]) -> list[Photo]:
    photo_ids = [photo.id for photo in rows]
    face_rows = sorted(scope.rows_among(faces, "photo_id", photo_ids), key=lambda f: (f.x, f.id))
    faces_by_photo = defaultdict[str, list[Face]](list)
    all_said = statements.authors_in(scope, photo_ids)
    for face in _faces(scope, face_rows, all_said):
        faces_by_photo[face.photo_id].append(face)
    mentions = defaultdict[str, list[str]](list)
    for said in all_said:
        if said.kind == Kind.MENTION:
            mentions[said.photo_id].append(said.subject)
    albums = defaultdict[str, list[str]](list)
    for row in scope.rows_among(photo_albums, "photo_id", photo_ids):
        albums[row.photo_id].append(row.album_id)
    notes = region_checks.notes_on(scope, rows)
    with_preview = _with_preview(scope, photo_ids) if scope.library.keep_previews else ()
    return [
        Photo(
            id=photo.id,
            title=photo.title,
            width=photo.width,
            height=photo.height,
            taken_at=records.taken_at_of(photo),
            position=position_message(records.position_of(photo)),
            faces=faces_by_photo[photo.id],
            mentioned_person_ids=sorted(mentions[photo.id]),
            event_id=photo.event_id,
            place_id=photo.place_id,
            has_preview=photo.id in with_preview,
            is_reference=photo.is_reference,
            model=photo.model,
            sha256=photo.sha256,
            region_notes=notes.get(photo.id),
            mentions_revision=photo.mentions_revision,
            owner=photo.owner,
            album_ids=sorted(albums[photo.id]),
            visibility=photo.visibility,
            camera=photo.camera or photo.file_camera,
            clock_offset=photo.clock_offset,
            caption=photo.caption,
            comments=photo.comments,
            duration=photo.duration,
        )
        for photo in rows
    ]


def _with_preview(scope: Scope, photo_ids: Sequence[str]) -> set[str]:
    previewed = scope.query(previews, previews.c.photo_id).where(previews.c.photo_id.in_(photo_ids))
    return {row.photo_id for row in scope.run(previewed)}


def show_rankings(shown: Iterable[Face], rankings: Mapping[str, Ranking]) -> None:
    """Give faces their fresh rankings, in place of the suggestions from the last settling."""
    for face in shown:
        if ranking := rankings.get(face.id):
            face.ranking.CopyFrom(ranking)
            listing = Listing.of(face).updated_by(Listing.suggested_by(ranking))
            if listing.person_id != face.person_id:
                face.name = ranking.candidates[0].name
            face.state, face.person_id, face.probability = listing


def rank_photos(
    shown: Sequence[Photo], suggester: Suggester, snapshot: Snapshot, options: Options
) -> None:
    rankings = suggester.rank(snapshot, [photo.id for photo in shown], options)
    for photo in shown:
        show_rankings(photo.faces, rankings)
    unclear = FACE_STATE_NOT_A_FACE, FACE_STATE_DOUBTFUL
    faceless = [photo.id for photo in shown if all(face.state in unclear for face in photo.faces)]
    by_context = suggester.rank_names(snapshot, faceless, options)
    for photo in shown:
        if ranking := by_context.get(photo.id):
            photo.context_candidates.extend(ranking.candidates)
