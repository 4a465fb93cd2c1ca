"""Calls written out by hand, so that tests see what is on the wire."""

import base64
import json
import struct
from dataclasses import dataclass
from email.message import Message
from http.client import HTTPConnection, HTTPSConnection
from urllib.parse import urlencode, urlsplit

import grpc
from google.protobuf.json_format import MessageToJson


@dataclass
class Reply:
    status: int
    headers: Message
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def reason(self):
        return self.headers["whosin-reason"]


def fetch(url, path, *, method="GET", token=None, body=None, headers=(), tls=None, **query):
    place = urlsplit(url).netloc
    connection = HTTPSConnection(place, context=tls) if tls else HTTPConnection(place, timeout=60)
    headers = dict(headers) | ({"authorization": f"Bearer {token}"} if token else {})
    try:
        target = f"{path}?{urlencode(query, doseq=True)}" if query else path
        connection.request(method, target, body, headers)
        response = connection.getresponse()
        return Reply(response.status, response.headers, response.read())
    finally:
        connection.close()


def post(url, name, fields, *, service="LibraryService", headers=(), **options):
    headers = {"content-type": "application/json", **dict(headers)}
    path, body = f"/whosin.v1.{service}/{name}", json.dumps(fields)
    return fetch(url, path, method="POST", body=body, headers=headers, **options)


def envelope(payload):
    return struct.pack(">BI", 0, len(payload)) + payload


def frames(body):
    while body:
        size = struct.unpack(">BI", body[:5])[1]
        yield body[5 : 5 + size]
        body = body[5 + size :]


def path_of(method):
    return f"/{method.containing_service.full_name}/{method.name}"


def _finite(method, request):
    """A watch that is let in ends only if something is wrong with it."""
    if method.name == "WatchChanges":
        request.cursor = "no cursor"
    return request


def code_over_grpc(running, method, request, token):
    request = _finite(method, request)
    metadata = [("authorization", f"Bearer {token}")] if token else []
    with grpc.insecure_channel(running.address) as channel:
        call = channel.unary_stream(path_of(method))(request.SerializeToString(), metadata=metadata)
        try:
            list(call)
        except grpc.RpcError as error:
            return error.code().name
    return "OK"


def code_over_connect(running, method, request, token):
    body, is_stream = (
        MessageToJson(_finite(method, request)).encode(),
        method.client_streaming or method.server_streaming,
    )
    reply = fetch(
        running.http_url,
        path_of(method),
        method="POST",
        token=token,
        body=envelope(body) if is_stream else body,
        headers={"content-type": "application/connect+json" if is_stream else "application/json"},
    )
    if is_stream:
        return json.loads([*frames(reply.body)][-1]).get("error", {"code": "ok"})["code"].upper()
    return "OK" if reply.status == 200 else reply.json["code"].upper()


def from_base64(text):
    """As a browser's client reads it: four characters at a time, with padding anywhere."""
    return b"".join(base64.b64decode(text[at : at + 4]) for at in range(0, len(text), 4))


def trailers_in(body):
    return dict(line.split(": ", 1) for line in [*frames(body)][-1].decode().splitlines())


def code_over_grpc_web(running, method, request, token):
    reply = fetch(
        running.http_url,
        path_of(method),
        method="POST",
        token=token,
        body=envelope(_finite(method, request).SerializeToString()),
        headers={"content-type": "application/grpc-web+proto"},
    )
    status = int(trailers_in(reply.body)["grpc-status"])
    return next(code.name for code in grpc.StatusCode if code.value[0] == status)


PROTOCOLS = [code_over_grpc, code_over_connect, code_over_grpc_web]
