"""The recognition service on the wire."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict
from functools import cached_property
from pathlib import Path

import numpy as np

from whosin.errors import FailedPreconditionError, InvalidArgumentError
from whosin.v1.evidence_pb2 import GENDER_FEMALE, GENDER_MALE, GENDER_UNSPECIFIED, Gender
from whosin.v1.recognition_pb2 import (
    Calibration,
    CompareFacesRequest,
    CompareFacesResponse,
    DatedFace,
    DescribeFacesRequest,
    DescribeFacesResponse,
    FaceMatch,
    MatchFacesRequest,
    MatchFacesResponse,
    PooledLooks,
    PoolFacesRequest,
    PoolFacesResponse,
)
from whosin_server.belief import MassFunctions
from whosin_server.common.arrays import Indices, from_pairs
from whosin_server.common.evidence import (
    FIRST_PERSON,
    NOT_A_FACE,
    UNKNOWN_MAN,
    UNKNOWN_WOMAN,
    to_messages,
)
from whosin_server.models import ModelStore
from whosin_server.models.alignment import CROP_SIDE
from whosin_server.recognition import age, gender, matching, wire
from whosin_server.recognition.manifest import SHIPPED, read_manifest
from whosin_server.recognition.network import Network

MAX_MATCHES = 20_000_000
"""Probes times people, in one call."""
_YEAR = 365.25


class RecognitionServicer:
    """SFace from `models`, or the recogniser that lies beside an operator's `manifest`."""

    def __init__(self, models: ModelStore, manifest: Path | None = None) -> None:
        self._manifest = read_manifest(manifest or SHIPPED)
        self._models, self._path = models, manifest

    def load(self) -> None:
        """Load the networks now. A process that only matches faces never needs them."""
        _ = self._network

    @cached_property
    def _network(self) -> Network:
        own = self._models.in_folder(self._path.parent) if self._path else self._models
        network = Network(self._models, self._manifest.network, own)
        if self._path:
            blank = network.read([np.zeros((CROP_SIDE, CROP_SIDE, 3), np.uint8)])
            try:
                self._manifest.heads.describe(blank)
            except ValueError as error:
                raise FailedPreconditionError(
                    f"In {self._path}, the heads do not fit the network: {error}",
                    reason="BAD_MANIFEST",
                ) from error
        return network

    def describe_faces(self, request: DescribeFacesRequest) -> DescribeFacesResponse:
        crops = [wire.from_crop(crop, f"crops[{row}]") for row, crop in enumerate(request.crops)]
        model = self._manifest.version
        calibration = Calibration(**asdict(self._manifest.calibration))
        response = DescribeFacesResponse(model=model, calibration=calibration)
        if crops:
            heads = self._manifest.heads
            faces = heads.describe(self._network.read(crops, heads.age))
            response.descriptors.extend(wire.to_descriptors(faces, model))
        return response

    def pool_faces(self, request: PoolFacesRequest) -> PoolFacesResponse:
        return PoolFacesResponse(people=self._pool(person.references for person in request.people))

    def _pool(self, people: Iterable[Sequence[DatedFace]]) -> list[PooledLooks]:
        listed = list(people)
        counts = np.array(list(map(len, listed)), np.intp)
        references = wire.from_dated_faces(
            [face for own in listed for face in own],
            self._manifest,
            lambda row: _reference_field(row, counts),
        )
        looks = matching.pool(references, counts, self._manifest.calibration)
        return wire.to_pooled(looks, self._manifest.version)

    def match_faces(self, request: MatchFacesRequest) -> MatchFacesResponse:
        if len(request.probes) * len(request.people) > MAX_MATCHES:
            raise InvalidArgumentError(
                f"{len(request.probes):,} probes times {len(request.people):,} people is over the "
                f"limit of {MAX_MATCHES:,}: send the probes in several calls"
            )
        probes = wire.from_dated_faces(request.probes, self._manifest, "probes[{}]".format)
        pooled = [person.pooled for person in request.people]
        if not all(person.HasField("pooled") for person in request.people):
            fresh = self._pool(() if p.HasField("pooled") else p.references for p in request.people)
            pooled = [
                old if old.ByteSize() else new for old, new in zip(pooled, fresh, strict=True)
            ]
        looks = wire.from_pooled(pooled, self._manifest, "people[{}].pooled".format)
        genders = _genders_to_weigh(request, looks.counts)
        births = wire.read_days(request.people, "birth_day", "people[{}]".format)
        true_ages = (probes.days[:, None] - births) / _YEAR
        not_people = (0, 0), (FIRST_PERSON, 0)
        tables = (
            np.pad(matching.match(probes, looks, self._manifest.calibration), not_people),
            gender.log_ratios(
                probes.female_log_ratios, genders == GENDER_FEMALE, genders == GENDER_MALE
            ),
            np.pad(age.log_ratios(probes.ages, probes.age_spreads, true_ages), not_people),
            np.outer(probes.thing_log_ratios, np.arange(FIRST_PERSON) == NOT_A_FACE),
        )
        evidence = (to_messages(MassFunctions.from_log_ratios(table)) for table in tables)
        return MatchFacesResponse(
            matches=[
                FaceMatch(likeness=by_likeness, gender=by_gender, age=by_age, thing=by_thing)
                for by_likeness, by_gender, by_age, by_thing in zip(*evidence, strict=True)
            ]
        )

    def compare_faces(self, request: CompareFacesRequest) -> CompareFacesResponse:
        faces = wire.from_descriptors(request.faces, self._manifest, "faces[{}]".format)
        first, second = from_pairs(request.pairs, len(faces))
        ratios = self._manifest.calibration.log_ratios(
            faces.cosines(first, second), faces.qualities[first], faces.qualities[second]
        )
        return CompareFacesResponse(log_ratios=ratios.tolist())


def _genders_to_weigh(request: MatchFacesRequest, counts: Indices) -> Indices:
    """Return each hypothesis's gender, leaving out people whose labelled faces speak for them."""
    stated = np.array([person.gender for person in request.people], np.intp)
    for row in np.flatnonzero(~np.isin(stated, Gender.values())):
        raise InvalidArgumentError(f"people[{row}].gender is {stated[row]}, which is no Gender")
    genders = np.full(FIRST_PERSON + len(stated), GENDER_UNSPECIFIED, np.intp)
    genders[[UNKNOWN_MAN, UNKNOWN_WOMAN]] = GENDER_MALE, GENDER_FEMALE
    genders[FIRST_PERSON:] = np.where(counts == 0, stated, GENDER_UNSPECIFIED)
    return genders


def _reference_field(row: int, counts: Indices) -> str:
    person = int(np.searchsorted(np.cumsum(counts), row, side="right"))
    return f"people[{person}].references[{row - counts[:person].sum()}]"
