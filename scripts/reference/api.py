"""The page of services, messages and enums."""

from collections.abc import Iterator

from google.protobuf.descriptor import Descriptor, EnumDescriptor, FieldDescriptor

from scripts.reference.markdown import table
from scripts.reference.protos import PACKAGE, Protos, map_entry, scalar_name, who_may_call


def page(protos: Protos) -> Iterator[str]:
    comments = protos.comments
    yield f"# API reference\n\nThese are the services and types of the package `{PACKAGE}`."
    for service in protos.services:
        yield f"## {service.name}\n\n{comments[service.full_name]}"
        methods = (
            (
                f"`{method.name}`",
                "stream of " * method.client_streaming + _link(method.input_type),
                "stream of " * method.server_streaming + _link(method.output_type),
                who_may_call(method),
                comments[method.full_name],
            )
            for method in service.methods
        )
        yield table(("Method", "Request", "Response", "Roles", "Description"), methods)

    yield "## Types"
    for each in protos.types:
        yield f"### {each.name}\n\n{comments[each.full_name]}"
        if isinstance(each, EnumDescriptor):
            values = ((f"`{v.name}`", comments[f"{each.full_name}.{v.name}"]) for v in each.values)
            yield table(("Value", "Description"), values)
        elif each.fields:
            fields = ((f"`{f.name}`", _type(f), comments[f.full_name]) for f in each.fields)
            yield table(("Field", "Type", "Description"), fields)


def _type(field: FieldDescriptor) -> str:
    if entry := map_entry(field):
        return "map from {} to {}".format(*map(_type, entry.fields))
    named = field.message_type or field.enum_type
    name = _link(named) if named else scalar_name(field)
    if oneof := field.containing_oneof:
        return f"optional {name}" if len(oneof.fields) == 1 else f"{name}, one of `{oneof.name}`"
    return f"list of {name}" if field.is_repeated else name


def _link(named: Descriptor | EnumDescriptor) -> str:
    is_ours = named.file.package == PACKAGE
    return f"[{named.name}](#{named.name.lower()})" if is_ours else named.full_name
