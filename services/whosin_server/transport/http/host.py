"""Serving the HTTP port from a thread of its own."""

import socket
import threading
from concurrent.futures import ThreadPoolExecutor

import uvicorn

from whosin.transport.addresses import host_and_port
from whosin_server.transport.gateway import Gateway
from whosin_server.transport.http.app import build_app
from whosin_server.transport.listening import Listening, cannot_listen
from whosin_server.transport.queues import MAX_WATCHES
from whosin_server.transport.tls import Certificate

_MAX_CONNECTIONS = 1_000 + MAX_WATCHES
_KEEP_ALIVE_SECONDS = 620
"""A load balancer that reuses a connection as it closes fails a call. Google's keeps one 600 s."""


class HttpHost:
    def __init__(
        self, gateway: Gateway, listening: Listening, certificate: Certificate | None
    ) -> None:
        self._threads = ThreadPoolExecutor(gateway.threads, "http")
        config = uvicorn.Config(
            build_app(gateway, self._threads, listening),
            ssl_context_factory=(lambda *_: certificate.for_http()) if certificate else None,
            limit_concurrency=_MAX_CONNECTIONS,
            timeout_keep_alive=_KEEP_ALIVE_SECONDS,
            access_log=False,  # queries hold ids and titles, which may be names
            log_config=None,
            server_header=False,
            proxy_headers=False,
            lifespan="off",
            ws="none",
        )
        config.load()  # here, where a failure stops the start
        self._server = uvicorn.Server(config)
        self._stopped = threading.Event()
        listener = _listen(listening.host, listening.http_port)
        self.port: int = listener.getsockname()[1]
        threading.Thread(target=self._run, args=[listener], name="http", daemon=True).start()

    def stop(self, grace_seconds: float) -> threading.Event:
        """Take no new calls, and let those under way finish. The event is set once they have."""
        self._server.config.timeout_graceful_shutdown = round(grace_seconds)
        self._server.should_exit = True
        return self._stopped

    def _run(self, listener: socket.socket) -> None:
        try:
            with listener, self._threads:
                self._server.run([listener])
        finally:
            self._stopped.set()


def _listen(host: str, port: int) -> socket.socket:
    try:
        if ":" in host:
            listener = socket.create_server(
                (host, port), family=socket.AF_INET6, dualstack_ipv6=True
            )
        else:
            listener = socket.create_server((host, port))
    except OSError as error:
        raise cannot_listen(host_and_port(host, port), "--http-port") from error
    # Connections inherit this. Without it, a small response waits 40 ms behind its headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return listener
