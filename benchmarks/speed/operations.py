"""Every method of the library service, by every way in."""

import statistics
import struct
import subprocess
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlsplit

from google.protobuf.descriptor import MethodDescriptor
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from benchmarks.speed.albums import photos_of, twelve_megapixels
from benchmarks.speed.bench import Bench, Table, progress, seconds
from benchmarks.speed.calls import CALLS
from benchmarks.speed.libraries import LIBRARY, settled
from benchmarks.speed.props import Call, Files, Props
from benchmarks.speed.servers import WHOSIN, Server, five_processes, one_process
from benchmarks.speed.videos import short_clip
from whosin.transport.channel import path_of
from whosin_server.transport.services import Service

_SIZES = ((300, 20), (2_000, 200))
"""Faces and people."""
_PHOTO = 10
_MOST_CALLS, _PATIENCE_SECONDS = 5, 0.1
_ENVELOPE = struct.Struct(">BI")

Serving = Callable[[Bench, Path], AbstractContextManager[Server]]
Way = Callable[[Server, MethodDescriptor, Call], Callable[[], object] | None]


def operations(bench: Bench) -> Iterator[Table]:
    """Median milliseconds with a small library and photo, and with a large one."""
    methods = Service.LIBRARY.descriptor.methods_by_name
    portrait, video = min(bench.artemis.glob("people/*/*")), short_clip(bench)
    ways: dict[Serving, dict[str, Way]] = {
        one_process: {"gRPC": _by_grpc, "HTTP": _by_http, "Command": _by_command},
        five_processes: {"gRPC, five processes": _by_grpc, "HTTP, five processes": _by_http},
    }
    cells = defaultdict[tuple[str, str], list[str]](list)
    for size, album in zip(_SIZES, (bench.artemis, twelve_megapixels(bench)), strict=True):
        for serving, own_ways in ways.items():
            progress(f"{size[0]:,} faces, {serving.__name__}")
            with settled(bench, *size) as (data, sampled), serving(bench, data) as server:
                files = Files(photos_of(album)[_PHOTO], portrait, video)
                props = Props(server.client, sampled, files, data.parent)
                for name in CALLS:
                    for column, way in own_ways.items():
                        if times := _time(server, methods[name], props, way):
                            cells[name, column].append(f"{1000 * statistics.median(times):.0f}")
    columns = [column for own_ways in ways.values() for column in own_ways]
    rows = [(f"`{name}`", *(" / ".join(cells[name, c]) for c in columns)) for name in CALLS]
    yield Table(("Milliseconds, small / large", *columns), rows)


def _time(server: Server, method: MethodDescriptor, props: Props, way: Way) -> list[float]:
    times: list[float] = []
    while len(times) < _MOST_CALLS and sum(times) < _PATIENCE_SECONDS:
        if not (call := way(server, method, CALLS[method.name](props))):
            break
        times.append(seconds(call))
    return times


def _request(method: MethodDescriptor, call: Call) -> Message:
    own = {"library_id": LIBRARY} if "library_id" in method.input_type.fields_by_name else {}
    return GetMessageClass(method.input_type)(**own | call.fields)


def _by_grpc(server: Server, method: MethodDescriptor, call: Call) -> Callable[[], object]:
    request = _request(method, call)

    def send() -> object:
        stub = getattr(server.client.api, method.name)
        response = stub(iter([request]) if method.client_streaming else request)
        return list(response) if method.server_streaming else response

    return send


def _by_http(server: Server, method: MethodDescriptor, call: Call) -> Callable[[], object]:
    """Speak Connect, on a new connection each time."""
    body = _request(method, call).SerializeToString()
    if streams := method.client_streaming or method.server_streaming:
        body = _ENVELOPE.pack(0, len(body)) + body
    headers = {
        "Authorization": f"Bearer {server.running.admin_key}",
        "Content-Type": "application/connect+proto" if streams else "application/proto",
    }

    def send() -> None:
        with closing(HTTPConnection(urlsplit(server.running.http_url).netloc)) as connection:
            connection.request("POST", path_of(method), body, headers)
            response = connection.getresponse()
            answer = response.read()
        # A stream that went well ends with an empty JSON object.
        if response.status != 200 or (streams and not answer.endswith(b"{}")):
            raise RuntimeError(f"{method.name} failed: {answer[-200:]!r}")

    return send


def _by_command(server: Server, _: MethodDescriptor, call: Call) -> Callable[[], object] | None:
    if not call.command:
        return None
    place = f"--data={server.data}", f"--library={call.fields.get('library_id', LIBRARY)}"
    command = [*WHOSIN, *map(str, call.command), *place]
    return partial(subprocess.run, command, capture_output=True, check=True)
