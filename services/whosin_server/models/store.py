"""Turns a model file into a running session, preparing its graph only the first time."""

import hashlib
import json
import logging
import os
import pkgutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

import onnxruntime
from platformdirs import user_cache_path

from whosin_server.models import providers
from whosin_server.models.files import ModelFile, locate

_GRAPHS = "whosin_server.models.graphs"

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Tuning:
    """Names a module whose `tune(model: onnx.ModelProto, **settings)` rewrites a graph in place.

    The module is named, not imported, because importing onnx would slow every start. Its source
    and the settings, which must be JSON values, are part of the cached graph's key. So is the
    source of its `helpers`: the modules that it relies on.
    """

    module: str
    settings: Mapping[str, object] = field(default_factory=dict)
    helpers: tuple[str, ...] = ()


class ModelStore:
    """The models in a folder, which may be read-only, or with no folder those on the hub."""

    def __init__(self, folder: Path | None, provider: str = "") -> None:
        """`provider` names one of ONNX Runtime's execution providers, in place of the CPU."""
        self._folder = folder
        self._provider = provider or providers.CPU
        providers.require(self._provider)

    @property
    def runs_on_cpu(self) -> bool:
        return self._provider == providers.CPU

    def in_folder(self, folder: Path) -> "ModelStore":
        """Return a store of other files that runs them on the same provider."""
        return ModelStore(folder, self._provider)

    def path(self, file: ModelFile) -> Path:
        """Return where the published file is, having checked its checksum."""
        return locate(file, self._folder)

    def session(
        self, file: ModelFile, tuning: Tuning | None = None
    ) -> onnxruntime.InferenceSession:
        """Return a session that many threads may share, each run staying on its own thread."""
        source = self.path(file)
        cached = user_cache_path("whosin") / "graphs" / f"{source.stem}-{_key(file, tuning)}.onnx"
        if os.access(cached, os.R_OK):
            return providers.open_session(cached, self._provider)
        graph = _prepare(source, tuning)
        try:
            _write_atomically(cached, graph)
        except OSError as error:
            logger.warning("Every start will prepare %s again: %s", file.name, error)
        return providers.open_session(graph, self._provider)


def _key(file: ModelFile, tuning: Tuning | None) -> str:
    digest = hashlib.sha256(file.sha256.encode() + _source_of(_GRAPHS))
    if tuning:
        digest.update(b"".join(map(_source_of, (tuning.module, *tuning.helpers))))
        digest.update(json.dumps(dict(tuning.settings), sort_keys=True).encode())
    return digest.hexdigest()[:16]


def _source_of(module: str) -> bytes:
    package, _, name = module.rpartition(".")
    return pkgutil.get_data(package, f"{name}.py") or b""


def _prepare(source: Path, tuning: Tuning | None) -> bytes:
    from whosin_server.models import graphs

    model = graphs.load(source)
    if tuning:
        import_module(tuning.module).tune(model, **tuning.settings)
    graphs.prune(model)
    return bytes(model.SerializeToString())


def _write_atomically(path: Path, content: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=path.parent) as scratch:
        draft = Path(scratch) / path.name
        with draft.open("wb") as stream:
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(path)
