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
) -> dict[Hashable, list[str]]:
    """Return lists of face ids, each in order of time, under their person's id if they have one.
    What is probably no face is in none, unless a user has merged it into one."""
    keys, sizes = group_keys(settled), Counter[int | None](settled.look_of.values())
    groups = defaultdict[Hashable, list[str]](list)
    for face in index.faces:
        best, look = rankings[face.id].candidates[0], settled.look_of.get(face.id)
        group = None if look is None else keys[look]
        if face.id in said.pins and face.id not in said.labels and face.id not in said.non_faces:
            groups[group].append(face.id)
        elif best.person_id:
            groups[best.person_id].append(face.id)
        elif best.kind != CANDIDATE_KIND_NOT_A_FACE:
            # An unclear face that chose no look by all the evidence is not grouped by likeness.
            is_stray = sizes[look] == 1 and face.look.quality < FITTED.clear_quality
            is_alone = group is None or isinstance(group, str) or is_stray
            groups[(face.id,) if is_alone else group].append(face.id)
    return dict(groups)


def group_keys(settled: SettledState) -> list[str | int]:
    """Return, for each look, the person whom its group is taken to be, or else that group."""
    person_of: dict[int, str | int] = {
        group: settled.address_book[owner - FIRST_PERSON]
        for group, owner, sureness in zip(
            settled.groups, settled.owners, settled.sureness, strict=True
        )
        if owner >= FIRST_PERSON and sureness > 0.5
    }
    return [person_of.get(group, group) for group in settled.groups]
