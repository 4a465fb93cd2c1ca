"""The HTTP port's routes."""

from concurrent.futures import Executor
from functools import partial
from typing import Any

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.staticfiles import StaticFiles
from starlette.types import ASGIApp, Scope

from whosin.errors import WhosinError
from whosin_server.common import file_rules
from whosin_server.transport.gateway import Gateway
from whosin_server.transport.http.browsers import BrowserGuard
from whosin_server.transport.http.connect import ConnectMethod
from whosin_server.transport.http.content_types import ExplainedRefusals, GrpcWebText
from whosin_server.transport.http.errors import error_response
from whosin_server.transport.http.exchange import Exchange
from whosin_server.transport.http.plain import PlainRoutes
from whosin_server.transport.listening import Listening
from whosin_web import FILES


def build_app(gateway: Gateway, threads: Executor, listening: Listening) -> ASGIApp:
    open_exchange = partial(Exchange, gateway, threads)
    methods = [ConnectMethod(method, open_exchange) for method in gateway.methods]
    app = Starlette(
        routes=[
            *PlainRoutes(open_exchange).routes,
            *(Route(method.path, ExplainedRefusals(GrpcWebText(method))) for method in methods),
            Route("/file-rules.json", _file_rules),
            Route("/{path:path}", _Page(directory=FILES, html=True, check_dir=False)),
        ],
        exception_handlers={WhosinError: _on_error},
    )
    return BrowserGuard(app, listening)


class _Page(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        if scope["method"] not in ("GET", "HEAD"):
            return Response(status_code=404)  # which RPC clients read as "no such method"
        response = await super().get_response(path, scope)
        response.headers["cache-control"] = "no-cache"  # so that an upgrade shows at once
        return response


async def _file_rules(_: Request) -> Response:
    return JSONResponse(file_rules.for_page())


async def _on_error(_: Request, error: Any) -> Response:
    return error_response(error)
