"""What keeps other websites out.

Browsers attach no key by themselves, since there are no cookies, so a forged request has none.
The checks and headers here are a second line of defence.
"""

import re
from collections.abc import Collection
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.middleware.cors import CORSMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from whosin.errors import InvalidArgumentError, PermissionDeniedError, WhosinError
from whosin.transport.channel import REASON_TRAILER
from whosin_server.transport.http.errors import error_response
from whosin_server.transport.listening import Listening

_HEADERS = {
    "content-security-policy": (
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob: data:; "
        "font-src 'self'; connect-src 'self'; manifest-src 'self'; base-uri 'none'; "
        "form-action 'none'; frame-ancestors 'none'"
    ),
    "cache-control": "no-store",  # faces and names stay off the browser's disk
    "cross-origin-opener-policy": "same-origin",
    "cross-origin-resource-policy": "same-origin",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
    "x-frame-options": "DENY",
}
_EXPOSED = [REASON_TRAILER, "retry-after", "grpc-status", "grpc-message", "grpc-status-details-bin"]
_ORIGIN = re.compile(r"[a-z][a-z0-9+.-]*://([a-z0-9._-]+|\[[0-9a-f:]+\])(:\d+)?")
_USUAL_PORTS = {"http": ":80", "https": ":443"}


class BrowserGuard:
    def __init__(self, app: ASGIApp, listening: Listening) -> None:
        self._origins = [_origin(text) for text in listening.origins]
        self._names = {name.lower() for name in listening.names}
        # Beyond loopback, a server has names that it cannot know unless it is told.
        self._checks_host = listening.is_loopback or bool(self._names)
        self._app = CORSMiddleware(
            app,
            allow_origins=self._origins,
            allow_methods=["GET", "POST", "PUT"],
            allow_headers=["*"],
            expose_headers=_EXPOSED,
        )

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        refusal = self._refusal(Headers(scope=scope))
        app = error_response(refusal) if refusal else self._app
        await app(scope, receive, send_with_headers)

    def _refusal(self, headers: Headers) -> WhosinError | None:
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        if self._checks_host and not _is_ours(host, self._names):
            return PermissionDeniedError(
                f"this server is not called {host!r}; if it is, start it with --name",
                reason="WRONG_HOST",
            )
        if origin not in (None, f"http://{host}", f"https://{host}", *self._origins):
            return PermissionDeniedError(
                f"pages of {origin!r} may not call this server, unless --allow-origin names them",
                reason="WRONG_ORIGIN",
            )
        return None


def _is_ours(host: str, names: Collection[str]) -> bool:
    """Another site can point its own name at this machine, but cannot pass for an IP address."""
    try:
        name = urlsplit(f"//{host}").hostname or ""
        return name in ("localhost", *names) or bool(ip_address(name))
    except ValueError:
        return False


def _origin(text: str) -> str:
    """Write an origin as browsers do."""
    origin = text.strip().lower().removesuffix("/")
    if not _ORIGIN.fullmatch(origin):
        raise InvalidArgumentError(
            f"--allow-origin is {text!r}, not one site such as https://photos.example.com"
        )
    return origin.removesuffix(_USUAL_PORTS.get(origin.partition(":")[0], ""))
