import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper

from tests.recognition.calls import compare, cosine, describe
from whosin.errors import FailedPreconditionError
from whosin.v1.recognition_pb2 import DescribeFacesRequest
from whosin_server.models import SFACE, ModelStore, graphs
from whosin_server.models.files import sha256_of
from whosin_server.recognition import sface_graph
from whosin_server.recognition.heads import Heads, Linear, Projection
from whosin_server.recognition.manifest import SHIPPED, read_manifest, write_manifest
from whosin_server.recognition.network import Channels, NetworkSpec
from whosin_server.recognition.router import RecognitionRouter
from whosin_server.recognition.servicer import RecognitionServicer

WIDTH = 192


@pytest.fixture(scope="module")
def network(models, tmp_path_factory):
    """SFace in disguise: it takes BGR from -1 to 1, and its embedding is wider."""
    model = graphs.load(models / SFACE.name)
    sface_graph.tune(model, read_manifest(SHIPPED).network.peaks)
    graph, widen = model.graph, np.random.default_rng(0).normal(size=(128, WIDTH)).astype("f")
    constants = {"order": np.array([2, 1, 0]), "half": np.array(127.5, "f"), "widen": widen}
    graphs.add_weights(model, constants)
    before = [
        helper.make_node("Gather", ["face", "order"], ["rgb"], axis=1),
        helper.make_node("Mul", ["rgb", "half"], ["centred"]),
        helper.make_node("Add", ["centred", "half"], ["data"]),
    ]
    after = helper.make_node("MatMul", [graph.output[0].name, "widen"], ["wide"])
    graphs.replace(graph.node, [*before, *graph.node, after])
    face = helper.make_tensor_value_info("face", TensorProto.FLOAT, ["n", 3, 112, 112])
    graphs.replace(graph.input, [face])
    graphs.replace(graph.output, [helper.make_empty_tensor_value_info("wide")])
    onnx.save(model, path := tmp_path_factory.mktemp("own") / "mine.onnx")
    return path


@pytest.fixture
def spec(network):
    return NetworkSpec(network.name, sha256_of(network), Channels.BGR, 127.5, 127.5)


@pytest.fixture
def manifest(spec):
    projection = Projection(np.full(WIDTH, 0.01, "f"), np.eye(WIDTH, dtype="f"))
    heads = Heads(projection, Linear(np.full(5, 1e-6, "f"), 0.7))
    return replace(read_manifest(SHIPPED), name="mine", network=spec, heads=heads)


def serve(manifest, network, models):
    write_manifest(manifest, path := network.with_name("written.json"))
    service = RecognitionServicer(ModelStore(models), path)
    service.load()
    return service


def calibrate(network, faces, models):
    command = [sys.executable, "-m", "whosin_server", "models", "calibrate", network, faces]
    options = ["--channels", "bgr", "--models", models]
    return subprocess.run([*command, *options], capture_output=True, text=True)


def assert_recognises(service, crops):
    ann, mirrored, beth = describe(service, crops[0], crops[0][:, ::-1], crops[1])
    assert ann.model.startswith("mine-")
    assert (len(ann.embedding), ann.female_log_ratio, ann.thing_log_ratio) == (4 * WIDTH, 0, 0)
    assert not ann.HasField("age")
    same, different = compare(service, ann, mirrored, beth)
    assert same > 4
    assert different < 0


def test_a_manifest_replaces_the_recogniser(manifest, network, models, crops, recognition):
    service = serve(manifest, network, models)
    assert_recognises(service, crops)
    with pytest.raises(FailedPreconditionError, match="describe the face again"):
        compare(service, *describe(recognition, *crops))


def test_it_describes_a_face_and_its_mirror_image_alike(manifest, network, models, crops):
    service = serve(manifest, network, models)
    assert cosine(*describe(service, crops[0], crops[0][:, ::-1])) > 0.98


def test_a_manifest_of_format_1_works_and_gives_no_age(spec, network, models, crops):
    calibration = {"top": 1.4, "scatter": 0.1, "murk": 0.1, "unlikeness": 0.25, "likeness": 0.05}
    heads = {
        "projection": {"centre": [0] * WIDTH, "matrix": np.eye(WIDTH).tolist()},
        "quality": {"weights": [0, 0, 0.1, 0, 0, -9], "bias": 0.6},  # the last is for deblurring
        "gender": None,
    }
    parts = {"name": "mine", "calibration": calibration, "network": vars(spec), "heads": heads}
    (path := network.with_name("old.json")).write_text(json.dumps(parts))
    service = RecognitionServicer(ModelStore(models), path)
    assert_recognises(service, crops)
    assert describe(service, crops[0])[0].quality == pytest.approx(0.69, abs=0.01)


def test_a_library_stays_with_its_recogniser_when_the_version_changes(
    manifest, network, models, recognition
):
    router = RecognitionRouter([recognition, serve(manifest, network, models)])
    for stored, name in (("mine-0123abcd", "mine"), ("sface-0123abcd", "sface"), ("x-1", "sface")):
        served = router.describe_faces(DescribeFacesRequest(model=stored)).model
        assert served.rpartition("-")[0] == name


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be", "utf-32"])
def test_a_manifest_is_read_as_any_editor_saves_unicode(tmp_path, encoding):
    text = SHIPPED.read_text().replace('"sface"', '"é"')
    (path := tmp_path / "saved.json").write_text(text, encoding, newline="\r\n")
    assert read_manifest(path).version == read_manifest(SHIPPED).version.replace("sface", "é")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ('{"name": "é"}'.encode("cp1252"), "save it as UTF-8"),
        (b'{"name": "mine",}', "line 1"),
        (b'{"heads": [NaN]}', "NaN, which is not a finite number"),
        (b"[]", "Expected `object`"),
        (b'{"format": 3}', "format"),
    ],
)
def test_an_unreadable_manifest_says_why(tmp_path, content, cause):
    (path := tmp_path / "saved.json").write_bytes(content)
    with pytest.raises(FailedPreconditionError, match=rf"saved\.json: .*{cause}"):
        read_manifest(path)


def test_a_manifest_without_peaks_runs_sface_exactly(network, models, crops, recognition):
    shipped = read_manifest(SHIPPED)
    exact = serve(replace(shipped, network=replace(shipped.network, peaks=None)), network, models)
    (in_floats,), (in_integers,) = describe(exact, crops[0]), describe(recognition, crops[0])
    assert in_floats.model != in_integers.model
    assert 0.99 < cosine(in_floats, in_integers) < 0.9999


def test_the_version_follows_descriptors_and_not_the_calibration(manifest):
    recalibrated = replace(manifest, calibration=replace(manifest.calibration, top=1))
    renormalised = replace(manifest, network=replace(manifest.network, mean=0))
    assert recalibrated.version == manifest.version != renormalised.version


def test_a_bad_manifest_names_its_fault(manifest, network, models):
    calibration = replace(manifest.calibration, scatter=0)
    with pytest.raises(FailedPreconditionError, match=r"written\.json.*calibration\.scatter"):
        serve(replace(manifest, calibration=calibration), network, models)
    with pytest.raises(FailedPreconditionError, match="heads do not fit"):
        serve(replace(manifest, heads=read_manifest(SHIPPED).heads), network, models)


def test_too_few_people_are_refused(network, models, tmp_path):
    (tmp_path / "ann").mkdir()
    (tmp_path / "ann" / "notes.txt").write_text("no photo")
    done = calibrate(network, tmp_path, models)
    assert done.returncode == 1
    assert "Found 0 people" in done.stderr
    assert "notes.txt" in done.stderr


def test_calibrating_from_labelled_faces(network, models, shared, crops, tmp_path):
    folders = (sorted(it.glob("*.jpg")) for it in sorted((shared / "data" / "heads-lfw").iterdir()))
    for files in [files for files in folders if len(files) >= 4][:24]:
        (tmp_path / files[0].parent.name).mkdir()
        for file in files[:4]:
            (tmp_path / file.parent.name / file.name).symlink_to(file)
    output = calibrate(network, tmp_path, models).stdout
    written = network.with_name("mine.whosin.json")
    assert f"--recogniser {written}" in output
    assert_recognises(RecognitionServicer(ModelStore(models), written), crops)
