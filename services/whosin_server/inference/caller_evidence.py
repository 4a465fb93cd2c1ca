"""A caller's own evidence on a face, renumbered from the caller's frame to the library's."""

from collections.abc import Sequence

from whosin.errors import InvalidArgumentError
from whosin.v1.evidence_pb2 import MassFunction
from whosin.v1.library_faces_pb2 import GetFaceRequest
from whosin_server.common.evidence import FIRST_PERSON, from_messages


def in_library_frame(request: GetFaceRequest, people: Sequence[str]) -> dict[str, MassFunction]:
    listed = request.evidence_person_ids
    if len(set(listed)) < len(listed) or not set(listed) <= set(people):
        raise InvalidArgumentError("evidence_person_ids names someone twice, or who opted out")
    numbers = [*range(FIRST_PERSON), *(FIRST_PERSON + people.index(who) for who in listed)]
    sources = sorted(request.evidence)
    given = [request.evidence[source] for source in sources]
    from_messages(given, len(numbers), lambda row: f"evidence[{sources[row]!r}]")  # checks them
    return {source: _renumbered(request.evidence[source], numbers) for source in sources}


def _renumbered(given: MassFunction, numbers: Sequence[int]) -> MassFunction:
    result = MassFunction()
    result.CopyFrom(given)
    in_sets = (focal_set.hypotheses for focal_set in result.focal_sets)
    for hypotheses in (result.singletons.hypotheses, result.contests.hypotheses, *in_sets):
        hypotheses[:] = [numbers[hypothesis] for hypothesis in hypotheses]
    return result
