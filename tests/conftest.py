"""Fixtures for the whole test suite."""

import os
import signal
from pathlib import Path

import pytest

# Each core has a test process already, and waiting BLAS threads would slow the others tenfold.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_NUM_THREADS", "1")

# A shell's background job ignores Ctrl-C, and the tests that press it would never end.
signal.signal(signal.SIGINT, signal.default_int_handler)

CHECKOUT = Path(__file__).resolve().parents[1]


@pytest.fixture(scope="session")
def data_dir() -> Path:
    """The folder of real data sets, which are not part of the repository."""
    folder = Path(os.environ.get("COBBLERS_DATA") or CHECKOUT.parent / "shared" / "data")
    if not folder.is_dir():
        reason = f"no data sets in {folder}: set COBBLERS_DATA to their folder"
        # A skip in CI would hide that these tests never run.
        if os.environ.get("CI"):
            pytest.fail(reason)
        pytest.skip(reason)
    return folder
