"""Decides where the detector looks, and pays for a further pass only on a sign that it will help.

Scans of the whole picture give hints, at a threshold so low that hardly a face escapes. Close looks
then sort the hints into faces and clutter.
"""

import math
from itertools import product, takewhile

import numpy as np

from whosin_server.common.boxes import overlaps
from whosin_server.common.limits import MAX_FACES_IN_PHOTO
from whosin_server.detection.closeups import Closeups
from whosin_server.detection.faces import Faces
from whosin_server.detection.pyramid import Pyramid, set_upright
from whosin_server.detection.spots import is_colourless, scan_spots
from whosin_server.models.yunet import YuNet

# The detector's scores, from a trace to beyond doubt.
_HINT = 0.1
_SMALL_HINT = 0.15
"""At the smallest sizes, every rock and leaf gives a trace."""
_PLAUSIBLE = 0.3
_LIKELY = 0.5
_CONFIDENT = 0.8
_TURNED = 0.85
"""Clutter has three more chances when it is turned, so a turned face must do better."""
_UPRIGHT = 0.9
"""A face that is far from level can score up to this, with landmarks as if it were."""
_CLEAR_GAP = 0.1
"""Two fair views of one face seldom differ by this much."""

_TRIAL_TURNS = np.exp(1j * np.radians([45, -45, 100, -100, 180]))

_SMALLEST_FACE = 14
"""A hint's height, in the picture's pixels."""
_SMALLEST_SEEN, _LARGEST_SEEN = 17, 200
"""The heights between which a scan is dependable, in the pixels of the level that it scans."""

_OVERVIEW_PIXELS = 800_000
_DISTANT_VIEW = 4
_FINEST_SCAN = 2
"""Few faces that need the unreduced picture can be named, so only a group earns a scan of it."""
_GROUP = 3
_MOST_SCANNED_PIXELS = 17_000_000
_NARROWEST_SCAN = 32
_TILE, _TILE_OVERLAP = 704, 48
"""A larger picture overflows the processor's cache, and takes twice as long for each pixel."""
_MOST_HINTS = 3 * MAX_FACES_IN_PHOTO


def find_faces(detector: YuNet, pyramid: Pyramid) -> Faces:
    """Return every face, and some clutter with low scores, whichever way up the picture is."""
    search = _Search(detector, pyramid)
    faces = search.upright()
    quarters = search.quarter_turns(faces)
    if quarters:
        upright, origin = pyramid.set_upright(quarters)
        turned = _Search(detector, upright).upright().moved(origin, 1j**quarters)
        # The vote may have been won by one person who lies down among upright ones.
        kept = faces[(faces.scores > _CONFIDENT) & ~faces.among(turned[turned.scores > _TURNED])]
        faces = Faces.join([kept, turned[~turned.among(kept)]])
    x, y = faces.centres.real, faces.centres.imag
    return faces[(x > 0) & (x < pyramid.width) & (y > 0) & (y < pyramid.height)]


class _Search:
    def __init__(self, detector: YuNet, pyramid: Pyramid) -> None:
        self._detector, self._pyramid = detector, pyramid
        self._closeups = Closeups(detector, pyramid)
        excess = pyramid.width * pyramid.height / _OVERVIEW_PIXELS
        self._overview = 1 << max(math.ceil(math.log(excess, 4)), 0)

    def upright(self) -> Faces:
        """Search on the assumption that most faces are upright."""
        reduction = self._overview
        distant = self._scan(reduction * _DISTANT_VIEW)
        halvings = (reduction >> times for times in range(1, reduction.bit_length()))
        large = distant[distant.heights > _LARGEST_SEEN * reduction]
        faces = self._examine(_best_hints(Faces.join([self._scan(reduction), large])))
        for level in takewhile(self._can_scan, halvings):
            if level >= _FINEST_SCAN:
                spots = scan_spots(self._detector, self._pyramid, level, _PLAUSIBLE)
                faces = self._add(faces, spots)
            faces = self._add_smaller(faces, level)
        return _without_nested(self._try_turning(self._sharpened(faces)))

    def quarter_turns(self, faces: Faces) -> int:
        """Return how far the picture's content is turned clockwise, given the faces so far."""
        if not (faces.scores > _CONFIDENT).any():
            hints = Faces.join(self._scan(2 * self._overview, quarters) for quarters in (1, 2, 3))
            faces = self._examine(_best_hints(hints[hints.scores > _PLAUSIBLE]))
        votes = np.bincount(faces.quarter_turns, (faces.scores - _CONFIDENT).clip(0), minlength=4)
        quarters = int(votes.argmax())
        return quarters if (faces.scores[faces.quarter_turns == quarters] > _TURNED).any() else 0

    def _add_smaller(self, faces: Faces, reduction: int) -> Faces:
        """Add the faces that are too small for the coarser levels, if there is a sign of any."""
        enough = 1 if reduction >= _FINEST_SCAN else _GROUP
        # At small sizes, both the choice of spots and the detector lean on colour.
        is_grey = is_colourless(self._pyramid.level(self._overview * _DISTANT_VIEW))
        if is_grey or _count_small(faces, 2 * reduction) >= enough:
            faces = self._add(faces, self._scan_tiles(reduction))
        return faces

    def _can_scan(self, reduction: int) -> bool:
        width, height = self._pyramid.width, self._pyramid.height
        small_enough = width * height <= _MOST_SCANNED_PIXELS * reduction**2
        return small_enough and min(width, height) >= _NARROWEST_SCAN * reduction

    def _scan(self, reduction: int, quarters: int = 0) -> Faces:
        picture, origin = set_upright(self._pyramid.level(reduction), quarters)
        faces = Faces.in_cells(self._detector.look(picture[None], _HINT))
        return faces.moved(origin * reduction, reduction * 1j**quarters)

    def _scan_tiles(self, reduction: int) -> Faces:
        """Return hints of the faces that a coarser level may have missed."""
        picture = self._pyramid.level(reduction)
        starts = (
            range(0, max(side - _TILE_OVERLAP, 1), _TILE - _TILE_OVERLAP)
            for side in picture.shape[:2]
        )

        def scan(corner: tuple[int, ...]) -> Faces:
            top, left = corner
            tile = picture[top : top + _TILE, left : left + _TILE]
            faces = Faces.in_cells(self._detector.look(tile[None], _SMALL_HINT))
            small = faces[faces.heights < _TILE_OVERLAP]
            return small.moved(complex(left, top) * reduction, reduction)

        return Faces.join(map(scan, product(*starts)))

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

    def _sharpened(self, faces: Faces) -> Faces:
        """Look again at the faces that a draft blurs, if one is worth decoding the whole photo."""
        small = self._pyramid.blurs(faces.heights)
        if not (faces.scores[small] > _CONFIDENT).any():
            return faces
        self._pyramid.sharpen()
        again = self._closeups.refine(self._closeups.recheck(faces[small]))
        return Faces.join([faces[~small], again]).merged()

    def _try_turning(self, faces: Faces) -> Faces:
        """See whether a doubtful face is a clear one that is tilted, lying or upside down."""
        is_upright_photo = (faces.scores > _UPRIGHT).any()
        least_hint = _LIKELY if is_upright_photo else _HINT
        rows = np.flatnonzero((faces.scores < _UPRIGHT) & (faces.hints > least_hint))
        if not len(rows):
            return faces
        level = faces[rows].levelled()
        trials = self._closeups.recheck(Faces.join(level.turned(turn) for turn in _TRIAL_TURNS))
        best = trials.scores.reshape(-1, len(rows)).argmax(axis=0)
        seen = trials[best * len(rows) + np.arange(len(rows))]
        promising = seen.scores > np.maximum(level.scores, _LIKELY)
        # Each look shows only a part of the tilt that remains.
        rows, seen = rows[promising], self._closeups.refine(self._closeups.recheck(seen[promising]))
        not_a_neighbour = overlaps(seen.boxes, faces.boxes).argmax(axis=1) == rows
        # Most faces are upright, so a slight gain does not justify turning one over.
        decisive = seen.scores > np.minimum(faces.scores[rows] + _CLEAR_GAP, _UPRIGHT)
        clear = (seen.scores > _TURNED) & not_a_neighbour & (decisive | (seen.quarter_turns == 0))
        return faces.improved(rows[clear], seen[clear]).merged() if clear.any() else faces


def _best_hints(hints: Faces) -> Faces:
    return hints[hints.heights > _SMALLEST_FACE].distinct(_MOST_HINTS)


def _without_nested(faces: Faces) -> Faces:
    """Drop doubtful boxes that show only a part of a confident face, or it and its surroundings."""
    confident = faces.scores > _CONFIDENT
    return faces[confident | ~faces.nested_with(faces[confident])]


def _count_small(faces: Faces, reduction: int) -> int:
    """Count the faces that were found although a scan at this level often misses their like."""
    return int(((faces.scores > _CONFIDENT) & (faces.heights < _SMALLEST_SEEN * reduction)).sum())
