"""The code in an installed wheel. `.ci/wheel` runs these."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from llvmlite import binding as llvm

import cobblers
from cobblers.kernels.jit.build import missing_kernels
from cobblers.kernels.jit.targets import usable_levels

pytestmark = pytest.mark.skipif(
    "COBBLERS_TEST_WHEEL" not in os.environ, reason="needs an installed wheel: run .ci/wheel"
)

ONE_KERNEL = """
import numpy as np
from cobblers.kernels.predict.node_statistics import fill_ancestry
fill_ancestry(np.array([1, -1, -1], np.int32), *np.zeros((2, 3), np.int64))
"""
MODELS = """
import hashlib, sys
import numpy as np
import cobblers
from scipy import sparse

random, digest = np.random.default_rng(0), hashlib.sha256()
X = random.normal(size=(3000, 12))
y = X[:, 0] * X[:, 1] + random.normal(size=3000)
for data in X, sparse.csr_array(X * (X > 1.5)):
    for name in "RandomForest", "ExtraTrees", "AdaBoost", "LogitBoost":
        for labels in y > 0, np.digitize(y, [-1, 1]):
            model = getattr(cobblers, name + "Classifier")(n_estimators=8, random_state=0)
            digest.update(model.fit(data, labels).predict_proba(data))
    for name in "RandomForest", "AdaBoost", "L2Boost":
        model = getattr(cobblers, name + "Regressor")(n_estimators=8, random_state=0)
        digest.update(model.fit(data, y).predict(data))
print(digest.hexdigest(), "numba" in sys.modules)
"""


def run(script, **variables):
    return subprocess.run(
        [sys.executable, "-c", script],
        env=os.environ | variables,
        capture_output=True,
        text=True,
        check=False,
    )


def test_every_declared_signature_is_there():
    assert missing_kernels() == []


def test_each_level_and_freshly_compiled_code_give_the_same_models(empty_cache):
    digest, has_compiled = run(MODELS, NUMBA_CPU_NAME=llvm.get_host_cpu_name()).stdout.split()
    assert has_compiled == "True"
    assert usable_levels()
    for level in usable_levels():
        assert run(MODELS, NUMBA_CPU_NAME=level).stdout.split() == [digest, "False"]


def test_it_needs_no_folder_that_it_can_write_to(tmp_path):
    (tmp_path / "file").touch()
    nowhere = str(tmp_path / "file" / "folder")
    # Root could write anywhere, but another user may not be able to read Python itself.
    as_stranger = "import os, cobblers.kernels.jit.cache\nif os.getuid() == 0: os.setuid(54321)"
    done = run(as_stranger + ONE_KERNEL, HOME="", TMPDIR=nowhere, NUMBA_CACHE_DIR="")
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.skipif(usable_levels() == ["generic"], reason="its code runs on any processor")
def test_an_older_processor_compiles_and_says_why(empty_cache):
    without_avx2 = (
        "from cobblers.kernels.jit import targets\ntargets._host_features()['avx2'] = False"
    )
    done = run(without_avx2 + ONE_KERNEL)
    assert done.returncode == 0
    [line] = done.stderr.splitlines()
    assert line.endswith("since the installed code is for x86-64-v3 processors.")


def test_a_chosen_processor_is_given_as_the_reason():
    done = run(ONE_KERNEL, NUMBA_CPU_NAME="other", COBBLERS_FORBID_COMPILING="1")
    assert done.stderr.endswith("NUMBA_CPU_NAME asks for other.\n")


@pytest.mark.parametrize("change", ["source", "code"])
def test_code_that_does_not_match_is_not_run(empty_cache, tmp_path, change):
    copy = shutil.copytree(Path(cobblers.__file__).parent, tmp_path / "copy" / "cobblers")
    for path in copy.rglob("layout.py" if change == "source" else "fill_ancestry-*.o"):
        path.write_bytes(path.read_bytes() + b"\n")
    forbidden = run(ONE_KERNEL, PYTHONPATH=str(copy.parent), COBBLERS_FORBID_COMPILING="1")
    assert "RuntimeError: COBBLERS_FORBID_COMPILING is set" in forbidden.stderr
    done = run(ONE_KERNEL, PYTHONPATH=str(copy.parent))
    assert done.returncode == 0
    assert ("other sources" if change == "source" else "fill_ancestry") in done.stderr
