"""Keys and tokens."""

from collections.abc import Iterator, Sequence
from datetime import timedelta
from typing import TYPE_CHECKING

from whosin import arguments
from whosin.arguments import KeyRole, TokenRole
from whosin.errors import InvalidArgumentError
from whosin.v1 import access_pb2 as pb

if TYPE_CHECKING:
    from whosin.v1.access_pb2_grpc import AccessServiceStub


class AccessClient:
    """Keys and tokens. Get one from `Client.access`."""

    def __init__(self, api: "AccessServiceStub") -> None:
        self.api = api
        """The service's own methods, for requests that you build yourself."""

    def describe_caller(self) -> pb.Caller:
        """Say what this client's own key or token allows."""
        return self.api.DescribeCaller(pb.DescribeCallerRequest())

    def create_key(self, name: str, *, role: KeyRole, library_id: str = "") -> pb.CreateKeyResponse:
        """Make a key for one library, or for all. Its `secret` is shown only now."""
        return self.api.CreateKey(
            pb.CreateKeyRequest(name=name, role=arguments.role(role), library_id=library_id)
        )

    def list_keys(self) -> Iterator[pb.Key]:
        """Yield every key, without its secret."""
        for page in arguments.pages(self.api.ListKeys, pb.ListKeysRequest()):
            yield from page.keys

    def revoke_key(self, key_id: str) -> None:
        """Revoke a key, and the tokens that it made, at once."""
        self.api.RevokeKey(pb.RevokeKeyRequest(key_id=key_id))

    def create_token(
        self,
        library_id: str,
        *,
        role: TokenRole,
        lifetime: timedelta = timedelta(hours=1),
        subject: str | None = None,
        albums: Sequence[str] | None = None,
    ) -> pb.Token:
        """Make a short-lived token for one library, to hand to a phone or a browser.

        With a `subject` it acts for that user, and cannot change what is another's. With `albums`
        it sees only their photos, and the people whom those show.
        """
        if any(limit is not None and not limit for limit in (subject, albums)):
            raise InvalidArgumentError("subject or albums is empty, which would limit nothing")
        request = pb.CreateTokenRequest(
            library_id=library_id,
            role=arguments.role(role),
            subject=subject or "",
            album_ids=arguments.listed(albums or ()),
        )
        request.lifetime.FromTimedelta(lifetime)
        return self.api.CreateToken(request)
