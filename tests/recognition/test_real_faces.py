"""People and things that nothing was fitted on. The bounds allow for chance in small samples."""

import numpy as np
import pytest

from tests.recognition.calls import compare, cosine, describe
from training.recognition.datasets import Datasets
from whosin_server.models import ModelStore
from whosin_server.recognition.fitting.augmentation import fade
from whosin_server.recognition.manifest import SHIPPED, read_manifest
from whosin_server.recognition.network import Network

THING = np.log(100)


@pytest.fixture(scope="module")
def data(shared, models, tmp_path_factory):
    return Datasets(shared, tmp_path_factory.mktemp("work"), models)


@pytest.fixture(scope="module")
def lives(data, recognition):
    """FG-NET's faces, each with its descriptor."""
    known = data.faces("ages", "report")
    return list(zip(known, describe(recognition, *(it.crop for it in known)), strict=True))


def aged(lives, youngest, oldest):
    return [(known, face) for known, face in lives if youngest <= int(known.age) <= oldest]


def test_babies_are_told_from_adults(lives):
    assert np.mean([face.age < 6 for _, face in aged(lives, 0, 2)]) > 0.9
    assert np.mean([face.age > 13 for _, face in aged(lives, 20, 99)]) > 0.9


def test_likeness_between_two_babies_says_little(lives, recognition):
    babies, cosines, ratios = aged(lives, 0, 2), [], []
    for known, face in babies:
        others = [other for whose, other in babies if whose.person != known.person]
        cosines += [cosine(face, other) for other in others]
        ratios += compare(recognition, face, *others).tolist()
    assert np.mean(cosines) < 0.2
    assert np.median(ratios) < 0.5


def test_children_get_the_mirror_image_and_adults_are_spared_it(lives, models):
    manifest, store = read_manifest(SHIPPED), ModelStore(models)
    network = Network(store, manifest.network, store)

    def share_mirrored(group):
        ageless = manifest.heads.describe(network.read(known.crop for known, _ in group))
        served = np.array([np.frombuffer(face.embedding, "<f4") for _, face in group])
        return (served != ageless.embeddings).any(axis=1).mean()

    assert share_mirrored(aged(lives, 0, 6)) > 0.9
    assert share_mirrored(aged(lives, 20, 99)) < 0.1


def test_people_are_known_in_profile(data, recognition):
    known = data.faces("profiles", "report")
    faces = describe(recognition, *(it.crop for it in known))
    people = np.array([it.person for it in known])
    ratios = np.array([compare(recognition, face, *faces) for face in faces])
    is_same = people[:, None] == people
    missed = ratios < np.quantile(ratios[~is_same], 0.99)
    assert missed[is_same & ~np.eye(len(faces), dtype=bool)].mean() < 0.07


def test_a_small_childs_face_says_nothing_of_gender(lives):
    assert max(abs(face.female_log_ratio) for _, face in aged(lives, 0, 4)) < np.log(3)


def test_an_adults_gender_is_read_rightly(data, recognition, tmp_path):
    is_female = data.genders()
    for person in sorted((data.shared / "data" / "heads-lfw").glob("*/"))[:300]:
        (folder := tmp_path / "data" / "heads" / person.name).mkdir(parents=True)
        (folder / "0.jpg").symlink_to(min(person.glob("*.jpg")))
    known = Datasets(tmp_path, tmp_path, data.models).faces("heads", "report")
    faces = describe(recognition, *(it.crop for it in known))
    looks_female = np.array([face.female_log_ratio > 0 for face in faces])
    assert np.mean(looks_female == [is_female[it.person] for it in known]) >= 0.95


def test_dogs_and_other_things_are_no_people(data, recognition):
    faces = describe(recognition, *(it.crop for it in data.things("report")))
    assert np.mean([face.thing_log_ratio > THING for face in faces]) > 0.6


def test_babies_and_faded_prints_are_no_things(lives, recognition):
    random = np.random.default_rng(0)
    faded = [fade(known.crop, random).clip(0, 255).astype(np.uint8) for known, _ in lives[::4]]
    faces = [*(face for _, face in lives), *describe(recognition, *faded)]
    assert np.mean([face.thing_log_ratio > THING for face in faces]) < 0.01
