"""The ways in which imported regions may lie on a photo, judged from the boxes alone.

Editors keep regions unchanged after a crop, a flip or a turn, and some programs draw them on the
upright picture. Each such edit is tried. All weights are natural logarithms of odds, and are set
by judgement.
"""

from collections.abc import Sequence, Set

import numpy as np

from whosin.v1.library_photos_pb2 import Region
from whosin.v1.photo_pb2 import FaceCrop
from whosin_server.common.arrays import Doubles, from_pixels
from whosin_server.library.analysis.analyser import Analysis, FoundFace
from whosin_server.library.ingest import detections
from whosin_server.library.store import crop_encoding
from whosin_server.library.store.region_checks import NO_FACE, Reading

UNKNOWN_EDIT = "edited"

_MIRRORED, _TURNED, _BOTH = ("mirrored",), ("turned",), ("mirrored", "turned")
_ORIENTATIONS = ((), _MIRRORED, _TURNED, _BOTH, _BOTH, _TURNED, _BOTH, _TURNED)
"""In EXIF's order."""
_EDIT_WEIGHTS = {"mirrored": -4.0, "turned": -4.5, "cropped": -4.5, UNKNOWN_EDIT: -7.0}
_EDIT_WEIGHTS_IF_STALE = _EDIT_WEIGHTS | {"turned": -0.5, "cropped": -3.0, UNKNOWN_EDIT: -3.0}

_EXACT_FIT = 3.5
"""For a region that lies squarely on a face, as one placed at random seldom would."""
_LOOSE_FIT = -2.0
_CENTRE_SPREAD, _LOG_SIZE_SPREAD = 0.2, 0.3
"""How much programs and people differ in where they put a face's box, in sizes of that face."""

_MISSED_FACE = -2.5
"""For a region in which the detector sees nothing, though there is something to see."""
_FEATURELESS = -4.5
_LEAST_DETAIL = 12
"""In grey levels."""
_SURE_SCORE = 0.7

_CROP_SCALES = np.geomspace(0.6, 1.5, 13)
"""Relative to the scale that would make a region exactly as large as a face."""
_MOST_PAIRS_TO_CROP = 100
_MOST_READINGS = 16


def readings_of(regions: Sequence[Region], analysis: Analysis, taken: Set[int]) -> list[Reading]:
    """Return the likeliest readings first. No region is moved to a face that is `taken`."""
    drawn = list(analysis.known_faces[: len(regions)])
    found = [face.detected for face in analysis.faces]
    is_face = detections.face_probabilities([face.evidence for face in found]) > 0.5
    detected = sorted(set(np.flatnonzero(is_face).tolist()) - analysis.undetected)
    spots = detections.starts_and_sizes([region.box for region in regions])
    face_spots = detections.starts_and_sizes([face.box for face in found])

    fits = np.maximum(_fits(spots, face_spots[drawn]), _LOOSE_FIT)
    for row, index in enumerate(drawn):
        if index in analysis.undetected:
            fits[row] = 0 if index in taken else _missed_weight(analysis.faces[index])
    readings = [Reading("", drawn, float(fits.sum()))]
    is_stale = any(region.may_be_stale for region in regions)
    weights = _EDIT_WEIGHTS_IF_STALE if is_stale else _EDIT_WEIGHTS
    if detected:
        readings.append(Reading(UNKNOWN_EDIT, [NO_FACE] * len(drawn), weights[UNKNOWN_EDIT]))
    if free := [index for index in detected if index not in taken]:
        for edits, turned in zip(_ORIENTATIONS, detections.orientations(spots), strict=True):
            prior = sum(weights[edit] for edit in edits)
            if edits:
                readings += _landings(edits, prior, turned[None], face_spots, free)
            # A crop can be chosen to fit any one region, so that fit is no evidence.
            prior += weights["cropped"] - _EXACT_FIT
            crops = _crops(turned, face_spots[free])
            readings += _landings((*edits, "cropped"), prior, crops, face_spots, free)

    best = {tuple(each.faces): each for each in sorted(readings, key=lambda r: r.log_odds)}
    return sorted(best.values(), key=lambda reading: -reading.log_odds)[:_MOST_READINGS]


def _fits(spots: Doubles, faces: Doubles) -> Doubles:
    centres, face_centres = (each[..., 0, :] + each[..., 1, :] / 2 for each in (spots, faces))
    sizes = np.maximum(faces[..., 1, :], 1e-6)
    offsets = (centres - face_centres) / sizes / _CENTRE_SPREAD
    growth = np.log(spots[..., 1, :] / sizes).mean(axis=-1) / _LOG_SIZE_SPREAD
    return np.asarray(_EXACT_FIT - ((offsets**2).sum(axis=-1) + growth**2) / 2)


def _missed_weight(face: FoundFace) -> float:
    """Weigh a region in which no face was found by what a close look at it showed."""
    box, nose = face.detected.box, face.detected.landmarks[2]
    if not (0 < nose.x - box.x < box.width and 0 < nose.y - box.y < box.height):
        return _FEATURELESS  # what it showed is a face beside the region
    crop = crop_encoding.unpack(face.packed_face, FaceCrop)
    grey = from_pixels(crop.pixels, "crop")[::8, ::8].mean(axis=2)
    nothing = _MISSED_FACE if np.abs(np.diff(grey, 2)).max() > _LEAST_DETAIL else _FEATURELESS
    return nothing * max(0.0, 1 - crop.detector_score / _SURE_SCORE)


def _crops(spots: Doubles, faces: Doubles) -> Doubles:
    """Return the regions after each crop that comes nearest to putting one of them on a face."""
    if len(spots) * len(faces) > _MOST_PAIRS_TO_CROP:
        return np.empty((0, *spots.shape))
    sizes, face_sizes = spots[:, None, None, 1], faces[None, :, None, 1]
    centres = spots[:, None, None, 0] + sizes / 2
    face_centres = faces[None, :, None, 0] + face_sizes / 2
    scales = np.maximum(face_sizes / sizes * _CROP_SCALES[:, None], 1)
    corners = (centres - face_centres / scales).clip(0, 1 - 1 / scales)
    scales, corners = scales.reshape(-1, 1, 2), corners.reshape(-1, 1, 2)
    return np.stack([(spots[:, 0] - corners) * scales, spots[:, 1] * scales], axis=2)


def _landings(
    edits: Sequence[str], prior: float, trials: Doubles, faces: Doubles, free: Sequence[int]
) -> list[Reading]:
    """Return the best of some trials, each of which has a box for each region."""
    fits = _fits(trials[:, :, None], faces[free])
    best = fits.max(axis=2)
    centres = trials[:, :, 0] + trials[:, :, 1] / 2
    is_in_frame = ((centres > 0) & (centres < 1)).all(axis=2)
    totals = prior + np.where(best > 0, best, _MISSED_FACE * is_in_frame).sum(axis=1)
    landed = np.where(best > 0, np.array(free)[fits.argmax(axis=2)], NO_FACE)
    order = np.argsort(-totals, kind="stable")
    order = order[(best[order] > 0).any(axis=1)]
    _, firsts = np.unique(landed[order], axis=0, return_index=True)
    chosen = order[np.sort(firsts)[:_MOST_READINGS]]
    edit = " and ".join(edits)
    return [Reading(edit, landed[trial].tolist(), float(totals[trial])) for trial in chosen]
