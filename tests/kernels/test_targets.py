"""Code is never chosen or compiled for a level that the processor lacks."""

import pytest

from cobblers.kernels.jit import targets

V3, V4 = "x86-64-v3", "x86-64-v4"
pytestmark = pytest.mark.skipif(V3 not in targets.portable_levels(), reason="needs x86-64")


@pytest.mark.parametrize(
    ("lacking", "chosen", "usable", "is_obeyed"),
    [
        (None, "", [V4, V3], False),
        (None, V3, [V3], True),
        (None, "generic", [], True),
        ("avx512vl", "", [V3], False),
        ("avx512vl", V4, [V3], False),
        ("fma", "", [], False),
        ("fma", V3, [], False),
    ],
)
def test_levels(lacking, chosen, usable, is_obeyed, monkeypatch):
    features = {name: name != lacking for name in targets.portable_levels()[V4]}
    monkeypatch.setattr(targets, "_host_features", lambda: features)
    monkeypatch.setattr(targets.llvm, "get_host_cpu_name", lambda: "host")
    monkeypatch.setenv("NUMBA_CPU_NAME", chosen)
    assert targets.usable_levels() == usable
    assert targets.local_target().cpu == (chosen if is_obeyed else "host")
