"""The table of keys, on both databases. The rules of access have a folder of their own."""

from datetime import timedelta

import pytest

import whosin
from tests.servers import eventually
from whosin_server.app.assembly import Setup
from whosin_server.app.serving import Listening, serving
from whosin_server.transport.services import Service


@pytest.fixture
def refusal(models, data, database_url, client):
    """Show a secret to a second replica, and return why it is refused, if it is."""
    setup, listening = Setup(models, database_url=database_url), Listening(port=0, http_port=0)

    def show(secret):
        with whosin.connect(replica.address, token=secret) as holder:
            try:
                holder.access.describe_caller()
            except whosin.UnauthenticatedError as error:
                return error.reason
        return None

    with serving([Service.LIBRARY], setup, data=data, listening=listening) as replica:
        show.address = replica.address
        yield show


def test_keys_and_tokens_hold_on_every_replica_until_they_end(client, library, refusal):
    backend, phone = (
        client.access.create_key(name, role="write", library_id=library.id) for name in "ab"
    )
    listed = {key.id for key in client.access.list_keys() if key.library_id == library.id}
    assert listed == {backend.key.id, phone.key.id}
    with whosin.connect(refusal.address, token=backend.secret) as holder:
        token, brief = (
            holder.access.create_token(library.id, role="read", lifetime=timedelta(seconds=seconds))
            for seconds in (3600, 1)
        )
    eventually(lambda: refusal(brief.secret) == "TOKEN_EXPIRED")
    assert not any(refusal(each.secret) for each in (backend, phone, token))

    client.access.revoke_key(backend.key.id)
    assert [bool(refusal(each.secret)) for each in (backend, phone, token)] == [True, False, True]
    library.delete()
    assert refusal(phone.secret)
