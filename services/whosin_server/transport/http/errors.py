"""Errors as the Connect protocol writes them. The plain routes use the same form."""

from http import HTTPStatus

from connectrpc.code import Code
from connectrpc.errors import ConnectError
from protobuf.wkt import Any
from starlette.responses import JSONResponse, Response

from whosin.errors import WhosinError
from whosin.transport.channel import REASON_TRAILER
from whosin.transport.retries import OVERLOADED
from whosin_server.transport.errors import error_info, short_message
from whosin_server.transport.http.exchange import TOO_LARGE

_STATUSES = {
    "INVALID_ARGUMENT": HTTPStatus.BAD_REQUEST,
    "FAILED_PRECONDITION": HTTPStatus.BAD_REQUEST,
    "UNAUTHENTICATED": HTTPStatus.UNAUTHORIZED,
    "PERMISSION_DENIED": HTTPStatus.FORBIDDEN,
    "NOT_FOUND": HTTPStatus.NOT_FOUND,
    "ALREADY_EXISTS": HTTPStatus.CONFLICT,
    "RESOURCE_EXHAUSTED": HTTPStatus.TOO_MANY_REQUESTS,
    "UNAVAILABLE": HTTPStatus.SERVICE_UNAVAILABLE,
    "DEADLINE_EXCEEDED": HTTPStatus.GATEWAY_TIMEOUT,
}


def as_connect_error(error: WhosinError) -> ConnectError:
    info = error_info(error)
    detail = Any(
        type_url=f"type.googleapis.com/{info.DESCRIPTOR.full_name}", value=info.SerializeToString()
    )
    return ConnectError(Code[error.code], short_message(error), [detail])


def error_response(error: WhosinError) -> Response:
    status = _STATUSES.get(error.code, HTTPStatus.INTERNAL_SERVER_ERROR)
    return JSONResponse(
        {"code": error.code.lower(), "message": short_message(error)},
        HTTPStatus.REQUEST_ENTITY_TOO_LARGE if error.reason == TOO_LARGE else status,
        headers_for(error),
    )


def headers_for(error: WhosinError) -> dict[str, str]:
    headers = {REASON_TRAILER: error.reason}
    if error.code == "UNAUTHENTICATED":
        headers["www-authenticate"] = "Bearer"
    if error.reason == OVERLOADED:
        headers["retry-after"] = "1"
    return headers
