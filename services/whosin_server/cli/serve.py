"""`whosin serve`."""

import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from whosin.errors import InvalidArgumentError
from whosin_server.cli import options, platform_options
from whosin_server.cli.terminal import say, show_qr_code
from whosin_server.transport.access.settings import Access, Platform
from whosin_server.transport.listening import Listening
from whosin_server.transport.running import Running
from whosin_server.transport.services import Service
from whosin_server.transport.telemetry import logs

_SIGNAL_POLL_SECONDS = 0.1


def _network(*names: str, envvar: str, help: str) -> Any:
    return typer.Option(*names, envvar=envvar, help=help, rich_help_panel="Beyond this machine")


def serve(
    service: Annotated[
        list[Service] | None,
        typer.Option(
            envvar="WHOSIN_SERVICES",
            help="A service to offer; repeat it for several. By default, library and fusion.",
        ),
    ] = None,
    data: options.Data = options.DEFAULT_DATA,
    host: options.Host = options.DEFAULT_HOST,
    port: options.Port = options.DEFAULT_PORT,
    http_port: options.HttpPort = options.DEFAULT_HTTP_PORT,
    models: options.Models = None,
    recogniser: options.Recogniser = None,
    worker: options.RemoteWorkers = None,
    other_recogniser: platform_options.OtherRecognisers = None,
    database: platform_options.DatabaseUrl = "",
    crops: platform_options.CropsUrl = "",
    quota: platform_options.Quotas = None,
    provider: platform_options.Provider = "",
    jobs: Annotated[
        bool,
        typer.Option(
            envvar="WHOSIN_JOBS",
            help="Settle libraries and add queued photos here. With --no-jobs, only answer calls; "
            "another server on the same database must then do that work.",
            rich_help_panel="For a platform",
        ),
    ] = True,
    health_port: Annotated[
        int | None,
        typer.Option(
            envvar="WHOSIN_HEALTH_PORT",
            min=1,
            max=65535,
            help="Also answer gRPC health checks here, without TLS.",
            rich_help_panel="For a platform",
        ),
    ] = None,
    metrics_port: platform_options.MetricsPort = None,
    log_format: platform_options.Logs = logs.LogFormat.TEXT,
    lan: Annotated[
        bool,
        _network(
            "--lan",
            envvar="WHOSIN_LAN",
            help="Also serve the page on the local network, with TLS, and show a QR code.",
        ),
    ] = False,
    tls_certificate: Annotated[
        Path | None,
        _network(envvar="WHOSIN_TLS_CERTIFICATE", help="A PEM chain; read again when it changes."),
    ] = None,
    tls_key: Annotated[
        Path | None, _network(envvar="WHOSIN_TLS_KEY", help="That certificate's private key.")
    ] = None,
    plaintext: Annotated[
        bool,
        _network("--plaintext", envvar="WHOSIN_PLAINTEXT", help="Allow any --host without TLS."),
    ] = False,
    name: Annotated[
        list[str] | None,
        _network(envvar="WHOSIN_NAMES", help="A host name by which clients reach this server."),
    ] = None,
    allow_origin: Annotated[
        list[str] | None,
        _network(envvar="WHOSIN_ORIGINS", help="A website whose pages may call the HTTP port."),
    ] = None,
    jwks_url: Annotated[
        str, _network(envvar="WHOSIN_JWKS_URL", help="Accept tokens signed by the keys here.")
    ] = "",
    jwt_issuer: Annotated[
        str, _network(envvar="WHOSIN_JWT_ISSUER", help="The `iss` that such tokens must have.")
    ] = "",
    jwt_audience: Annotated[
        str, _network(envvar="WHOSIN_JWT_AUDIENCE", help="The `aud` that such tokens must have.")
    ] = Platform.audience,
) -> None:
    """Serve Whosin over gRPC and HTTP: all of it in one process, or only some services."""
    from whosin_server.app.serving import serving
    from whosin_server.folders.import_state import forget_erased

    services = sorted(set(service or (Service.LIBRARY, Service.FUSION)))
    if lan and Service.LIBRARY not in services:
        raise InvalidArgumentError("--lan serves the page, so it needs --service library")
    setup = replace(
        options.setup_from(models, recogniser, worker),
        other_recognisers=platform_options.manifests_from(other_recogniser),
        database_url=database,
        crops_url=crops,
        quota=platform_options.quota_from(quota),
        provider=provider,
        takes_jobs=jobs,
    )
    listening = Listening(
        host=host,
        port=port,
        http_port=http_port,
        health_port=health_port,
        metrics_port=metrics_port,
        tls_certificate=tls_certificate,
        tls_key=tls_key,
        plaintext=plaintext,
        lan=lan,
        names=name or (),
        origins=allow_origin or (),
    )
    access = Access(
        options.secret_from("WHOSIN_ADMIN_KEY"),
        Platform(jwks_url, jwt_issuer, jwt_audience) if jwks_url or jwt_issuer else None,
    )
    with (
        until_stopped(log_format) as wait_for_stop,
        serving(
            services,
            setup,
            data=data,
            listening=listening,
            access=access,
            on_erased=partial(forget_erased, data),
        ) as running,
    ):
        say(f"Serving {', '.join(services)} over gRPC at {running.address}")
        if running.http_url:
            # A deployed server's output goes to logs, which must not hold a key.
            is_personal = listening.is_loopback and not access.admin_key
            say(f"The page is at {running.page_link() if is_personal else running.http_url}")
            if running.lan_url:
                _invite_phones(running, with_key=is_personal)
        wait_for_stop()


def _invite_phones(running: Running, *, with_key: bool) -> None:
    link = running.page_link(lan=True) if with_key else running.lan_url
    say(f"On a phone on this network, scan the code or open {link}")
    show_qr_code(link)
    say("Its browser will warn of a self-signed certificate. Go on if that has this SHA-256:")
    say(running.lan_fingerprint)


@contextmanager
def until_stopped(log_format: logs.LogFormat = logs.LogFormat.TEXT) -> Iterator[Callable[[], None]]:
    """Set up logging, and yield a function that returns after SIGTERM or Ctrl-C."""
    logs.configure(log_format)
    is_stopping = False

    def stop(*_: object) -> None:
        nonlocal is_stopping
        is_stopping = True
        signal.signal(signal.SIGINT, signal.SIG_DFL)  # a second Ctrl-C does not wait

    def wait() -> None:
        # A signal that lands on another thread is handled only when this one next runs.
        while not is_stopping:
            time.sleep(_SIGNAL_POLL_SECONDS)

    earlier = {number: signal.signal(number, stop) for number in (signal.SIGTERM, signal.SIGINT)}
    try:
        yield wait
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)
