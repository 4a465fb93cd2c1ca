"""Makes the manifest of an operator's own recogniser."""

import os
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from whosin.errors import InvalidArgumentError
from whosin_server.models import ModelStore
from whosin_server.recognition.fitting.calibration import fit_calibration
from whosin_server.recognition.fitting.heads import fit_heads
from whosin_server.recognition.fitting.samples import LabelledFace, read_samples
from whosin_server.recognition.manifest import Manifest, write_manifest
from whosin_server.recognition.network import Network, NetworkSpec

MIN_PEOPLE = 20
_USELESS_CLLR = 0.8


def fit_manifest(
    models: ModelStore, spec: NetworkSpec, folder: Path, labelled: Iterable[LabelledFace]
) -> tuple[Path, float]:
    """Write a manifest beside the network in `folder`. Return its path, and its Cllr."""
    if not os.access(folder, os.W_OK):
        raise InvalidArgumentError(f"The manifest goes in {folder}, which cannot be written")
    network = Network(models, spec, models.in_folder(folder))
    # A copy would pass for a second photo that matches perfectly.
    faces = list({face.crop.tobytes(): face for face in labelled}.values())
    counts = Counter(face.person for face in faces)
    if (recurring := sum(count > 1 for count in counts.values())) < MIN_PEOPLE:
        raise InvalidArgumentError(
            f"Found {recurring} people with two or more usable photos, in a folder each; "
            f"calibration needs {MIN_PEOPLE}"
        )
    samples = read_samples(network, faces)
    calibration, cllr = fit_calibration(samples, fit_heads)
    if not cllr < _USELESS_CLLR:
        raise InvalidArgumentError(
            f"{spec.file} hardly tells these people apart (Cllr {cllr:.2f}): "
            "check the labels, and --channels, --mean and --deviation"
        )
    heads, name = fit_heads(samples, np.ones(len(samples.people), np.bool_)), Path(spec.file).stem
    write_manifest(Manifest(name, calibration, spec, heads), path := folder / f"{name}.whosin.json")
    return path, cllr
