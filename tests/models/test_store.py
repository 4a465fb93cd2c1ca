import json
import shutil
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import numpy as np
import onnx
import pytest
from onnx import TensorProto, helper, numpy_helper

from tests.rpc.processes import WHOSIN, run
from tests.scenes import ANN, photo_of
from whosin.errors import FailedPreconditionError
from whosin_server.models import SFACE, YUNET, ModelFile, ModelStore, Tuning
from whosin_server.models.files import sha256_of

FROM_THE_HUB = """
import sys
from whosin.errors import WhosinError
from whosin_server.models import YUNET, ModelStore
try:
    print(ModelStore(None).path(YUNET))
except WhosinError as error:
    sys.exit(error.message)
"""
MERGED = Tuning("whosin_server.models.yunet_graph")


@pytest.fixture(autouse=True)
def graphs(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache" / "whosin" / "graphs"


@pytest.fixture
def hub(models):
    """A local stand-in for the hub, which serves the models at their pinned addresses."""

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            server.requests.append(self.command)
            server.agents.add(self.headers["User-Agent"])
            [file] = [file for file in (YUNET, SFACE) if file.url.endswith(self.path)]
            self.send_response(server.status)
            self.send_header("X-Repo-Commit", file.revision)
            self.send_header("ETag", f'"{file.sha256}"')
            self.send_header("Content-Length", str(len(server.contents[file])))
            self.end_headers()
            return file

        def do_GET(self):
            self.wfile.write(server.contents[self.do_HEAD()])

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.requests, server.agents, server.status = [], set(), 200
        server.contents = {file: (models / file.name).read_bytes() for file in (YUNET, SFACE)}
        Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()


def download(port, home):
    settings = {"HF_ENDPOINT": f"http://127.0.0.1:{port}", "HF_HOME": str(home)}
    command = [sys.executable, "-c", FROM_THE_HUB]
    return subprocess.run(command, env=settings, capture_output=True, text=True)


def test_a_file_is_downloaded_once(hub, tmp_path):
    first = download(hub.server_port, tmp_path)
    assert first.stdout.strip().endswith(YUNET.name), first.stderr
    hub.requests.clear()
    assert download(hub.server_port, tmp_path).stdout == first.stdout
    assert hub.requests == []


def test_the_hub_is_told_nothing_of_this_machine(hub, tmp_path):
    download(hub.server_port, tmp_path)
    [agent] = hub.agents
    assert [part.partition("/")[0] for part in agent.split("; ")] == ["unknown", "hf_hub", "python"]


def test_worker_processes_find_what_their_parent_downloaded(hub, tmp_path):
    (photo := tmp_path / "photos" / "ann.jpg").parent.mkdir()
    photo.write_bytes(photo_of(ANN))
    settings = {"HF_ENDPOINT": f"http://127.0.0.1:{hub.server_port}", "HF_HOME": tmp_path / "hub"}
    done = run(*WHOSIN, "identify", photo.parent, "--json", **settings)
    assert len(json.loads(done.stdout)["faces"]) == 1, done.stderr
    assert hub.requests.count("GET") == 2


@pytest.mark.parametrize("status", [403, 503])
def test_a_refusal_is_not_retried_and_names_the_next_command(hub, tmp_path, status):
    hub.status = status
    message = download(hub.server_port, tmp_path).stderr
    assert hub.requests == ["HEAD"]
    for part in (str(status), YUNET.url, SFACE.url, "--models DIR", "MODELS=test"):
        assert part in message


def test_an_unreachable_hub_names_the_cause(tmp_path):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        message = download(deaf.getsockname()[1], tmp_path).stderr
    assert message.startswith(f"Cannot download {YUNET.name}")
    assert "refused" in message


def test_a_download_is_checked(hub, tmp_path):
    hub.contents[YUNET] = hub.contents[YUNET][::-1]
    assert "is damaged or is another model" in download(hub.server_port, tmp_path).stderr


def test_a_missing_file_is_not_sought_elsewhere(tmp_path):
    with pytest.raises(FailedPreconditionError, match=f"{tmp_path / SFACE.name}: No such file"):
        ModelStore(tmp_path).session(SFACE)


def test_a_damaged_file_is_refused_even_with_its_graph_cached(models, tmp_path):
    ModelStore(models).session(YUNET)
    (tmp_path / YUNET.name).write_bytes((models / YUNET.name).read_bytes()[:-1])
    with pytest.raises(FailedPreconditionError, match="SHA-256"):
        ModelStore(tmp_path).session(YUNET)


def test_a_file_that_is_no_model_is_named(tmp_path):
    (path := tmp_path / "page.onnx").write_text("<html>Not found</html>")
    with pytest.raises(FailedPreconditionError, match=r"page\.onnx is not an ONNX model"):
        ModelStore(tmp_path).session(ModelFile(path.name, sha256_of(path)))


def test_block_quantised_weights_become_floats(tmp_path):
    weights = {
        "levels": np.array([[1, 2, 3, 4, 5]], np.int8),
        "scales": np.array([[0.5, 2, 10]], np.float32),
        "zeros": np.array([[1, 0, -1]], np.int8),
    }
    nodes = [
        helper.make_node("DequantizeLinear", list(weights), ["w"], axis=1, block_size=2),
        helper.make_node("Add", ["x", "w"], ["y"]),
    ]
    x, y = ([helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, 5])] for name in "xy")
    tensors = [numpy_helper.from_array(array, name) for name, array in weights.items()]
    graph = helper.make_graph(nodes, "blocks", x, y, tensors)
    model = helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", 21)])
    onnx.save(model, path := tmp_path / "blocks.onnx")
    session = ModelStore(tmp_path).session(ModelFile(path.name, sha256_of(path)))
    assert session.run(None, {"x": np.zeros((1, 5), "f")})[0].tolist() == [[0, 0.5, 6, 8, 60]]


def test_each_tuning_has_its_own_graph_and_the_models_folder_is_left_alone(
    models, tmp_path, graphs
):
    (folder := tmp_path / "models").mkdir()
    shutil.copy(models / YUNET.name, folder)
    store, other = (
        ModelStore(folder),
        Tuning(MERGED.module, helpers=("whosin_server.models.alignment",)),
    )
    sessions = [store.session(YUNET, tuning) for tuning in (None, MERGED, other) * 2]
    assert [len(session.get_outputs()) for session in sessions] == [12, 2, 2] * 2
    assert len(list(graphs.iterdir())) == 3
    assert list(folder.iterdir()) == [folder / YUNET.name]


def test_simultaneous_first_starts_leave_one_graph(models, graphs):
    with ThreadPoolExecutor(4) as pool:
        sessions = list(pool.map(ModelStore(models).session, [YUNET] * 4))
    assert {len(session.get_outputs()) for session in sessions} == {12}
    assert len(list(graphs.iterdir())) == 1


def test_an_unwritable_cache_costs_only_time(models, tmp_path, caplog):
    (tmp_path / "cache").write_text("a file, where a folder should be")
    assert len(ModelStore(models).session(YUNET).get_outputs()) == 12
    assert "Every start will prepare" in caplog.text


def test_a_warm_start_imports_neither_onnx_nor_the_hub(models):
    ModelStore(models).session(YUNET, MERGED)
    script = f"""
import sys, pathlib
from whosin_server.models import *
ModelStore(pathlib.Path({str(models)!r})).session(YUNET, {MERGED!r})
print(*sys.modules)
"""
    imported = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert {"onnx", "huggingface_hub", "onnxruntime"} & set(imported) == {"onnxruntime"}
