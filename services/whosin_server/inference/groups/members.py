"""Each face's group, which follows its first candidate, so that the two cannot disagree."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping

from whosin.v1.ranking_pb2 import CANDIDATE_KIND_NOT_A_FACE, Ranking
from whosin_server.common.evidence import FIRST_PERSON
from whosin_server.inference.album import Statements
from whosin_server.inference.face_index import FaceIndex
from whosin_server.inference.people.constants import FITTED
from whosin_server.inference.people.looks import SettledState


def group_faces(
    index: FaceIndex, said: Statements, settled: SettledState, rankings: Mapping[str, Ranking]
) -> list[list[str]]:
    """Return lists of face ids, each in order of time. What is probably no face is in none, unless
    a user has merged it into one."""
    person_of: dict[int | None, str] = {
        group: settled.address_book[owner - FIRST_PERSON]
        for group, owner, sureness in zip(
            settled.groups, settled.owners, settled.sureness, strict=True
        )
        if owner >= FIRST_PERSON and sureness > 0.5
    }
    sizes = Counter[int | None](settled.look_of.values())
    groups = defaultdict[Hashable, list[str]](list)
    for face in index.faces:
        best, look = rankings[face.id].candidates[0], settled.look_of.get(face.id)
        group = None if look is None else settled.groups[look]
        if face.id in said.pins and face.id not in said.labels and face.id not in said.non_faces:
            groups[person_of.get(group, group)].append(face.id)
        elif best.person_id:
            groups[best.person_id].append(face.id)
        elif best.kind != CANDIDATE_KIND_NOT_A_FACE:
            # An unclear face that chose no look by all the evidence is not grouped by likeness.
            is_stray = sizes[look] == 1 and face.look.quality < FITTED.clear_quality
            is_alone = group is None or group in person_of or is_stray
            groups[(face.id,) if is_alone else group].append(face.id)
    return list(groups.values())
