"""Choosing a provider, and filling a folder of models."""

import onnxruntime
import pytest

import whosin
from tests.rpc.processes import WHOSIN, run
from whosin_server.models import SFACE, YUNET, ModelStore, providers
from whosin_server.recognition.servicer import RecognitionServicer


@pytest.mark.parametrize("service", ["detection", "recognition"])
def test_a_missing_provider_stops_the_start(models, service):
    if "CUDAExecutionProvider" in onnxruntime.get_available_providers():
        pytest.skip("needs an ONNX Runtime without CUDA")
    variables = {"WHOSIN_MODELS": models, "WHOSIN_PROVIDER": "CUDAExecutionProvider"}
    done = run(*WHOSIN, "serve", "--service", service, "--port", 0, **variables)
    assert (done.returncode, done.stdout) == (1, "")
    assert "Cannot run the models on CUDAExecutionProvider" in done.stderr
    assert "onnxruntime-gpu" in done.stderr


def test_a_provider_that_leaves_the_work_to_the_cpu_is_refused(models):
    idle = "AzureExecutionProvider"  # it ships with the CPU build, and runs no operation of ours
    if idle not in onnxruntime.get_available_providers():
        pytest.skip(f"needs {idle}")
    for store in (ModelStore(models, idle), ModelStore(None, idle).in_folder(models)):
        with pytest.raises(
            whosin.FailedPreconditionError, match=r"would leave .*Conv.* to the CPU"
        ):
            store.session(YUNET)


def test_a_gpu_gets_no_integer_graph(models, monkeypatch):
    graphs = {"CUDAExecutionProvider": b"", providers.CPU: b""}
    open_on_cpu = onnxruntime.InferenceSession

    def open_anywhere(graph, options, providers, **_):
        graphs[providers[0]] += graph if isinstance(graph, bytes) else graph.read_bytes()
        session = open_on_cpu(graph)
        session.get_provider_graph_assignment_info = list
        return session

    monkeypatch.setattr(onnxruntime, "InferenceSession", open_anywhere)
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: list(graphs))
    monkeypatch.setattr(onnxruntime, "preload_dlls", lambda: None)
    for provider in graphs:
        RecognitionServicer(ModelStore(models, provider)).load()
    assert [b"QLinearConv" in graph for graph in graphs.values()] == [False, True]


def test_a_folder_of_models_is_filled_and_mended(models, tmp_path):
    folder = tmp_path / "new" / "models"
    assert run(*WHOSIN, "models", folder, "--models", models).returncode == 0
    (folder / YUNET.name).write_bytes(b"cut short")
    only_yunet = tmp_path / "source"
    only_yunet.mkdir()
    (only_yunet / YUNET.name).symlink_to(models / YUNET.name)
    assert run(*WHOSIN, "models", folder, "--models", only_yunet).returncode == 0
    for file in (YUNET, SFACE):
        assert (folder / file.name).read_bytes() == (models / file.name).read_bytes()
