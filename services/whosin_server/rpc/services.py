"""The five services, and how their protos' methods map onto Python's."""

import importlib
import re
from collections.abc import Callable, Mapping
from enum import StrEnum
from types import SimpleNamespace
from typing import Any

from google.protobuf.descriptor import ServiceDescriptor

Methods = Mapping[str, Callable[[Any], Any]]
"""A service's methods by their names in its proto."""


class Service(StrEnum):
    LIBRARY = "library"
    DETECTION = "detection"
    RECOGNITION = "recognition"
    CLOTHING = "clothing"
    FUSION = "fusion"

    @property
    def descriptor(self) -> ServiceDescriptor:
        proto = importlib.import_module(f"whosin.v1.{self}_pb2").DESCRIPTOR
        descriptor: ServiceDescriptor = proto.services_by_name[f"{self.title()}Service"]
        return descriptor

    def methods_of(self, servicer: object) -> Methods:
        return {m.name: getattr(servicer, _snake_case(m.name)) for m in self.descriptor.methods}


WORKERS = [service for service in Service if service != Service.LIBRARY]


def as_servicer(methods: Methods) -> Any:
    """Make a remote service look like a local one."""
    return SimpleNamespace(**{_snake_case(name): method for name, method in methods.items()})


def _snake_case(name: str) -> str:
    return re.sub(r"(?<!^)(?=[A-Z])", "_", name).lower()
