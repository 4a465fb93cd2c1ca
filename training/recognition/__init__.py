"""Fits the correction and the manifest of SFace, the recogniser that ships."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from training.recognition.attributes import fit_age, fit_cohorts, fit_gender, fit_thing
from training.recognition.correction import fit_correction
from training.recognition.datasets import Datasets
from training.recognition.quantisation import measure_ranges
from whosin_server.common.arrays import Bools, Floats, Indices
from whosin_server.models import SFACE, ModelStore
from whosin_server.recognition.aligner import Aligner
from whosin_server.recognition.correction import WEIGHTS_FILE
from whosin_server.recognition.fitting.calibration import Pairs, fit_calibration
from whosin_server.recognition.fitting.heads import fit_heads
from whosin_server.recognition.fitting.samples import LabelledFace, Samples, read_samples
from whosin_server.recognition.heads import Heads
from whosin_server.recognition.manifest import SHIPPED, Manifest, read_manifest, write_manifest
from whosin_server.recognition.network import Channels, Network, NetworkSpec

_COLLECTIONS = "heads-lfw", "heads-poses", "ages", "profiles"
_COPIES_OF_THINGS = 4


def fit(shared: Path, work: Path, models: Path) -> None:
    store, data = ModelStore(models), Datasets(shared, work, models)
    faces = [face for collection in _COLLECTIONS for face in data.faces(collection, "fit")]
    spec = NetworkSpec(SFACE.name, SFACE.sha256, Channels.RGB, 0, 1, measure_ranges(store, faces))
    _refit_correction(store, spec, faces)
    network = Network(store, spec, store)
    samples = read_samples(network, faces)
    relatives = data.faces("relatives", "fit")
    related = read_samples(network, relatives, copies=0)
    things = read_samples(network, data.things("fit"), _COPIES_OF_THINGS)

    years = np.array([face.age or np.nan for face in faces], np.float32)[samples.originals]
    fit_identity = partial(_fit_identity, years)
    heads = replace(
        fit_identity(samples, np.ones(len(years), np.bool_)),
        gender=fit_gender(samples, data.genders()),
        thing=fit_thing(things, [samples, related]),
    )
    parents, children = pairs_within([face.family for face in relatives])
    same = np.zeros(len(parents), np.bool_)
    pairs = Pairs.of(heads.describe(related.readings), parents, children, same)
    calibration, _ = fit_calibration(samples, fit_identity, [pairs])
    write_manifest(Manifest("sface", calibration, spec, heads), SHIPPED)


def _refit_correction(store: ModelStore, spec: NetworkSpec, faces: Sequence[LabelledFace]) -> None:
    # The projection hardly depends on the correction, so the one that ships now will do.
    network, project = Network(store, spec, store), read_manifest(SHIPPED).heads.projection
    correction = fit_correction(Aligner(store), lambda it: project(network.embed(it)[0]), faces)
    arrays = {name: array.astype(np.float16) for name, array in vars(correction).items()}
    np.savez(WEIGHTS_FILE, allow_pickle=False, **arrays)


def _fit_identity(years: Floats, samples: Samples, rows: Bools) -> Heads:
    """Fit the heads that decide how alike two faces are."""
    is_dated = ~np.isnan(years)
    heads = replace(fit_heads(samples, rows, is_dated), age=fit_age(samples, rows, years))
    dated = np.flatnonzero(rows & is_dated & ~samples.is_misplaced)
    return replace(heads, cohorts=fit_cohorts(heads.describe(samples.readings)[dated]))


def pairs_within(groups: list[str]) -> tuple[Indices, Indices]:
    """Return the rows of every pair of items that are in one group."""
    first, second = np.nonzero(np.triu(np.array(groups)[:, None] == groups, 1))
    return first, second
