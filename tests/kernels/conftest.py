import pytest


@pytest.fixture
def empty_cache(tmp_path, monkeypatch):
    """For kernels that a test defines, whose sources are not part of the cache's key."""
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.delenv("COBBLERS_FORBID_COMPILING", raising=False)
