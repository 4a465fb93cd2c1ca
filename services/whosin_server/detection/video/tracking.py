"""Following faces from sample to sample: by place and likeness in a shot, by likeness across shots.

Only a few views of each person are kept, so memory does not follow the video's length.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import combinations, product

import numpy as np

from whosin.v1.detection_pb2 import DetectedFace
from whosin.v1.evidence_pb2 import Pairs
from whosin.v1.photo_pb2 import Box, TimeSpan
from whosin.v1.recognition_pb2 import CompareFacesRequest, FaceDescriptor
from whosin_server.common.arrays import Bools, Doubles
from whosin_server.common.boxes import overlaps
from whosin_server.common.limits import MAX_PEOPLE_IN_VIDEO
from whosin_server.common.workers import Recognition
from whosin_server.detection.video.preview import Frame

_BEST_VIEWS = 3

# Natural logarithms of likelihood ratios.
_SAME_PERSON = 2.0
"""Below this lie relatives. To join two people loses one, while to split one loses nothing."""
_SAME_PLACE = 3.5
"""For a face that lies where one did in the sample before. Two clear faces of two people outweigh
it, so that a cut which the picture hardly shows joins nobody."""
_SAME_PLACE_OVERLAP = 0.2
_FEW_PEOPLE = 4

LIKELY = 0.5
"""Each sample is another chance for clutter, so a face must reach this probability in one."""
_RECOGNISABLE = 0.2
"""A face of less quality cannot be known again in another shot."""

_BRIEF_SECONDS = 1.25
"""Someone who is missed for no longer than this, within a shot, has not left."""


@dataclass(frozen=True)
class View:
    """One face in one sample."""

    face: DetectedFace
    probability: float
    look: FaceDescriptor

    @property
    def merit(self) -> float:
        return self.probability * self.look.quality


@dataclass(order=True)
class _Span:
    start: float
    end: float
    shot: int


@dataclass(eq=False)
class Track:
    """All that is kept of one person."""

    latest: View
    best: list[View]
    frame: Frame
    """The best for the preview, of those that show them."""
    in_frame: View
    spans: list[_Span] = field(default_factory=list)

    def absorb(self, other: "Track") -> None:
        self.latest = other.latest
        self.best = sorted(self.best + other.best, key=lambda view: -view.merit)[:_BEST_VIEWS]
        self.spans += other.spans
        if other.frame > self.frame:
            self.frame, self.in_frame = other.frame, other.in_frame

    def meets(self, other: "Track") -> bool:
        """Say whether the two were ever in one sample, and so are two people."""
        return not {span.start for span in self.spans}.isdisjoint(s.start for s in other.spans)

    def appearances(self) -> list[TimeSpan]:
        joined: list[TimeSpan] = []
        end, shot = -np.inf, 0
        for span in sorted(self.spans):
            if span.start - end > (_BRIEF_SECONDS if span.shot == shot else 0):
                joined.append(TimeSpan(start=span.start))
            end, shot = span.end, span.shot
            joined[-1].end = end
        return joined


class Tracker:
    def __init__(self, recognition: Recognition, duration: float) -> None:
        self._recognition = recognition
        self._duration = duration
        self._tracks: list[Track] = []
        self._in_sight: list[Track] = []

    def follow(self, views: Sequence[View], frame: Frame, shot: int) -> None:
        """Give each face of the next sample to the person whom it shows, or to a new one."""
        for track in self._in_sight:
            track.spans[-1].end = frame.time
        seen = [
            Track(view, [view], frame, view, [_Span(frame.time, self._duration, shot)])
            for view in views
        ]
        likeness = self._likeness(seen, self._tracks)
        stayed = self._stayed(views, shot)
        scores = np.where(stayed, likeness + _SAME_PLACE, likeness - _chance(self._tracks))
        while scores.max(initial=0) > _SAME_PERSON:
            row, column = np.unravel_index(scores.argmax(), scores.shape)
            self._tracks[column].absorb(seen[row])
            seen[row] = self._tracks[column]
            scores[row], scores[:, column] = 0, 0
        self._in_sight = seen
        self._tracks += [track for track in seen if track not in self._tracks]
        if len(self._tracks) > MAX_PEOPLE_IN_VIDEO:
            self._tracks.sort(key=lambda track: -len(track.spans) * track.best[0].merit)
            del self._tracks[MAX_PEOPLE_IN_VIDEO:]

    def people(self) -> list[Track]:
        """Of faces too poor to tell apart, keep only those seen together, who surely differ."""
        likely = [t for t in self._tracks if any(view.probability > LIKELY for view in t.best)]
        clear: list[Track] = []
        poor: list[Track] = []
        for track in sorted(self._joined(likely), key=lambda track: -track.best[0].merit):
            if track.best[0].look.quality >= _RECOGNISABLE:
                clear.append(track)
            elif all(map(track.meets, poor)):
                poor.append(track)
        return clear + poor

    def _joined(self, tracks: Sequence[Track]) -> list[Track]:
        """Join the tracks whose best views came too late to show that they are one person."""
        scores = self._likeness(tracks, tracks) - _chance(tracks)
        owners = list(range(len(tracks)))
        for pair in sorted(combinations(range(len(tracks)), 2), key=lambda pair: -scores[pair]):
            one, other = (owners[index] for index in pair)
            if scores[pair] > _SAME_PERSON and not tracks[one].meets(tracks[other]):
                tracks[one].absorb(tracks[other])
                owners = [one if owner == other else owner for owner in owners]
        return [tracks[owner] for owner in sorted(set(owners))]

    def _likeness(self, first: Sequence[Track], second: Sequence[Track]) -> Doubles:
        """Return for each pair of tracks the mean log ratio of their best views."""
        views = [(at, view) for at, track in enumerate(first) for view in track.best]
        count = len(views)
        views += [(at, view) for at, track in enumerate(second) for view in track.best]
        sums, counts = np.zeros((2, len(first), len(second)))
        if first and second:
            ones, others = zip(*product(range(count), range(count, len(views))), strict=True)
            request = CompareFacesRequest(
                faces=[view.look for _, view in views], pairs=Pairs(first=ones, second=others)
            )
            tracks = np.array([at for at, _ in views])
            cells = tracks[list(ones)], tracks[list(others)]
            np.add.at(sums, cells, list(self._recognition.compare_faces(request).log_ratios))
            np.add.at(counts, cells, 1)
        return np.asarray(sums / np.maximum(counts, 1))

    def _stayed(self, views: Sequence[View], shot: int) -> Bools:
        """Say where a face lies as a track's did in the sample before, in the same shot."""
        places = _corners([track.latest.face.box for track in self._tracks])
        shared = overlaps(_corners([view.face.box for view in views]), places)
        is_recent = [t in self._in_sight and t.spans[-1].shot == shot for t in self._tracks]
        return np.asarray((shared > _SAME_PLACE_OVERLAP) & np.array(is_recent, np.bool_))


def _chance(tracks: Sequence[Track]) -> float:
    """Return what is taken off a likeness: among many, someone looks alike by chance."""
    return math.log(max(len(tracks) / _FEW_PEOPLE, 1))


def _corners(boxes: Sequence[Box]) -> Doubles:
    rows = [(box.x, box.y, box.x + box.width, box.y + box.height) for box in boxes]
    return np.array(rows, np.float64).reshape(-1, 4)
