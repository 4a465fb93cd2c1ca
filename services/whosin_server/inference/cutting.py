"""Where a run of photos is cut into segments."""

import numpy as np

from whosin_server.common.arrays import Doubles, Indices

SEGMENT_FACES = 1024
"""A cut leaves pieces of at most so many faces, unless one photo has more."""
_SLACK = 1.5
"""A segment is left whole until it has grown to this many times that."""


def ends_of_segments(seconds: Doubles, face_counts: Indices) -> list[int]:
    """`seconds` are the photos' times, in order. A photo with no face counts as one."""
    counts = face_counts.clip(min=1)
    return cut(seconds, counts) if counts.sum() > _SLACK * SEGMENT_FACES else [len(counts)]


def cut(seconds: Doubles, face_counts: Indices) -> list[int]:
    """Return where each piece ends. A long run is cut at the longest gap in time of its middle
    half, so events stay whole and a new photo seldom moves a cut."""
    count = len(seconds)
    if face_counts.sum() <= SEGMENT_FACES or count == 1:
        return [count]
    margin = count // 4
    with np.errstate(invalid="ignore"):
        gaps = np.nan_to_num(np.diff(seconds[margin : count - margin]))
    at = margin + 1 + int(gaps.argmax())
    later = cut(seconds[at:], face_counts[at:])
    return cut(seconds[:at], face_counts[:at]) + [at + end for end in later]
