"""A caller's own evidence on a face: checked, and renumbered from their frame to the library's."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from whosin.errors import InvalidArgumentError
from whosin.v1.evidence_pb2 import MassFunction
from whosin.v1.fusion_pb2 import Source
from whosin.v1.library_faces_pb2 import GetFaceRequest
from whosin_server.common.evidence import FIRST_PERSON, from_messages, to_messages
from whosin_server.inference.evidence.sources import gather
from whosin_server.inference.frame import Frame

_LEAST_DOUBT = 1e-12
"""In a caller's source, so that it is never in total conflict with a user's rejection."""


def in_library_frame(request: GetFaceRequest, people: Sequence[str]) -> dict[str, MassFunction]:
    listed = request.evidence_person_ids
    if len(set(listed)) < len(listed) or not set(listed) <= set(people):
        raise InvalidArgumentError("evidence_person_ids names someone twice, or who opted out")
    numbers = [*range(FIRST_PERSON), *(FIRST_PERSON + people.index(who) for who in listed)]
    sources = sorted(request.evidence)
    given = [request.evidence[source] for source in sources]
    read = from_messages(given, len(numbers), lambda row: f"evidence[{sources[row]!r}]")
    return {
        source: _renumbered(in_masses if function.weights else function, numbers)
        for source, function, in_masses in zip(sources, given, to_messages(read), strict=True)
    }


def supplied(
    evidence: Mapping[str, Mapping[str, MassFunction]], frame: Frame, face_ids: Sequence[str]
) -> list[Source]:
    """Return a caller's own sources. They are checked always, but do not overrule a user."""
    by_name = defaultdict(list)
    for place, face_id in enumerate(face_ids):
        for name, function in evidence.get(face_id, {}).items():
            _check(function, frame.size, f"evidence[{face_id!r}][{name!r}]")
            if frame.stated(face_id) is None:
                by_name[name].append((place, function))
    found = [source for name in sorted(by_name) for source in gather(name, by_name[name])]
    for source in found:
        source.discount = _LEAST_DOUBT
    return found


def _renumbered(given: MassFunction, numbers: Sequence[int]) -> MassFunction:
    result = MassFunction()
    result.CopyFrom(given)
    in_sets = (focal_set.hypotheses for focal_set in result.focal_sets)
    for hypotheses in (result.singletons.hypotheses, result.contests.hypotheses, *in_sets):
        hypotheses[:] = [numbers[hypothesis] for hypothesis in hypotheses]
    return result


def _check(function: MassFunction, size: int, field: str) -> None:
    from_messages([function], size, lambda _: field)
