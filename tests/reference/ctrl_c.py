"""Press Ctrl-C during a call that would otherwise go on for hours."""

import _thread
import signal
import threading
from traceback import walk_stack

import pytest


def stop_by_ctrl_c(function, first_after=0.3, again_after=1.0):
    """Press until the call ends, and demand that it ends in a KeyboardInterrupt.

    One press is not enough: Python drops an exception that is raised inside a finaliser or a
    callback of the garbage collector or a weak reference, and even a closed Dask cluster has those.
    """
    ended = threading.Event()

    def call():
        function()

    def handle(_, frame):
        # A late press must not end the whole test run.
        if any(own.f_code is call.__code__ for own, _ in walk_stack(frame)):
            raise KeyboardInterrupt

    def press():
        pause = first_after
        while not ended.wait(pause):
            _thread.interrupt_main()
            pause = again_after

    earlier, presser = signal.signal(signal.SIGINT, handle), threading.Thread(target=press)
    presser.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            call()
    finally:
        ended.set()
        presser.join()
        signal.signal(signal.SIGINT, earlier)
