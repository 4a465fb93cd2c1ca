"""Tags made by another machine. They are evidence, and never become references."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping

import numpy as np

from whosin.v1.evidence_pb2 import MassFunction
from whosin_server.belief import MassFunctions
from whosin_server.common.evidence import FIRST_PERSON, to_messages
from whosin_server.inference.album import Album

SOURCE = "machine tag"

_ASSUMED_ODDS = 9.0
"""Such a tag is taken to be right nine times in ten."""


Evidence = Mapping[str, Mapping[str, MassFunction]]
"""Face id to its sources by name."""


def added_to(evidence: Evidence, album: Album, photo_ids: Iterable[str]) -> Evidence:
    hints = album.statements.machine_tags
    if not hints:
        return evidence
    column_of = {who: FIRST_PERSON + i for i, who in enumerate(sorted(album.statements.people))}
    found = defaultdict[str, dict[str, MassFunction]](dict)
    for face_id, sources in evidence.items():
        found[face_id].update(sources)
    for photo in map(album.photos.by_id.__getitem__, photo_ids):
        for face in photo.faces:
            shares = dict.fromkeys(hints.get(photo.id, ()), 1 / len(photo.faces))
            shares |= dict.fromkeys(hints.get(face.id, ()), 1.0)
            if shares:
                table = np.zeros((1, FIRST_PERSON + len(column_of)))
                for who, share in shares.items():
                    table[0, column_of[who]] = math.log1p(_ASSUMED_ODDS * share)
                (found[face.id][SOURCE],) = to_messages(MassFunctions.from_log_ratios(table))
    return found
