"""Finding replicas outside Kubernetes."""

import socket

import pytest

import whosin
from tests.servers import eventually
from whosin.transport.channel import Channel
from whosin.v1.clothing_pb2 import DescribeClothesRequest
from whosin_server.cli.options import setup_from
from whosin_server.transport.balancing import source_for
from whosin_server.transport.services import Service


@pytest.fixture
def records(monkeypatch):
    """The addresses of every name. With none, a lookup fails."""
    addresses = []

    def look_up(host, port, **_):
        if not addresses:
            raise socket.gaierror(socket.EAI_AGAIN, "no answer")
        return [(socket.AF_INET, socket.SOCK_STREAM, 0, "", (ip, port)) for ip in addresses]

    monkeypatch.setattr(socket, "getaddrinfo", look_up)
    return addresses


@pytest.mark.parametrize("form", [["clothing={},{}"], ["clothing={0}", "clothing={1}"]])
def test_a_fixed_list_shares_the_calls(replica, balanced, form):
    replicas = replica(), replica()
    options = [option.format(*(each.address for each in replicas)) for option in form]
    call = balanced(source_for(setup_from(None, None, options).addresses[Service.CLOTHING]))
    for _ in range(6):
        call()
    assert [len(each.calls) for each in replicas] == [3, 3]


def test_a_name_is_looked_up_again(replica, balanced, records):
    old = replica()
    new = replica("127.0.0.2", old.address.port)
    records.append("127.0.0.1")
    call = balanced(source_for(f"grpc://clothing.test:{old.address.port}"))
    call()
    records[:] = ["127.0.0.2"]
    eventually(lambda: (call(), new.calls)[1])
    old.calls.clear()
    call()
    call()
    assert not old.calls


def test_a_failed_lookup_neither_stops_the_start_nor_loses_the_last_answer(records):
    updates = source_for("clothing.test:1").updates()
    assert next(updates) == set()
    records.append("127.0.0.1")
    (found,) = next(updates)
    assert (str(found.address), found.name.host) == ("grpcs://127.0.0.1:1", "clothing.test")
    records.clear()
    assert next(updates) == {found}


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("127.0.0.1:1,", "is no gRPC address"),
        ("kubernetes:clothing:50051", "SERVICE.NAMESPACE"),
        ("kubernetes:127.0.0.1:50051", "SERVICE.NAMESPACE"),
        ("kubernetes:clothing.photos.svc:50051", "service account, or KUBECONFIG"),
    ],
)
def test_a_wrong_setting_is_named(monkeypatch, text, complaint):
    for variable in ("KUBECONFIG", "KUBERNETES_SERVICE_HOST"):
        monkeypatch.delenv(variable, raising=False)
    with pytest.raises(whosin.WhosinError, match=complaint):
        source_for(text)


def test_the_sdk_takes_turns_among_the_addresses_of_a_name(replica, cleanup):
    first = replica()
    try:
        second = replica("::1", first.address.port)
    except whosin.FailedPreconditionError:
        pytest.skip("needs IPv6, for localhost to have two addresses")
    channel = Channel(f"localhost:{first.address.port}", timeout=60)
    cleanup.callback(channel.close)
    describe = channel.methods(Service.CLOTHING.descriptor)["DescribeClothes"]
    eventually(lambda: (describe(DescribeClothesRequest()), first.calls and second.calls)[1])
