"""One cluster of two worker processes, on loopback only, for all of these tests."""

import pytest
from distributed import Client, LocalCluster


@pytest.fixture(scope="session")
def cluster():
    with LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        processes=True,
        host="127.0.0.1",
        protocol="tcp://",
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
        memory_limit="3GiB",
    ) as cluster:
        yield cluster


@pytest.fixture(scope="session")
def shared_client(cluster):
    with Client(cluster, set_as_default=False) as client:
        yield client


@pytest.fixture
def client(shared_client):
    shared_client.wait_for_workers(2, timeout=120)
    return shared_client
