"""The options with which a platform runs the library service."""

from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, Any

import typer

from whosin import Quota
from whosin_server.transport.telemetry.logs import LogFormat

_MAX_QUOTA = 2**32 - 1


def _option(envvar: str, metavar: str, help: str, **bounds: Any) -> Any:
    return typer.Option(
        envvar=envvar, metavar=metavar, help=help, rich_help_panel="For a platform", **bounds
    )


DatabaseUrl = Annotated[
    str, _option("WHOSIN_DATABASE", "URL", "postgresql://USER@HOST/NAME, in place of SQLite.")
]
CropsUrl = Annotated[
    str, _option("WHOSIN_CROPS", "URL", "s3://BUCKET/PREFIX for crops; set the AWS_* variables.")
]
OtherRecognisers = Annotated[
    list[str] | None,
    _option("WHOSIN_OTHER_RECOGNISERS", "MANIFEST", "Also offer this recogniser, or `sface`."),
]
Quotas = Annotated[
    list[str] | None,
    _option("WHOSIN_QUOTA", "NAME=NUMBER", "A limit for each library, such as max_photos=50000."),
]
Provider = Annotated[
    str, _option("WHOSIN_PROVIDER", "NAME", "Run the models on a GPU: CUDAExecutionProvider.")
]
MetricsPort = Annotated[
    int | None, _option("WHOSIN_METRICS_PORT", "PORT", "Serve /metrics here.", min=1, max=65535)
]
Logs = Annotated[LogFormat, _option("WHOSIN_LOG_FORMAT", "text|json", "How logs are written.")]


def manifests_from(names: Sequence[str] | None) -> list[Path | None]:
    return [None if name == "sface" else Path(name) for name in names or ()]


def quota_from(limits: Sequence[str] | None) -> Quota:
    quota, known = Quota(), Quota.DESCRIPTOR.fields_by_name
    for limit in limits or ():
        name, _, number = limit.partition("=")
        if name not in known or not number.isdecimal() or int(number) > _MAX_QUOTA:
            raise typer.BadParameter(
                f"{limit!r} is not NAME=NUMBER, with NAME one of {', '.join(known)}"
            )
        setattr(quota, name, int(number))
    return quota
