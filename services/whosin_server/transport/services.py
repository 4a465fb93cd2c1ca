"""The five services, and how their protos' methods map onto Python's."""

import importlib
import re
from collections.abc import Callable, Mapping
from enum import StrEnum
from types import SimpleNamespace
from typing import Any

from google.protobuf.descriptor import ServiceDescriptor

from whosin.v1 import access_pb2

Handler = Callable[[Any], Any]
"""Takes a request or an iterator of them, and returns a response or an iterator of them."""
Methods = Mapping[str, Handler]
"""A service's methods by their names in its proto."""


class Service(StrEnum):
    LIBRARY = "library"
    DETECTION = "detection"
    RECOGNITION = "recognition"
    CLOTHING = "clothing"
    FUSION = "fusion"

    @property
    def proto_name(self) -> str:
        return f"{self.title()}Service"

    @property
    def descriptor(self) -> ServiceDescriptor:
        proto = importlib.import_module(f"whosin.v1.{self}_pb2").DESCRIPTOR
        descriptor: ServiceDescriptor = proto.services_by_name[self.proto_name]
        return descriptor

    def methods_of(self, servicer: object) -> Methods:
        return methods_of(self.descriptor, servicer)


WORKERS = [service for service in Service if service != Service.LIBRARY]

ACCESS: ServiceDescriptor = access_pb2.DESCRIPTOR.services_by_name["AccessService"]
"""Keys and tokens. It is served wherever the library is."""


def methods_of(service: ServiceDescriptor, servicer: object) -> Methods:
    return {method.name: getattr(servicer, _snake_case(method.name)) for method in service.methods}


def as_servicer(methods: Methods) -> Any:
    """Make a remote service look like a local one."""
    return SimpleNamespace(**{_snake_case(name): method for name, method in methods.items()})


def _snake_case(name: str) -> str:
    return re.sub(r"(?<!^)(?=[A-Z])", "_", name).lower()
