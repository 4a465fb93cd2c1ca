"""The protos' descriptors, with the comments that the generated stubs leave out."""

import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from google.protobuf.descriptor import (
    Descriptor,
    EnumDescriptor,
    FieldDescriptor,
    MethodDescriptor,
    ServiceDescriptor,
)
from google.protobuf.descriptor_pb2 import FieldDescriptorProto, FileDescriptorSet
from google.protobuf.descriptor_pool import DescriptorPool

from whosin import Role
from whosin_server.transport.access.permissions import Reach, permission_for

PACKAGE = "whosin.v1"
HTTP_SERVICES = ("LibraryService", "AccessService", "FusionService")


@dataclass(frozen=True)
class Protos:
    services: list[ServiceDescriptor]
    types: list[Descriptor | EnumDescriptor]
    comments: dict[str, str]
    """By full name, such as `whosin.v1.Box.width`."""


def read_protos() -> Protos:
    buf = Path(sys.executable).with_name("buf")
    files = FileDescriptorSet.FromString(subprocess.check_output([buf, "build", "-o", "-"])).file
    pool = DescriptorPool()
    for file in files:
        pool.Add(file)
    ours = [file for file in files if file.package == PACKAGE]
    built = [pool.FindFileByName(file.name) for file in ours]
    services = {name: each for file in built for name, each in file.services_by_name.items()}
    messages = [each for file in built for each in file.message_types_by_name.values()]
    enums = [each for file in built for each in file.enum_types_by_name.values()]
    types: list[Descriptor | EnumDescriptor] = [*messages, *enums]
    return Protos(
        services=[services[name] for name in dict.fromkeys([*HTTP_SERVICES, *services])],
        types=sorted(types, key=lambda each: each.name),
        comments={name: comment for file in ours for name, comment in _comments(file)},
    )


def scalar_name(field: FieldDescriptor) -> str:
    return _word(FieldDescriptorProto.Type, field.type)


def map_entry(field: FieldDescriptor) -> Descriptor | None:
    entry = field.message_type
    return entry if entry and entry.GetOptions().map_entry else None


def who_may_call(method: MethodDescriptor) -> str:
    permission = permission_for(method)
    roles = ", ".join(_word(Role, role) for role in permission.roles)
    return roles + ("; for all libraries" if permission.reach is Reach.ALL_LIBRARIES else "")


def _word(enum: Any, number: int) -> str:
    """Return "read" for ROLE_READ."""
    return str(enum.Name(number)).partition("_")[2].lower()


def _comments(file: Any) -> Iterator[tuple[str, str]]:
    for location in file.source_code_info.location:
        if location.leading_comments and len(location.path) % 2 == 0:
            # A path is pairs of a field's number and an index into that field.
            node, names = file, [PACKAGE]
            for number, index in zip(location.path[::2], location.path[1::2], strict=True):
                node = getattr(node, node.DESCRIPTOR.fields_by_number[number].name)[index]
                names.append(node.name)
            lines = location.leading_comments.splitlines()
            yield ".".join(names), "\n".join(map(str.strip, lines))
