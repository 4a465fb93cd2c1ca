"""What an operator may set about access."""

from dataclasses import dataclass, field
from urllib.parse import urlsplit

from whosin.errors import InvalidArgumentError
from whosin.transport.addresses import is_loopback

MIN_SECRET_LENGTH = 32


@dataclass(frozen=True)
class Platform:
    """A platform that signs tokens for its own users."""

    jwks_url: str
    issuer: str
    audience: str = "whosin"

    def __post_init__(self) -> None:
        url = urlsplit(self.jwks_url)
        if url.scheme != "https" and not (url.scheme == "http" and is_loopback(url.hostname or "")):
            raise InvalidArgumentError("--jwks-url must be an https:// address, or on loopback")
        if not (self.issuer and self.audience):
            raise InvalidArgumentError("--jwks-url needs --jwt-issuer and --jwt-audience")


@dataclass(frozen=True)
class Access:
    admin_key: str = field(default="", repr=False)
    """If empty, the one in the data folder, which the first start makes."""
    platform: Platform | None = None


def checked_secret(secret: str, name: str) -> str:
    """Return a secret that an operator chose, without the line break that files end in."""
    secret = secret.strip()
    if len(secret) < MIN_SECRET_LENGTH or not all("!" <= c <= "~" for c in secret):
        raise InvalidArgumentError(
            f"{name} must be at least {MIN_SECRET_LENGTH} ASCII characters, with no spaces; "
            "`openssl rand -hex 32` makes one"
        )
    return secret
