"""One cluster of two worker processes, on loopback only, for all of these tests."""

import gc
from contextlib import ExitStack
from functools import cache
from pathlib import Path

import pytest
from distributed import Client, LocalCluster

_HERE, _running = Path(__file__).parent, ExitStack()


@cache
def _start():
    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        protocol="tcp://",
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
        memory_limit="3GiB",
    )
    _running.enter_context(cluster)
    return cluster, _running.enter_context(Client(cluster, set_as_default=False))


def pytest_runtest_teardown(nextitem):
    """Stop after the last of these tests: a live cluster can swallow a later test's Ctrl-C."""
    if _start.cache_info().currsize and (not nextitem or nextitem.path.parent != _HERE):
        _start.cache_clear()
        _running.close()
        gc.collect()


@pytest.fixture
def cluster():
    return _start()[0]


@pytest.fixture
def client():
    client = _start()[1]
    client.wait_for_workers(2, timeout=120)
    return client
