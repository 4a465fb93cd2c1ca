"""Recognition's arrays as protobuf messages, checked on the way in."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import pairwise

import numpy as np

from whosin.errors import FailedPreconditionError, InvalidArgumentError
from whosin.v1.photo_pb2 import FaceCrop
from whosin.v1.recognition_pb2 import DatedFace, Enrolment, FaceDescriptor, PooledLooks
from whosin_server.common.arrays import Bools, Bytes, Floats, from_pixels
from whosin_server.models.alignment import CROP_SIDE
from whosin_server.recognition.faces import Faces
from whosin_server.recognition.manifest import Manifest
from whosin_server.recognition.matching import TRAITS, Looks

_UNIT_TOLERANCE = 0.01
_MAX_DAYS = 10_000 * 366
_LIGHTEST = 1e-6

FieldName = Callable[[int], str]


def from_crop(crop: FaceCrop, field: str) -> Bytes:
    pixels = from_pixels(crop.pixels, f"{field}.pixels")
    if pixels.shape[:2] != (CROP_SIDE, CROP_SIDE):
        raise InvalidArgumentError(
            f"{field}.pixels is {crop.pixels.width} x {crop.pixels.height}, "
            f"not {CROP_SIDE} x {CROP_SIDE}"
        )
    return pixels


def to_descriptors(faces: Faces, model: str) -> list[FaceDescriptor]:
    return [
        FaceDescriptor(
            model=model,
            embedding=faces.embeddings[row].astype("<f4").tobytes(),
            quality=faces.qualities[row],
            female_log_ratio=faces.female_log_ratios[row],
            age=None if np.isnan(faces.ages[row]) else faces.ages[row],
            age_spread=faces.age_spreads[row],
            thing_log_ratio=faces.thing_log_ratios[row],
        )
        for row in range(len(faces))
    ]


def from_descriptors(
    descriptors: Sequence[FaceDescriptor], manifest: Manifest, field: FieldName
) -> Faces:
    blobs = [descriptor.embedding for descriptor in descriptors]
    model, size = manifest.version, 4 * manifest.width
    for row, descriptor in enumerate(descriptors):
        if descriptor.model != model:
            raise _mismatch(field(row), descriptor.model, model)
        if len(blobs[row]) != size:
            raise InvalidArgumentError(
                f"{field(row)}.embedding has {len(blobs[row])} bytes, not {size}"
            )
    embeddings = np.frombuffer(b"".join(blobs), "<f4").reshape(-1, manifest.width)
    numbers = [
        (it.quality, it.female_log_ratio, it.age, it.age_spread, it.thing_log_ratio)
        for it in descriptors
    ]
    qualities, genders, ages, spreads, things = np.array(numbers, np.float32).reshape(-1, 5).T
    ageless = np.array([not it.HasField("age") for it in descriptors], np.bool_)
    lengths = np.einsum("ij,ij->i", embeddings, embeddings)
    _require(abs(lengths - 1) < _UNIT_TOLERANCE, field, "embedding must be a unit vector")
    _require((qualities >= 0) & (qualities <= 1), field, "quality must be from 0 to 1")
    _require(np.isfinite(genders), field, "female_log_ratio must be finite")
    _require((ages >= 0) & np.isfinite(ages), field, "age must be a number of years")
    _require(ageless | (spreads > 0) & np.isfinite(spreads), field, "age_spread must be above 0")
    _require(np.isfinite(things), field, "thing_log_ratio must be finite")
    ages[ageless] = np.nan
    return Faces(embeddings, qualities, genders, ages, spreads, things, np.full_like(ages, np.nan))


def from_dated_faces(dated: Sequence[DatedFace], manifest: Manifest, field: FieldName) -> Faces:
    faces = from_descriptors([it.face for it in dated], manifest, lambda row: f"{field(row)}.face")
    return replace(faces, days=read_days(dated, "day", field))


def read_days(messages: Sequence[DatedFace | Enrolment], name: str, field: FieldName) -> Floats:
    """Return an optional field of each message, with NaN where it is not set."""
    days = np.array([getattr(it, name) for it in messages])
    _require(abs(days) < _MAX_DAYS, field, f"{name} must be a number of days since 1970")
    is_set = [it.HasField(name) for it in messages]  # type: ignore[arg-type]
    return np.where(is_set, days, np.nan).astype(np.float32)


def to_pooled(looks: Looks, model: str) -> list[PooledLooks]:
    rows, bounds = looks.rows.astype("<f4"), pairwise([0, *np.cumsum(looks.counts).tolist()])
    return [PooledLooks(model=model, packed=rows[start:end].tobytes()) for start, end in bounds]


def from_pooled(pooled: Sequence[PooledLooks], manifest: Manifest, field: FieldName) -> Looks:
    model, width, rule = manifest.version, manifest.width, "packed is not as PoolFaces made it"
    for row, each in enumerate(pooled):
        if each.model != model:
            raise _mismatch(field(row), each.model, model)
    blobs, size = [each.packed for each in pooled], width + len(TRAITS)
    counts, rests = np.divmod(np.array(list(map(len, blobs)), np.intp), 4 * size)
    _require(rests == 0, field, rule)
    rows = np.frombuffer(b"".join(blobs), "<f4").reshape(-1, size)
    lengths = np.einsum("ij,ij->i", rows[:, :width], rows[:, :width])
    qualities, days, weights, trust = rows[:, width:].T
    shares = np.array([lengths, qualities, weights, trust])
    is_sound = ((shares >= 0) & (shares < 1 + _UNIT_TOLERANCE)).all(axis=0) & (weights > _LIGHTEST)
    is_sound &= ~(abs(days) >= _MAX_DAYS)
    _require(is_sound, lambda row: field(int(np.cumsum(counts).searchsorted(row, "right"))), rule)
    return Looks(rows, counts)


def _mismatch(field: str, given: str, model: str) -> FailedPreconditionError:
    return FailedPreconditionError(
        f"{field}.model is {given!r}, but this recogniser is {model!r}: describe the face again",
        reason="MODEL_MISMATCH",
    )


def _require(valid: Bools, field: FieldName, rule: str) -> None:
    if not valid.all():
        raise InvalidArgumentError(f"{field(int(valid.argmin()))}.{rule}")
