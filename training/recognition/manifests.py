"""Puts the fitted parts together as a manifest."""

import csv
import logging
import os
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from training.albums import detector, largest
from training.recognition.calibration import fit_calibration
from training.recognition.heads import fit_gender, fit_heads
from training.recognition.peaks import fit_peaks
from training.recognition.portraits import Portrait, Samples, read_samples, shared_portraits
from whosin.errors import InvalidArgumentError
from whosin.v1.detection_pb2 import DetectFacesRequest
from whosin_server.common.arrays import from_pixels
from whosin_server.models import SFACE, ModelStore
from whosin_server.recognition.manifest import SHIPPED, Manifest, write_manifest
from whosin_server.recognition.network import Channels, Network, NetworkSpec

COLLECTIONS = "heads-lfw", "heads-poses"
MIN_PEOPLE = 20
_USELESS_CLLR = 0.8
_DOMINANCE = 1.5
"""A photo's face is its subject only if it is this much taller than any other."""

logger = logging.getLogger(__name__)


def fit(shared: Path, work: Path, models: Path) -> None:
    """Rewrite SFace's manifest."""
    store = ModelStore(models)
    portraits = [
        portrait
        for collection in COLLECTIONS
        for portrait in shared_portraits(shared, collection, "fit", work, models)
    ]
    peaks = fit_peaks(store, portraits)
    spec = NetworkSpec(SFACE.name, SFACE.sha256, Channels.RGB, 0, 1, peaks)
    samples = read_samples(Network(store, spec, store), portraits)
    manifest, _ = _manifest("sface", spec, samples)
    heads = replace(manifest.heads, gender=fit_gender(samples, read_genders(shared)))
    write_manifest(replace(manifest, heads=heads), SHIPPED)


def calibrate(
    spec: NetworkSpec, folder: Path, faces: Path, models: Path | None
) -> tuple[Path, float]:
    """Write a manifest beside the network in `folder`, from a folder of photos for each person.

    Return its path, and its Cllr.
    """
    if not os.access(folder, os.W_OK):
        raise InvalidArgumentError(f"The manifest goes in {folder}, which cannot be written")
    network = Network(ModelStore(models), spec, ModelStore(folder))
    portraits = _labelled_portraits(faces, models)
    counts = Counter(portrait.person for portrait in portraits)
    if (recurring := sum(count > 1 for count in counts.values())) < MIN_PEOPLE:
        raise InvalidArgumentError(
            f"{faces} has {recurring} people with two or more usable photos, in a folder each; "
            f"calibration needs {MIN_PEOPLE}"
        )
    manifest, cllr = _manifest(Path(spec.file).stem, spec, read_samples(network, portraits))
    if not cllr < _USELESS_CLLR:
        raise InvalidArgumentError(
            f"{spec.file} hardly tells these people apart (Cllr {cllr:.2f}): "
            "check the labels, and --channels, --mean and --deviation"
        )
    path = folder / f"{manifest.name}.whosin.json"
    write_manifest(manifest, path)
    return path, cllr


def read_genders(shared: Path) -> dict[str, bool]:
    """Return whether each of LFW's people is labelled female."""
    with (shared / "data" / "heads-lfw" / "gender.csv").open(newline="") as table:
        rows = [row for row in csv.DictReader(table) if row["gender"]]
    return {row["person"]: row["gender"] == "female" for row in rows}


def _manifest(name: str, spec: NetworkSpec, samples: Samples) -> tuple[Manifest, float]:
    heads = fit_heads(samples, np.ones(len(samples.people), np.bool_))
    calibration, cllr = fit_calibration(samples)
    return Manifest(name, calibration, spec, heads), cllr


def _labelled_portraits(faces: Path, models: Path | None) -> list[Portrait]:
    portraits = {}
    for file in sorted(path for path in faces.glob("[!.]*/[!.]*") if path.is_file()):
        try:
            found = detector(models).detect_faces(DetectFacesRequest(image=file.read_bytes()))
        except InvalidArgumentError as error:
            logger.warning("Left out %s: %s", file, error.message)
            continue
        heights = sorted(face.box.height for face in found.faces)
        if not heights or any(height * _DOMINANCE > heights[-1] for height in heights[:-1]):
            logger.warning("Left out %s: it has %d faces, and no clear subject", file, len(heights))
            continue
        pixels = largest(found).crop.pixels
        # A copy would pass for a second photo that matches perfectly.
        portraits[pixels.rgb] = Portrait(from_pixels(pixels, "crop"), file.parent.name)
    return list(portraits.values())
