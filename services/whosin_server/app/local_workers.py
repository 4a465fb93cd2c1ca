"""The workers on this machine. Whatever looks at pictures runs in a pool of processes.

That puts every core to work, and keeps a file that crashes or subverts a decoder away from the
process that holds the keys and the database.
"""

import os
import secrets
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import Any

from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass
from threadpoolctl import threadpool_limits

from whosin.errors import InvalidArgumentError, UnavailableError
from whosin_server.app.processes import ProcessDiedError, ProcessPool
from whosin_server.common.cores import available_cores
from whosin_server.transport.services import Methods, Service

TIMEOUT_SECONDS = 100
"""For one photo. It is less than a library waits for a remote worker, which can so say why."""

_DESCRIBING = {
    Service.RECOGNITION: ("DescribeFaces", "crops"),
    Service.CLOTHING: ("DescribeClothes", "torsos"),
}
"""The methods beside DetectFaces that take pictures, and the fields that hold them."""
_INHERITED_VARIABLES = (
    *("HOME", "LANG", "LC_ALL", "LC_CTYPE", "PATH", "TMPDIR", "XDG_CACHE_HOME"),
    *("PYTHONDONTWRITEBYTECODE", "PYTHONHOME", "PYTHONPATH", "PYTHONUSERBASE", "PYTHONUTF8"),
    *("HF_HOME", "HF_HUB_CACHE", "HUGGINGFACE_HUB_CACHE"),
    *("CUDA_DEVICE_ORDER", "CUDA_VISIBLE_DEVICES", "DYLD_LIBRARY_PATH", "LD_LIBRARY_PATH"),
)
"""Enough to find Python, the models and a GPU. Any other variable may be a secret."""


@dataclass(frozen=True)
class LocalWorkers:
    """This is all that the pool's processes are told, so it must hold no secret."""

    models: Path | None
    recognisers: tuple[Path | None, ...]
    provider: str
    _instance: str = field(default_factory=secrets.token_hex)
    """Makes each process read the files anew for each instance, since they may have changed."""

    def methods(self, service: Service) -> Methods:
        if service == Service.DETECTION:
            return {"DetectFaces": self._detect}
        methods = dict(_load(self, service))
        if service in _DESCRIBING:
            methods[_DESCRIBING[service][0]] = partial(self._describe, service)
        return methods

    def download(self, services: Collection[Service]) -> None:
        """Fill the hub's cache, which takes a token or a proxy that the pool is not given."""
        if self.models is None and {Service.DETECTION, Service.RECOGNITION} & set(services):
            from whosin_server.models import SFACE, YUNET, ModelStore

            ModelStore(None).path(YUNET)
            if Service.RECOGNITION in services and None in self.recognisers:
                ModelStore(None).path(SFACE)

    def preload(self, services: Collection[Service]) -> None:
        """Have one process load the models, and raise if it cannot."""
        if pooled := {Service.DETECTION, *_DESCRIBING}.intersection(services):
            with _pool().borrow() as process:
                process.run(partial(_preload, self, pooled))

    def _detect(self, request: Message) -> Message:
        try:
            return self._run(Service.DETECTION, "DetectFaces", request)
        except TimeoutError:
            raise InvalidArgumentError(
                f"The photo could not be read within {TIMEOUT_SECONDS} seconds",
                reason="DECODER_TIMED_OUT",
            ) from None
        except _DiedTwiceError as error:
            raise InvalidArgumentError(
                f"Reading the photo crashed two processes ({error.message}): "
                "it is damaged, or needs more memory than there is",
                reason="DECODER_CRASHED",
            ) from None

    def _describe(self, service: Service, request: Message) -> Any:
        name, pictures = _DESCRIBING[service]
        if not getattr(request, pictures):
            return _load(self, service)[name](request)
        try:
            return self._run(service, name, request)
        except (TimeoutError, _DiedTwiceError) as error:
            raise UnavailableError(f"the {service} worker's process failed: {error}") from None

    def _run(self, service: Service, name: str, request: Message) -> Message:
        task = partial(_answer, self, service, name, request.SerializeToString())
        parse = GetMessageClass(service.descriptor.methods_by_name[name].output_type).FromString
        with _pool().borrow() as process:
            with suppress(ProcessDiedError):
                return parse(process.run(task, TIMEOUT_SECONDS))
            # It may have been killed from outside. Only a sound process's death is the request's.
            process.run(partial(_preload, self, [service]))
            try:
                return parse(process.run(task, TIMEOUT_SECONDS))
            except ProcessDiedError as error:
                raise _DiedTwiceError(error.cause) from None


class _DiedTwiceError(UnavailableError):
    pass


@cache
def _pool() -> ProcessPool:
    """One for the whole process, however many services and clients share its cores."""
    inherited = {name: os.environ[name] for name in _INHERITED_VARIABLES if name in os.environ}
    return ProcessPool(available_cores(), inherited | {"HF_HUB_OFFLINE": "1"})


def _preload(workers: LocalWorkers, services: Collection[Service]) -> bytes:
    for service in services:
        _load(workers, service)
    return b""


def _answer(workers: LocalWorkers, service: Service, name: str, request: bytes) -> bytes:
    kind = GetMessageClass(service.descriptor.methods_by_name[name].input_type)
    response: Message = _load(workers, service)[name](kind.FromString(request))
    return response.SerializeToString()


@lru_cache(maxsize=16)
def _load(workers: LocalWorkers, service: Service) -> Methods:
    servicer = _build(workers, service)
    threadpool_limits(1)  # calls run side by side, so each gets one thread
    return service.methods_of(servicer)


def _build(workers: LocalWorkers, service: Service) -> object:
    """The imports are here so that each process pays only for the services that it hosts."""
    match service:
        case Service.DETECTION:
            from whosin_server.detection.servicer import DetectionServicer
            from whosin_server.models import ModelStore

            return DetectionServicer(ModelStore(workers.models, workers.provider))
        case Service.RECOGNITION:
            from whosin_server.models import ModelStore
            from whosin_server.recognition.router import RecognitionRouter
            from whosin_server.recognition.servicer import RecognitionServicer

            store = ModelStore(workers.models, workers.provider)
            return RecognitionRouter([RecognitionServicer(store, m) for m in workers.recognisers])
        case Service.CLOTHING:
            from whosin_server.clothing.servicer import ClothingServicer

            return ClothingServicer()
        case _:
            from whosin_server.fusion.servicer import FusionServicer

            return FusionServicer()
