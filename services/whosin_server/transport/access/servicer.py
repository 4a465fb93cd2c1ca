"""The access service, as protos/whosin/v1/access.proto describes it."""

from collections.abc import Sequence

from google.protobuf.empty_pb2 import Empty

from whosin.errors import InvalidArgumentError, PermissionDeniedError
from whosin.v1 import access_pb2 as pb
from whosin_server.common import validation
from whosin_server.library.db.viewer import current_viewer
from whosin_server.transport.access.guard import current_caller
from whosin_server.transport.access.keys import MAX_TOKEN_SECONDS, KeyStore, check_limits
from whosin_server.transport.access.permissions import KEY_ROLES, TOKEN_ROLES

_DEFAULT_TOKEN_SECONDS = 3600


class AccessServicer:
    def __init__(self, keys: KeyStore) -> None:
        self._keys = keys

    def describe_caller(self, request: pb.DescribeCallerRequest) -> pb.Caller:
        # Some tokens are given a subject that they do not carry.
        caller = pb.Caller(subject=current_viewer.get().subject)
        caller.MergeFrom(current_caller.get())
        return caller

    def create_key(self, request: pb.CreateKeyRequest) -> pb.CreateKeyResponse:
        name, role = validation.name(request.name, "name"), _role(request.role, KEY_ROLES)
        return self._keys.create_key(name, role, request.library_id)

    def list_keys(self, request: pb.ListKeysRequest) -> pb.ListKeysResponse:
        keys, token = self._keys.list_keys(request)
        return pb.ListKeysResponse(keys=keys, next_page_token=token)

    def revoke_key(self, request: pb.RevokeKeyRequest) -> Empty:
        self._keys.revoke(validation.identifier(request.key_id, "key_id"))
        return Empty()

    def create_token(self, request: pb.CreateTokenRequest) -> pb.Token:
        caller = current_caller.get()
        if caller.HasField("expires_at"):
            raise PermissionDeniedError(
                "a token cannot make another; use a key", reason="WRONG_ROLE"
            )
        seconds: float = _DEFAULT_TOKEN_SECONDS
        if request.HasField("lifetime"):
            seconds = request.lifetime.ToNanoseconds() / 1e9
        if not 0 < seconds <= MAX_TOKEN_SECONDS:
            raise InvalidArgumentError("lifetime must be above zero, and at most a day")
        validation.identifier(request.library_id, "library_id")
        _role(request.role, TOKEN_ROLES)
        check_limits(request.subject or None, request.album_ids)
        return self._keys.create_token(caller.key_id, request, seconds)


def _role(role: int, allowed: Sequence[pb.Role.ValueType]) -> int:
    if role not in allowed:
        raise InvalidArgumentError(f"role must be one of {', '.join(map(pb.Role.Name, allowed))}")
    return role
