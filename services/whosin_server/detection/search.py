"""Decides where the detector looks.

An overview shows the level faces, and gives every other place its chance of a turned or a small
one. A close look goes to each place whose chance repays it, and faces that are found raise the
chance of more like them.
"""

from dataclasses import replace

import numpy as np

from whosin_server.common.arrays import Bools
from whosin_server.common.limits import MAX_FACES_IN_PHOTO
from whosin_server.detection.closeups import Closeups
from whosin_server.detection.faces import Faces
from whosin_server.detection.policy import Policy
from whosin_server.detection.pyramid import Pyramid
from whosin_server.detection.scans import Scan, Scanner
from whosin_server.models.scout import Scout
from whosin_server.models.yunet import YuNet

# The detector's scores, from a trace to beyond doubt.
_PLAUSIBLE = 0.3
_LIKELY = 0.5
_CONFIDENT = 0.8
_TURNED = 0.85
"""Clutter has more chances when it may be turned, so a turned face must do better."""
_UPRIGHT = 0.9
"""A face that is far from level can score up to this, with landmarks as if it were."""
_CLEAR_GAP = 0.1
"""Two fair views of one face seldom differ by this much."""

_MOST_LOOKS = 100
"""At prospects of one kind, in one round."""

_SAME_ANGLE = np.radians(30)

_SMALLEST_FACE = 14
"""A hint's height, in the picture's pixels."""
_SMALLEST_SEEN, _LARGEST_SEEN = 17, 200
"""The heights between which a scan is dependable, in the pixels of the level that it scans."""

OVERVIEW_PIXELS = 800_000
_DISTANT_VIEWS = 4, 16
_FINEST_SCAN = 2
"""Few faces that need the unreduced picture can be named, so only a group earns a scan of it."""
_GROUP = 3
_MOST_SCANNED_PIXELS = 17_000_000
_MOST_HINTS = 3 * MAX_FACES_IN_PHOTO


def find_faces(detector: YuNet, scout: Scout, policy: Policy, pyramid: Pyramid) -> Faces:
    """Return every face, and some clutter with low scores, whichever way up the picture is."""
    faces = _Search(detector, scout, policy, pyramid).faces()
    if quarters := _quarter_turns(faces):
        upright, origin = pyramid.set_upright(quarters)
        turned = _Search(detector, scout, policy, upright).faces().moved(origin, 1j**quarters)
        kept = faces[~faces.among(turned[turned.scores > _TURNED])]
        # One vote may be that of clutter or of a person who lies down. Several are the photo's, and
        # then what was doubtful the wrong way up is clutter.
        if ((turned.scores > _UPRIGHT) & (turned.quarter_turns == quarters)).sum() > 1:
            kept = kept[kept.scores > _CONFIDENT]
        faces = _without_nested(Faces.join([kept, turned]).distinct())
    x, y = faces.centres.real, faces.centres.imag
    return faces[(x > 0) & (x < pyramid.width) & (y > 0) & (y < pyramid.height)]


def are_small(faces: Faces, pyramid: Pyramid) -> Bools:
    """Return which faces are too small for a large photo's overview, and so are the scout's."""
    reduction = pyramid.reduction_to(OVERVIEW_PIXELS)
    return (faces.heights < _SMALLEST_SEEN * reduction) & (reduction > _FINEST_SCAN)


class _Search:
    def __init__(self, detector: YuNet, scout: Scout, policy: Policy, pyramid: Pyramid) -> None:
        self._policy, self._pyramid = policy, pyramid
        self._scanner, self._closeups = Scanner(scout, pyramid), Closeups(detector, pyramid)

    def faces(self) -> Faces:
        """Search on the assumption that most faces are upright."""
        reduction = self._pyramid.reduction_to(OVERVIEW_PIXELS)
        scan = self._overview(reduction)
        faces = self._add_angled(self._examine(_best_hints(scan.hints)), scan.angled)
        if reduction > _FINEST_SCAN or (reduction > 1 and self._pyramid.restoration.is_monochrome):
            faces = self._add_small(faces, scan.small)
        while (reduction := reduction // 2) and self._repays_scan(faces, reduction):
            scan = self._scanner.tiles(reduction)
            faces = self._add(faces, scan.hints)
            if reduction > 1:
                doubtful = self._doubtful(scan.angled, reduction)
                faces = self._add_small(faces, Faces.join([scan.small, doubtful]))
        return _without_nested(self._sharpened(faces))

    def _overview(self, reduction: int) -> Scan:
        """Scan one level, and two far coarser ones for the faces that fill the frame."""
        near = self._scanner.whole(reduction)
        far = [self._scanner.whole(reduction * distance) for distance in _DISTANT_VIEWS]
        large = far[0].hints[far[0].hints.heights > _LARGEST_SEEN * reduction]
        angled = Faces.join(scan.angled for scan in (near, *far))
        return Scan(Faces.join([near.hints, large]), angled, near.small)

    def _doubtful(self, angled: Faces, reduction: int) -> Faces:
        """A face that a finer scan passed over is likely upright, and as small as any it sees."""
        likely = angled[angled.scores > self._policy.doubtful]
        sizes = np.full((len(likely), 2), _SMALLEST_SEEN * reduction, np.float64)
        return Faces.upright(likely.scores, likely.centres, sizes).distinct()

    def _repays_scan(self, faces: Faces, reduction: int) -> bool:
        """Where there is one face that the coarser level often misses, there are often more."""
        if self._pyramid.width * self._pyramid.height > _MOST_SCANNED_PIXELS * reduction**2:
            return False
        small = (faces.scores > _CONFIDENT) & (faces.heights < 2 * _SMALLEST_SEEN * reduction)
        if reduction < _FINEST_SCAN:
            return bool(small.sum() >= _GROUP)
        # At small sizes the scout leans on colour.
        return bool(small.any()) or self._pyramid.restoration.is_monochrome

    def _examine(self, hints: Faces) -> Faces:
        seen = self._closeups.recheck(hints)
        # A poor hint's landmarks tilt the view at random; a level view is its second chance.
        lost = np.flatnonzero(
            (hints.scores > _PLAUSIBLE) & (seen.scores < hints.scores - _CLEAR_GAP)
        )
        seen = seen.improved(lost, self._closeups.recheck(hints[lost].levelled()))
        worth_more = hints.scores + seen.scores > 2 * _PLAUSIBLE
        return self._closeups.refine(seen[worth_more]).merged()

    def _add(self, faces: Faces, hints: Faces) -> Faces:
        hints = _best_hints(hints)
        new = hints[~hints.among(faces[faces.scores > _CONFIDENT])]
        return Faces.join([faces, self._examine(new)]).merged() if len(new) else faces

    def _glance(self, prospects: Faces) -> Faces:
        """Look once at the likeliest prospects, and return as hints those that show a face."""
        prospects = prospects[np.argsort(-prospects.scores)[:_MOST_LOOKS]]
        seen = self._closeups.recheck(prospects)
        # The first view may be off centre, so a good prospect has a second.
        lost = np.flatnonzero(
            (prospects.scores > self._policy.second_look) & (seen.scores < _LIKELY)
        )
        seen = seen.improved(lost, self._closeups.refine(seen[lost]))
        hints = np.sqrt(prospects.scores * np.maximum(seen.scores, _LIKELY))
        return replace(seen, hints=hints)[seen.scores > np.minimum(_LIKELY, 1 - prospects.scores)]

    def _add_small(self, faces: Faces, prospects: Faces) -> Faces:
        prospects = prospects[prospects.scores > self._policy.small]
        outside = ~prospects.nested_with(faces[faces.scores > _CONFIDENT])
        return self._add(faces, self._glance(prospects[outside]))

    def _add_angled(self, faces: Faces, prospects: Faces) -> Faces:
        """Add the faces that are tilted, lying or upside down, some of which were doubtful ones."""
        prospects = prospects[prospects.scores > self._policy.angled]
        within = np.abs(prospects.centres[:, None] - faces.centres) < faces.heights / 2
        reach = np.where(faces.scores > _CONFIDENT, 2 * _SAME_ANGLE, _SAME_ANGLE)
        alike = (prospects.turns[:, None] / faces.turns).real > np.cos(reach)
        prospects = prospects[~(within & (alike | (faces.scores > _UPRIGHT))).any(axis=1)]
        # Each look shows only a part of the tilt that remains.
        seen = self._closeups.recheck(self._glance(prospects).distinct())
        seen = self._closeups.refine(seen[seen.scores > _CONFIDENT - _CLEAR_GAP])
        rivals = (seen.same_as(faces) * faces.scores).max(axis=1, initial=0)
        # Most faces are upright, so a slight gain does not justify turning one over.
        decisive = seen.scores > np.minimum(rivals + _CLEAR_GAP, _UPRIGHT)
        clear = (seen.scores > _TURNED) & (decisive | (seen.quarter_turns == 0))
        return Faces.join([faces, seen[clear]]).merged() if clear.any() else faces

    def _sharpened(self, faces: Faces) -> Faces:
        """Look again at the faces that a draft blurs, if one is worth decoding the whole photo."""
        small = self._pyramid.blurs(faces.heights)
        if not (faces.scores[small] > _CONFIDENT).any():
            return faces
        self._pyramid.sharpen()
        again = self._closeups.refine(self._closeups.recheck(faces[small]))
        return Faces.join([faces[~small], again]).merged()


def _quarter_turns(faces: Faces) -> int:
    """Return how far the picture's content is turned clockwise, as its faces vote."""
    votes = np.bincount(faces.quarter_turns, (faces.scores - _CONFIDENT).clip(0), minlength=4)
    quarters = int(votes.argmax())
    return quarters if (faces.scores[faces.quarter_turns == quarters] > _TURNED).any() else 0


def _best_hints(hints: Faces) -> Faces:
    return hints[hints.heights > _SMALLEST_FACE].distinct(_MOST_HINTS)


def _without_nested(faces: Faces) -> Faces:
    """Drop doubtful boxes that show only a part of a confident face, or it and its surroundings."""
    confident = faces.scores > _CONFIDENT
    return faces[confident | ~faces.nested_with(faces[confident])]
