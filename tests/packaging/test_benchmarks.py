from benchmarks.speed.calls import CALLS
from whosin_server.transport.services import Service


def test_make_bench_times_every_method_that_ends():
    assert Service.LIBRARY.descriptor.methods_by_name.keys() - CALLS.keys() == {"WatchChanges"}
