"""The OpenAPI description of the HTTP port: unary methods as JSON, and the plain routes."""

from collections.abc import Iterable
from typing import Any

from google.protobuf.descriptor import Descriptor, EnumDescriptor, FieldDescriptor, MethodDescriptor

from scripts.reference.protos import HTTP_SERVICES, Protos, map_entry, scalar_name, who_may_call
from whosin.transport.channel import REASON_TRAILER, path_of
from whosin.v1.photo_pb2 import Position
from whosin_server.transport.http.plain import POSITION_FIELDS, UPLOAD_FIELDS

Json = dict[str, Any]

# Protobuf's JSON form.
_SCALARS: dict[str, Json] = {
    "bool": {"type": "boolean"},
    "string": {"type": "string"},
    "bytes": {"type": "string", "contentEncoding": "base64"},
    "float": {"type": "number"},
    "double": {"type": "number"},
    "int32": {"type": "integer"},
    "uint32": {"type": "integer", "minimum": 0},
    "int64": {"type": "string", "format": "int64"},
    "uint64": {"type": "string", "format": "uint64"},
}
_WELL_KNOWN: dict[str, Json] = {
    "google.protobuf.Empty": {"type": "object"},
    "google.protobuf.Duration": {"type": "string", "examples": ["3600s"]},
    "google.protobuf.FieldMask": {"type": "string", "examples": ["name,birthDate"]},
    "google.protobuf.Timestamp": {"type": "string", "format": "date-time"},
}
_ERROR: Json = {
    "description": "The call failed.",
    "headers": {
        REASON_TRAILER: {
            "description": "A stable name for the cause.",
            "schema": {"type": "string"},
        }
    },
    "content": {
        "application/json": {
            "schema": {
                "type": "object",
                "properties": {"code": {"type": "string"}, "message": {"type": "string"}},
            }
        }
    },
}


def description(protos: Protos) -> Json:
    methods = {
        method.name: method
        for service in protos.services
        if service.name in HTTP_SERVICES
        for method in service.methods
        if not (method.client_streaming or method.server_streaming)
    }
    paths = {
        path_of(method): {
            "post": _operation(protos, method, {"200": _json(method.output_type)})
            | {"requestBody": {"required": True, "content": _json(method.input_type)}}
        }
        for method in methods.values()
    }
    return {
        "openapi": "3.1.0",
        "info": {
            "title": "Whosin",
            "version": "v1",
            "description": "Methods that stream need a gRPC or Connect client, and are left out.",
            "license": {"name": "Apache-2.0", "identifier": "Apache-2.0"},
        },
        "servers": [{"url": "http://127.0.0.1:8051"}],
        "security": [{"key": []}],
        "paths": _plain_routes(protos, methods) | paths,
        "components": {
            "securitySchemes": {"key": {"type": "http", "scheme": "bearer"}},
            "responses": {"Error": _ERROR},
            "schemas": {each.name: _definition(protos, each) for each in protos.types},
        },
    }


def _plain_routes(protos: Protos, methods: dict[str, MethodDescriptor]) -> Json:
    queue, poll, picture = methods["QueuePhoto"], methods["GetUpload"], methods["GetPicture"]
    addition = methods["AddPhoto"].input_type
    upload = _json(queue.output_type)

    def route(method: MethodDescriptor, answers: Json, query: Iterable[FieldDescriptor]) -> Json:
        parameters = [
            {"name": field.name, "in": "query", "required": field.name == "library_id"}
            | {"description": protos.comments[field.full_name], "schema": _schema(field)}
            for field in query
        ]
        plain = {"operationId": f"{method.name}Plain", "tags": ["Files"], "parameters": parameters}
        return _operation(protos, method, answers) | plain

    details = [addition.fields_by_name[name] for name in UPLOAD_FIELDS]
    details += [Position.DESCRIPTOR.fields_by_name[name] for name in POSITION_FIELDS]
    put = route(queue, {"202": upload}, details)
    put["requestBody"] = {"required": True, "content": {"application/octet-stream": {}}}
    return {
        "/v1/upload": {"put": put, "get": route(poll, {"200": upload}, poll.input_type.fields)},
        "/v1/picture": {
            "get": route(picture, {"200": {"image/jpeg": {}}}, picture.input_type.fields)
        },
    }


def _operation(protos: Protos, method: MethodDescriptor, answers: Json) -> Json:
    responses = {code: {"description": "Done.", "content": each} for code, each in answers.items()}
    return {
        "operationId": method.name,
        "tags": [method.containing_service.name],
        "description": f"{protos.comments[method.full_name]}\n\nRoles: {who_may_call(method)}.",
        "responses": responses | {"default": {"$ref": "#/components/responses/Error"}},
    }


def _definition(protos: Protos, named: Descriptor | EnumDescriptor) -> Json:
    about = {"description": protos.comments[named.full_name]}
    if isinstance(named, EnumDescriptor):
        return about | {"type": "string", "enum": list(named.values_by_name)}
    properties = {
        field.json_name: _schema(field) | {"description": protos.comments[field.full_name]}
        for field in named.fields
    }
    return about | {"type": "object", "properties": properties}


def _schema(field: FieldDescriptor) -> Json:
    if entry := map_entry(field):
        return {"type": "object", "additionalProperties": _schema(entry.fields_by_name["value"])}
    named = field.message_type or field.enum_type
    schema = _reference(named) if named else _SCALARS[scalar_name(field)]
    return {"type": "array", "items": schema} if field.is_repeated else schema


def _reference(named: Descriptor | EnumDescriptor) -> Json:
    return _WELL_KNOWN.get(named.full_name) or {"$ref": f"#/components/schemas/{named.name}"}


def _json(message: Descriptor) -> Json:
    return {"application/json": {"schema": _reference(message)}}
