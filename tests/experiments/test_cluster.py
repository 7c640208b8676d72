import os
import signal

import pytest
from distributed import Client, LocalCluster

import fvac
from fvac.runs import executors


@pytest.fixture(scope="module")
def address():
    options = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, processes=True, **options) as cluster:
        yield cluster.scheduler_address


@pytest.fixture
def killer(address):
    """A progress callback that kills one of the cluster's workers at its second call."""
    with Client(address, set_as_default=False) as client:
        client.wait_for_workers(2)
        victim = min(client.run(os.getpid).values())
    calls = []

    def progress(*arguments):
        calls.append(arguments)
        if len(calls) == 2:
            os.kill(victim, signal.SIGKILL)

    yield progress
    assert len(calls) > 2


def test_a_comparison_survives_a_killed_worker(address, killer):
    with executors.cluster(address) as executor:
        remote = fvac.compare("routing", ["fvac"], 8, 4000, executor=executor, progress=killer)
    local = fvac.compare("routing", ["fvac"], 8, 4000, workers=1)
    assert not remote.summary()["notes"]
    assert remote.history == local.history


def test_an_estimate_survives_a_killed_worker(address, killer):
    with executors.cluster(address) as executor:
        remote = fvac.estimate("tandem", steps=3e6, executor=executor, progress=killer)
    local = fvac.estimate("tandem", steps=3e6, workers=1)
    assert (remote.value, remote.low, remote.steps) == (local.value, local.low, local.steps)
