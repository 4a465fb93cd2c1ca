import signal
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import replace
from threading import Timer

import psutil
import pytest
import trustme

import whosin
from tests.rpc.processes import launched, ready
from tests.servers import eventually
from whosin.transport.addresses import Address
from whosin.transport.deadlines import Deadline, deadline
from whosin.transport.retries import BRIEF_SECONDS
from whosin_server.transport.balancing import Endpoint
from whosin_server.transport.gateway import Gateway
from whosin_server.transport.grpc_host import GrpcHost
from whosin_server.transport.listening import Listening
from whosin_server.transport.services import Service
from whosin_server.transport.tls import Certificate


@pytest.fixture
def pool():
    threads = ThreadPoolExecutor(16)
    yield threads
    threads.shutdown(wait=False)


def counts_after(times, call, *replicas):
    for each in replicas:
        each.calls.clear()
    for _ in range(times):
        call()
    return [len(each.calls) for each in replicas]


def is_connected(replica):
    ports = [c.raddr.port for c in psutil.Process().net_connections() if c.status == "ESTABLISHED"]
    return replica.address.port in ports


def test_calls_spread_evenly_and_a_new_replica_gets_its_share_at_once(replica, roster, balanced):
    first, second, new = replica(), replica(), replica()
    call = balanced(source := roster(first.endpoint, second.endpoint))
    assert counts_after(12, call, first, second, new) == [6, 6, 0]
    source.set(first.endpoint, second.endpoint, new.endpoint)
    assert counts_after(1, call, first, second, new) == [0, 0, 1]
    assert counts_after(12, call, first, second, new) == [4, 4, 4]


def test_a_slow_replica_is_passed_over(replica, roster, balanced, pool):
    slow, quick = replica(), replica()
    slow.may_answer.clear()
    call = balanced(source := roster(slow.endpoint))
    pool.submit(call)
    eventually(lambda: slow.calls)
    source.set(slow.endpoint, quick.endpoint)
    assert counts_after(6, call, slow, quick) == [0, 6]


def test_a_replica_that_leaves_finishes_its_calls_and_is_then_let_go(
    replica, roster, balanced, pool
):
    leaving, staying = replica(), replica()
    leaving.may_answer.clear()
    call = balanced(source := roster(leaving.endpoint))
    under_way = pool.submit(call)
    eventually(lambda: leaving.calls)
    source.set(staying.endpoint)
    assert is_connected(leaving)
    leaving.may_answer.set()
    under_way.result()
    assert not staying.calls
    eventually(lambda: not is_connected(leaving))
    assert counts_after(4, call, leaving, staying) == [0, 4]


def test_a_call_outlives_its_replica(replica, roster, balanced, pool):
    dying, spare = replica(), replica()
    dying.may_answer.clear()
    call = balanced(source := roster(dying.endpoint))
    under_way = pool.submit(call)
    eventually(lambda: dying.calls)
    source.set(dying.endpoint, spare.endpoint)
    dying.kill()
    under_way.result()
    assert len(spare.calls) == 1


def test_a_call_gives_up_on_a_frozen_replica(replica, roster, balanced, tmp_path):
    with launched(tmp_path, tmp_path, "--service", "clothing") as process:
        address, sound = Address.parse(ready(process).address), replica()
        call = balanced(source := roster(frozen := Endpoint(address, address)))
        call()
        source.set(frozen, sound.endpoint)
        process.send_signal(signal.SIGSTOP)
        assert counts_after(2, call, sound) == [2]


@pytest.mark.parametrize("trouble", ["dead", "starting", "overloaded"])
def test_a_call_goes_on_to_another_replica_without_a_pause(
    replica, roster, balanced, cleanup, trouble
):
    troubled, sound = replica(is_ready=trouble != "starting"), replica()
    if trouble == "dead":
        troubled.kill()
    if trouble == "overloaded":
        fill(troubled, cleanup)
    call = balanced(roster(troubled.endpoint, sound.endpoint))

    class NeverSleeping(Deadline):
        def sleep(self, seconds):
            pytest.fail("it waited, though another replica was free")

    cleanup.callback(deadline.reset, deadline.set(NeverSleeping()))
    assert counts_after(6, call, troubled, sound) == [0, 6]


def test_a_call_goes_on_from_an_address_that_another_service_has_taken(replica, roster, balanced):
    other = GrpcHost(Gateway([Service.FUSION.descriptor], 1), Listening(port=0), None)
    address, sound = Address("127.0.0.1", other.port, tls=False), replica()
    call = balanced(roster(Endpoint(address, address), sound.endpoint))
    assert counts_after(4, call, sound) == [4]
    other.stop(0)


def fill(replica, stack):
    for queue in replica.gateway.queues.all:
        for _ in range(queue.places):
            stack.enter_context(queue.place())


def test_a_replica_that_comes_back_is_used_again(replica, roster, balanced):
    restarted, other = replica(), replica()
    restarted.kill()
    call = balanced(roster(restarted.endpoint, other.endpoint))
    assert counts_after(4, call, other) == [4]
    again = replica(port=restarted.address.port)
    eventually(lambda: counts_after(2, call, again) == [1])


def test_a_busy_replica_is_waited_for_longer_than_a_dead_one(replica, roster, balanced):
    dead, busy, load = replica(), replica(), ExitStack()
    dead.kill()
    fill(busy, load)
    Timer(1.5 * BRIEF_SECONDS, load.close).start()
    balanced(roster(dead.endpoint, busy.endpoint))()
    assert len(busy.calls) == 1


def test_with_no_replica_the_error_says_so(roster, balanced):
    with pytest.raises(whosin.UnavailableError, match="no replica of the roster is ready"):
        balanced(roster())()


def test_a_refused_request_is_not_sent_to_the_others(replica, roster, balanced):
    replicas = replica(), replica()
    call = balanced(roster(*(each.endpoint for each in replicas)))
    with pytest.raises(whosin.InvalidArgumentError):
        call(torsos=[{"pixels": {"width": 1}, "mask": b"too short"}])
    assert sum(len(each.calls) for each in replicas) == 1


def test_a_call_that_times_out_is_not_made_again(replica, roster, balanced):
    replicas = replica(), replica()
    for each in replicas:
        each.may_answer.clear()
    with pytest.raises(whosin.DeadlineExceededError):
        balanced(roster(*(each.endpoint for each in replicas)), timeout=0.5)()
    assert sum(len(each.calls) for each in replicas) <= 1


def test_a_replica_is_dialled_by_address_and_verified_by_name(replica, roster, balanced, tmp_path):
    authority, (ca, pem) = trustme.CA(), (tmp_path / "ca.pem", tmp_path / "both.pem")
    authority.cert_pem.write_to_path(ca)
    authority.issue_cert("clothing.test").private_key_and_cert_chain_pem.write_to_path(pem)
    secured = replica(certificate=Certificate(pem, pem), secret="s" * 32)

    def call_as(name):
        endpoint = Endpoint.at("127.0.0.1", replace(secured.address, host=name))
        balanced(roster(endpoint), ca=ca, token="s" * 32)()

    call_as("clothing.test")
    with pytest.raises(whosin.UnavailableError, match=r"(?i)hostname|peer name"):
        call_as("detection.test")
    assert len(secured.calls) == 1
