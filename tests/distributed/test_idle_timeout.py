"""A scheduler that closes when it is idle stays open while there is work that it cannot see."""

import threading
import time

import numpy as np
import pytest
from distributed import Client, LocalCluster

from cobblers import AdaBoostClassifier
from cobblers.cli.app import main
from cobblers.distributed import fit
from cobblers.distributed.boosting.actor_pool import ActorPool
from cobblers.workflow.study import fitting
from reference.partitions import cut, few_valued

IDLE_SECONDS = 2


@pytest.fixture
def cluster():
    with LocalCluster(
        n_workers=1,
        threads_per_worker=1,
        processes=False,
        host="127.0.0.1",
        protocol="tcp://",
        dashboard_address="127.0.0.1:0",
        worker_dashboard_address="127.0.0.1:0",
    ) as cluster:
        yield cluster


def pause_once(monkeypatch, cluster, owner, name, at_call):
    """The timeout applies only during the pause, so that a slow machine cannot trip it."""
    original, calls = getattr(owner, name), []

    def call(*arguments, **options):
        calls.append(1)
        if len(calls) == at_call:
            cluster.scheduler.idle_timeout = IDLE_SECONDS
            time.sleep(2.5 * IDLE_SECONDS)
            cluster.scheduler.idle_timeout = None
            assert cluster.scheduler.status.name == "running"
        return original(*arguments, **options)

    monkeypatch.setattr(owner, name, call)
    return calls


def test_boosting_keeps_the_scheduler_open_and_then_lets_it_idle(cluster, monkeypatch):
    calls = pause_once(monkeypatch, cluster, ActorPool, "ask", at_call=3)
    X, y = few_valued(400, 2)
    with Client(cluster, set_as_default=False) as client:
        model = fit(AdaBoostClassifier(n_estimators=4), cut(X), cut(y), client=client)
        assert len(calls) > 3
        assert np.array_equal(model.predict(X), model.fit(X, y).predict(X))
        assert "cobblers-keep-alive" not in [thread.name for thread in threading.enumerate()]


def test_so_does_the_command_while_it_compares_the_methods(cluster, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    calls = pause_once(monkeypatch, cluster, fitting, "fit_table", at_call=1)
    X, y = few_valued(200, 2)
    X.assign(y=y).to_csv("t.csv", index=False)
    options = ["--method", "adaboost", "--set", "n_estimators=3"]
    assert main(["fit", "t.csv", *options, "--scheduler", cluster.scheduler_address]) == 0
    assert calls
