import _thread
import multiprocessing
import os
import threading

import pytest

from cobblers.base.threads import interruptibly, map_threads


def test_ctrl_c_leaves_a_long_call_behind():
    release = threading.Event()
    threading.Timer(0.05, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        interruptibly(release.wait, is_long=True)
    release.set()
    assert interruptibly(release.wait, is_long=True) is True


def test_ctrl_c_ends_the_wait_for_a_helper():
    """A simulated Ctrl-C wakes no thread, which is how a real one acts under Polars."""
    started, release, ended = threading.Event(), threading.Event(), []

    def job(_):
        if threading.current_thread() is threading.main_thread():
            started.wait()
            threading.Timer(0.05, _thread.interrupt_main).start()
        else:
            started.set()
            ended.append(release.wait(60))

    with pytest.raises(KeyboardInterrupt):
        map_threads(job, range(2), 2)
    assert not ended
    release.set()


def test_errors_reach_the_caller_and_results_keep_their_order():
    assert map_threads(abs, range(-99, 0), 3) == list(range(99, 0, -1))
    with pytest.raises(ZeroDivisionError):
        map_threads(lambda x: 1 / x, range(-50, 50), 2)
    with pytest.raises(ZeroDivisionError):
        interruptibly(lambda: 1 / 0, is_long=True)


def _nested_sum():
    return sum(map_threads(lambda n: sum(map_threads(abs, range(n), 2)), range(20), 4))


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_calls_nest_and_survive_a_fork():
    assert _nested_sum() == 1140
    child = multiprocessing.get_context("fork").Process(
        target=lambda: os._exit(_nested_sum() != 1140)
    )
    child.start()
    child.join(30)
    assert child.exitcode == 0
