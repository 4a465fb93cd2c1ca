"""What an archive's values must be. A bad one would fail calls long after it was imported."""

import zlib
from collections.abc import Callable, Mapping
from functools import partial
from typing import Annotated, Any

import msgspec
import numpy as np
from google.protobuf.descriptor import EnumDescriptor
from google.protobuf.message import DecodeError
from msgspec import Meta
from simplejpeg import decode_jpeg_header
from sqlalchemy import BigInteger, Column, Table, exists, select

from whosin import ErasureReceipt, FaceState, Quota, UpgradeState, Visibility
from whosin.errors import InvalidArgumentError
from whosin.v1.clothing_pb2 import ClothesDescriptor
from whosin.v1.evidence_pb2 import Gender, MassFunction
from whosin.v1.library_photos_pb2 import AddPhotoRequest, Failure
from whosin.v1.photo_pb2 import FaceCrop, TorsoCrop
from whosin.v1.recognition_pb2 import FaceDescriptor
from whosin_server.common import evidence, validation
from whosin_server.library.db import schema
from whosin_server.library.db.scope import Condition, Scope
from whosin_server.library.store import crop_encoding, records, region_checks
from whosin_server.library.store.address_book import DETAILS
from whosin_server.library.store.pending_erasures import PendingErasure
from whosin_server.library.store.statements import Kind

Check = Callable[[Any], object]
"""Raises one of the following if a value is bad."""
_REFUSALS = (ValueError, msgspec.MsgspecError, DecodeError, zlib.error, InvalidArgumentError)

_MAX_KEY_BYTES = 1024
_YEAR_9000 = 2.2e11
_TYPES = {
    bool: bool,
    bytes: bytes,
    str: Annotated[str, Meta(max_length=validation.MAX_TITLE_LENGTH, pattern="^[^\0]*$")],
    # Counters leave room to go on counting.
    int: Annotated[int, Meta(ge=0, le=2**30)],
    float: Annotated[float, Meta(ge=schema.UNDATED, le=_YEAR_9000 * 2)],
}
_CAPTION = Annotated[str, Meta(max_length=validation.MAX_CAPTION_LENGTH, pattern="^[^\0]*$")]
_BIG_INTEGER = Annotated[int, Meta(ge=0, le=2**53)]
_IS_QUEUED = schema.uploads.c.turn.is_not(None)


def checked_row(table: Table, row: object, *, is_format_1: bool) -> dict[str, Any]:
    """Turn a line of JSON into a row, or raise a ValueError that names the column and the cause."""
    given, checked = msgspec.convert(row, dict[str, Any]), {}
    for column in table.c:
        if column.name in given:
            try:
                checked[column.name] = _checked(column, given[column.name])
            except _REFUSALS as error:
                raise ValueError(f"{column.name}: {error}") from error
        elif column.name != "library_id" and not (is_format_1 and column.info.get("added")):
            raise ValueError(f"{column.name} is missing")
    return checked


def _checked(column: Column[Any], value: Any) -> Any:
    if value is None and column.nullable and column is not schema.crops.c.face:
        return None
    if column is schema.photos.c.caption:
        return msgspec.convert(value, _CAPTION)
    kind = _TYPES.get(column.type.python_type, Any)
    value = msgspec.convert(value, _BIG_INTEGER if isinstance(column.type, BigInteger) else kind)
    is_prose = column.name in ("title", "name")
    if isinstance(value, str) and len(value.encode()) > _MAX_KEY_BYTES and not is_prose:
        raise ValueError(f"it is longer than {_MAX_KEY_BYTES} bytes")
    if check := _CHECKS.get(str(column)) or _CHECKS.get(column.name):
        check(value)
    return value


def _of_type(kind: Any) -> Check:
    return partial(msgspec.convert, type=kind)


def _between(least: float, most: float) -> Check:
    return _of_type(Annotated[float, Meta(ge=least, le=most)])


def _one_of(enum: EnumDescriptor) -> Check:
    return partial(validation.choice, enum=enum, field="it")


def _check_nicknames(value: object) -> None:
    for nickname in msgspec.convert(value, list[str]):
        _checked(schema.people.c.name, nickname)


def _check_people(value: object) -> None:
    for person_id, details in msgspec.convert(value, dict[str, dict[str, Any]]).items():
        if details.keys() != set(DETAILS):
            raise ValueError(f"a person must have {', '.join(DETAILS)}")
        for name, detail in {**details, "id": person_id}.items():
            _checked(schema.people.c[name], detail)


def _check_detection(packed: bytes) -> None:
    evidence.from_messages([MassFunction.FromString(packed)], evidence.FIRST_PERSON, lambda _: "it")


def _check_look(packed: bytes) -> None:
    look = FaceDescriptor.FromString(packed)
    length = np.linalg.norm(np.frombuffer(look.embedding, "<f4"))
    if not (
        abs(length - 1) < 0.005 and 0 <= look.quality <= 1 and np.isfinite(look.female_log_ratio)
    ):
        raise ValueError("it is no face's descriptor")


def _check_pending_erasure(packed: bytes) -> None:
    pending = msgspec.msgpack.decode(packed, type=PendingErasure)
    for name in ("gender", "birth_date"):
        _checked(schema.people.c[name], getattr(pending, name))
    for taken_at in pending.reference_photos.values():
        records.wall_clock(taken_at)
    for face in pending.faces:
        _check_detection(face.detection)
        _check_look(face.look)
        ClothesDescriptor.FromString(face.clothes or b"")


_unpack_face = partial(crop_encoding.unpack, kind=FaceCrop)
_SECONDS = Annotated[float, Meta(ge=0, le=_YEAR_9000)]
_POSITION = tuple[Annotated[float, Meta(ge=-90, le=90)], Annotated[float, Meta(ge=-180, le=180)]]
_CHECKS: Mapping[str, Check] = {
    **dict.fromkeys(("added_at", "queued_at", "made_at", "erase_at"), _between(0, _YEAR_9000)),
    **dict.fromkeys(("clarity", "auto_tag_threshold"), _between(0, 1)),
    **dict.fromkeys(("duration", "taken_span"), _between(0, _YEAR_9000)),
    **dict.fromkeys(("crops.face", "opt_out_templates.crop"), _unpack_face),
    "clock_offset": _between(-_YEAR_9000, _YEAR_9000),
    **dict.fromkeys(("file_taken_at", "given_taken_at"), records.wall_clock),
    **dict.fromkeys(("file_position", "given_position"), _of_type(_POSITION)),
    **dict.fromkeys(("faces.x", "faces.y"), _between(-2, 2)),
    **dict.fromkeys(("faces.width", "faces.height"), _between(0, 4)),
    **dict.fromkeys(("statements.kind", "action_statements.kind"), Kind),
    **dict.fromkeys(("people.id", "photos.id"), partial(validation.identifier, field="it")),
    "probability": _between(0, 1.001),  # for rounding
    "look": _check_look,
    "libraries.face_lifetime": _between(1e-9, 1000 * 366 * 24 * 3600),
    "libraries.quota": Quota.FromString,
    "people.nicknames": _check_nicknames,
    "people.gender": _one_of(Gender.DESCRIPTOR),
    "people.birth_date": partial(validation.day, field="it"),
    "photos.visibility": _one_of(Visibility.DESCRIPTOR),
    "photos.comments": _of_type(list[_CAPTION]),
    "faces.appearances": _of_type(list[tuple[_SECONDS, _SECONDS]]),
    "faces.state": _one_of(FaceState.DESCRIPTOR),
    "descriptors.detection": _check_detection,
    "descriptors.clothes": ClothesDescriptor.FromString,
    "crops.torso": partial(crop_encoding.unpack, kind=TorsoCrop),
    "previews.jpeg": decode_jpeg_header,
    "upgrades.state": _one_of(UpgradeState.DESCRIPTOR),
    "actions.detection_before": _check_detection,
    "actions.people_before": _check_people,
    "pending_erasures.packed": _check_pending_erasure,
    "grants.details": _of_type(dict[str, Any]),
    "grants.portrait_ids": _of_type(list[Annotated[str, Meta(pattern="^[0-9a-f]{32}$")]]),
    "grants.receipt": ErasureReceipt.FromString,
    "region_checks.packed": lambda packed: region_checks.unpack(packed).notes(),
    "uploads.request": AddPhotoRequest.FromString,
    "uploads.failure": Failure.FromString,
}
"""By column, or for all the columns of a name."""


def check_references(scope: Scope, table: Table) -> None:
    """Raise a ValueError if a table, once all are filled, contradicts the others."""
    for fault, condition in _contradictions(table, scope.revision):
        if scope.count(table, condition):
            raise ValueError(fault)
    if table is schema.photos and scope.count(table) != scope.library.photo_count:
        raise ValueError(f"the library's photo_count says {scope.library.photo_count:,} photos")
    if table is schema.uploads and scope.count(table, _IS_QUEUED) > scope.library.queued_in_run:
        raise ValueError("more photos are queued than the library's queued_in_run says")
    if table is schema.descriptors:
        looks = scope.query(table, table.c.look, schema.faces.c.recogniser).join(schema.faces)
        for look, recogniser in scope.connection.execute(looks.execution_options(yield_per=1000)):
            if FaceDescriptor.FromString(look).model != recogniser:
                raise ValueError("a look is not by the recogniser that faces.jsonl names")


def _contradictions(table: Table, revision: int) -> list[tuple[str, Condition]]:
    def lacks(other: Table, *where: Condition) -> Condition:
        return ~exists(select(other).where(other.c.library_id == table.c.library_id, *where))

    found: list[tuple[str, Condition]] = [
        (f"{column.name} is beyond the library's revision", column > revision)
        for column in table.c
        if column.name.endswith("revision") or column is schema.actions.c.id
    ]
    if table in (schema.statements, schema.action_statements):
        face = (schema.faces.c.id == table.c.face_id, schema.faces.c.photo_id == table.c.photo_id)
        is_unknown = (table.c.face_id != "") & lacks(schema.faces, *face)
        found.append(("face_id is no face of that photo", is_unknown))
    if table is schema.statements:
        is_nobody = lacks(schema.people, schema.people.c.id == table.c.subject)
        found.append(("a label's subject is no person", (table.c.kind == Kind.PERSON) & is_nobody))
    if table is schema.grants:
        is_half_revoked = table.c.receipt.is_(None) != table.c.revoked_at.is_(None)
        found.append(("revoked_at and receipt must go together", is_half_revoked))
    if table is schema.opt_out_templates:
        is_theirs = (schema.people.c.id == table.c.person_id, schema.people.c.opted_out)
        found.append(("person_id is nobody who has opted out", lacks(schema.people, *is_theirs)))
    if table is schema.uploads:
        is_half_queued = table.c.request.is_(None) == _IS_QUEUED
        found.append(("turn and request must go together", is_half_queued))
    return found
