import os

import pytest

import whosin
from whosin_server.common.cores import available_cores

V1 = {"proc/self/cgroup": "4:memory:/pod\n2:cpu,cpuacct:/docker/abc\n1:cpuset:/pod\n"}
V1_FILE = "sys/fs/cgroup/cpu,cpuacct/cpu.cfs_{}_us"


@pytest.fixture(autouse=True)
def big_machine(monkeypatch):
    monkeypatch.delenv("WHOSIN_CORES", raising=False)
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: range(64), raising=False)


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({}, 64),
        ({"proc/self/cgroup": "0::/\n", "sys/fs/cgroup/cpu.max": "max 100000\n"}, 64),
        ({"proc/self/cgroup": "0::/\n", "sys/fs/cgroup/cpu.max": "250000 100000\n"}, 3),
        ({"proc/self/cgroup": "0::/\n", "sys/fs/cgroup/cpu.max": "10000 100000\n"}, 1),
        ({"proc/self/cgroup": "0::/\n", "sys/fs/cgroup/cpu.max": "9900000 100000\n"}, 64),
        (
            {
                "proc/self/cgroup": "0::/system.slice/a:b.service\n",
                "sys/fs/cgroup/system.slice/cpu.max": "400000 100000\n",
                "sys/fs/cgroup/system.slice/a:b.service/cpu.max": "800000 100000\n",
            },
            4,
        ),
        (V1 | {V1_FILE.format("quota"): "100000\n", V1_FILE.format("period"): "50000\n"}, 2),
        (V1 | {V1_FILE.format("quota"): "-1\n", V1_FILE.format("period"): "100000\n"}, 64),
    ],
)
def test_threads_follow_the_cpu_limit(tmp_path, files, cores):
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    assert available_cores(tmp_path) == cores


def test_the_operator_has_the_last_word(monkeypatch):
    monkeypatch.setenv("WHOSIN_CORES", "100")
    assert available_cores() == 100


@pytest.mark.parametrize("text", ["0", "-1", "500m", "1.5"])
def test_a_number_that_is_no_count_is_refused(monkeypatch, text):
    monkeypatch.setenv("WHOSIN_CORES", text)
    with pytest.raises(whosin.InvalidArgumentError, match="WHOSIN_CORES"):
        available_cores()
