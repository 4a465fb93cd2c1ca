"""The workers on this machine. Whatever looks at pictures runs in a pool of processes.

That puts every core to work, and keeps a file that crashes or subverts a decoder away from the
process that holds the keys and the database.
"""

import secrets
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from functools import lru_cache, partial
from pathlib import Path
from typing import IO, Any

from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass
from threadpoolctl import threadpool_limits

from whosin.v1.detection_pb2 import DetectFacesResponse, DetectVideoFacesRequest
from whosin.videos import VideoRequests
from whosin_server.app.isolation import read_untrusted, shared_pool
from whosin_server.common import videos
from whosin_server.transport.services import Handler, Methods, Service

_DESCRIBING = {
    Service.RECOGNITION: ("DescribeFaces", "crops"),
    Service.CLOTHING: ("DescribeClothes", "torsos"),
}
"""The methods beside DetectFaces that take pictures, and the fields that hold them."""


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
            return {
                "DetectFaces": partial(self._run, service, "DetectFaces"),
                "DetectVideoFaces": self._detect_video_faces,
            }
        methods = dict(service.methods_of(_servicer(self, service)))
        if service in _DESCRIBING:
            name, _ = _DESCRIBING[service]
            methods[name] = partial(self._describe, service, methods[name])
        return methods

    def download(self, services: Collection[Service]) -> None:
        """Fill the hub's cache, which takes a token or a proxy that the pool is not given."""
        if self.models is None and {Service.DETECTION, Service.RECOGNITION} & set(services):
            from whosin_server.models import SFACE, YUNET, ModelStore

            ModelStore(None).path(YUNET)
            if None in self.recognisers:  # detection needs it too, for videos
                ModelStore(None).path(SFACE)

    def preload(self, services: Collection[Service]) -> None:
        """Have one process load the models, and raise if it cannot."""
        if pooled := {Service.DETECTION, *_DESCRIBING}.intersection(services):
            with shared_pool().borrow() as process:
                process.run(partial(_preload, self, pooled))

    def _describe(self, service: Service, here: Handler, request: Message) -> object:
        name, pictures = _DESCRIBING[service]
        if getattr(request, pictures):
            return self._run(service, name, request)
        return here(request)  # which only names the model

    def _detect_video_faces(self, requests: Iterable[DetectVideoFacesRequest]) -> Message:
        prepare = partial(_preload, self, [Service.DETECTION, Service.RECOGNITION])
        with videos.received(requests) as (first, file):
            task = partial(_answer_on_video, self, first.preview_size)
            return DetectFacesResponse.FromString(read_untrusted(task, prepare, file))

    def _run(self, service: Service, name: str, request: Message) -> Message:
        task = partial(_answer, self, service, name, request.SerializeToString())
        response = read_untrusted(task, prepare=partial(_preload, self, [service]))
        kind = GetMessageClass(service.descriptor.methods_by_name[name].output_type)
        return kind.FromString(response)


def _preload(workers: LocalWorkers, services: Collection[Service]) -> bytes:
    for service in services:
        servicer = _servicer(workers, service)
        if service == Service.RECOGNITION:
            servicer.load()  # its networks, which the parent never needs
    return b""


def _answer(workers: LocalWorkers, service: Service, name: str, request: bytes) -> bytes:
    kind = GetMessageClass(service.descriptor.methods_by_name[name].input_type)
    method = service.methods_of(_servicer(workers, service))[name]
    response: Message = method(kind.FromString(request))
    return response.SerializeToString()


def _answer_on_video(workers: LocalWorkers, preview_size: int, file: IO[bytes]) -> bytes:
    requests = VideoRequests(file, DetectVideoFacesRequest(), preview_size=preview_size)
    response: Message = _servicer(workers, Service.DETECTION).detect_video_faces(requests)
    return response.SerializeToString()


@lru_cache(maxsize=16)
def _servicer(workers: LocalWorkers, service: Service) -> Any:
    servicer = _build(workers, service)
    threadpool_limits(1)  # calls run side by side, so each gets one thread
    return servicer


def _build(workers: LocalWorkers, service: Service) -> object:
    """The imports are here so that each process pays only for the services that it hosts."""
    match service:
        case Service.DETECTION:
            from whosin_server.detection.servicer import DetectionServicer
            from whosin_server.models import ModelStore

            recognition = partial(_servicer, workers, Service.RECOGNITION)
            return DetectionServicer(ModelStore(workers.models, workers.provider), recognition)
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
