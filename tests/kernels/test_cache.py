"""The cache of compiled code, tried on kernels that compile in a moment."""

import multiprocessing
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV

import cobblers
from cobblers import RandomForestClassifier
from cobblers.kernels.jit.cache import SHIPPED
from reference.tables import noisy_data

pytestmark = pytest.mark.skipif(SHIPPED.is_dir(), reason="a wheel has these kernels compiled")

SCRIPT = """
import gc, sys
import numpy as np
from cobblers.kernels.predict.node_statistics import fill_ancestry

parents, depths = np.zeros((2, 3), sys.argv[1])
fill_ancestry(np.array([1, -1, -1], np.int32), parents, depths)
assert depths.tolist() == [0, 1, 1] and gc.isenabled()
print("compiled" if "numba" in sys.modules else "loaded")
"""


def start(cache, dtype="int64", before="", **streams):
    return subprocess.Popen(
        [sys.executable, "-c", before + SCRIPT, dtype],
        env=os.environ | {"NUMBA_CACHE_DIR": str(cache)},
        text=True,
        **{"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT} | streams,
    )


def outputs(*processes):
    return [process.communicate()[0].strip() for process in processes]


def test_processes_that_start_together_fill_one_sound_cache(tmp_path):
    dtypes = ["int64", "int16", "float32"]
    assert outputs(*[start(tmp_path, dtype) for dtype in dtypes]) == ["compiled"] * 3
    assert outputs(*[start(tmp_path, dtype) for dtype in dtypes]) == ["loaded"] * 3


def test_of_processes_that_need_the_same_code_one_compiles_it(tmp_path):
    assert sorted(outputs(*[start(tmp_path) for _ in range(3)])) == ["compiled", "loaded", "loaded"]


def test_a_cache_that_was_cut_short_is_made_again(tmp_path):
    outputs(start(tmp_path))
    for path in tmp_path.rglob("*.o"):
        path.write_bytes(path.read_bytes()[:20])
    assert outputs(start(tmp_path)) + outputs(start(tmp_path)) == ["compiled", "loaded"]


def test_a_failed_write_leaves_nothing_to_load(tmp_path):
    full_disk = "import os\ndef fail(_): raise OSError(28, 'Full')\nos.fsync = fail"
    assert outputs(start(tmp_path, before=full_disk)) == ["compiled"]
    assert outputs(start(tmp_path)) + outputs(start(tmp_path)) == ["compiled", "loaded"]


@pytest.mark.parametrize("setting", ["NUMBA_BOUNDSCHECK=1", "NUMBA_CPU_NAME=generic"])
def test_code_for_other_settings_is_not_used(tmp_path, monkeypatch, setting):
    monkeypatch.delenv("NUMBA_BOUNDSCHECK", raising=False)
    outputs(start(tmp_path))
    monkeypatch.setenv(*setting.split("="))
    assert outputs(start(tmp_path)) + outputs(start(tmp_path)) == ["compiled", "loaded"]


@pytest.fixture
def copy(tmp_path, monkeypatch):
    """Of the package, which new processes import."""
    copy = tmp_path / "cobblers"
    shutil.copytree(
        Path(cobblers.__file__).parent, copy, ignore=shutil.ignore_patterns("__pycache__")
    )
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    return copy


def test_an_edit_in_a_subfolder_of_the_kernels_compiles_again(tmp_path, copy):
    cache = tmp_path / "cache"
    assert outputs(start(cache)) + outputs(start(cache)) == ["compiled", "loaded"]
    (copy / "kernels" / "nested").mkdir()
    (copy / "kernels" / "nested" / "callee.py").write_text("LIMIT = 1")
    assert outputs(start(cache)) == ["compiled"]


def test_an_edit_between_import_and_call_leaves_no_stale_code(tmp_path, copy):
    edit = """
import cobblers.kernels.predict.node_statistics as module
with open(module.__file__, "a") as source:
    source.write("EDITED = True")
"""
    assert outputs(start(tmp_path / "cache", before=edit)) == ["compiled"]
    assert not list((tmp_path / "cache").rglob("*.o"))


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_child_that_is_forked_while_a_thread_compiles_can_compile(tmp_path):
    fork = """
import os, signal, sys, threading, time, warnings
import numpy as np
from cobblers.kernels.predict.node_statistics import fill_ancestry

warnings.simplefilter("ignore")
arguments = np.array([1, -1, -1], np.int32), *np.zeros((2, 3), np.int16)
threading.Thread(target=fill_ancestry, args=arguments).start()
while "numba" not in sys.modules:
    time.sleep(0.001)
signal.alarm(60)
if os.fork():
    sys.exit(bool(os.wait()[1]))
signal.alarm(60)
"""
    assert outputs(start(tmp_path, before=fork)) == ["compiled"]


@pytest.mark.parametrize(("value", "is_forbidden"), [("1", True), ("0", False)])
def test_compiling_can_be_forbidden(tmp_path, monkeypatch, value, is_forbidden):
    monkeypatch.setenv("COBBLERS_FORBID_COMPILING", value)
    assert ("COBBLERS_FORBID_COMPILING is set" in outputs(start(tmp_path))[0]) == is_forbidden


def test_a_compiler_that_is_switched_off_is_named(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")
    assert "Unset NUMBA_DISABLE_JIT" in outputs(start(tmp_path))[0].splitlines()[-1]


def test_it_runs_where_no_folder_can_be_written(tmp_path):
    (tmp_path / "file").touch()  # unlike permissions, a file in the way also stops root
    assert outputs(start(tmp_path / "file" / "cache")) == ["compiled"]


def test_it_runs_for_a_user_with_no_home(copy):
    (copy / "kernels" / "__pycache__").touch()
    no_home = """
import platformdirs
def fail(_): raise RuntimeError("could not determine the home directory")
platformdirs.user_cache_path = fail
"""
    assert outputs(start("", before=no_home)) == ["compiled"]


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a pseudo-terminal")
def test_a_terminal_is_told_once_why_the_first_run_waits(tmp_path):
    screen, terminal = os.openpty()
    for _ in range(2):
        outputs(start(tmp_path, stderr=terminal))
    os.write(terminal, b"end")
    assert os.read(screen, 1000).decode().count("compiling for this machine") == 1
    os.close(screen)
    os.close(terminal)


def test_a_later_run_does_not_import_numba():
    script = """
import sys, numpy, cobblers
cobblers.RandomForestRegressor(2).fit(numpy.eye(9), range(9)).predict(numpy.eye(9))
sys.exit("numba" in sys.modules)
"""
    runs = [subprocess.run([sys.executable, "-c", script], check=False) for _ in range(2)]
    assert runs[1].returncode == 0


def _probabilities():
    X, y = noisy_data()
    return RandomForestClassifier(50, random_state=0, n_jobs=2).fit(X, y).predict_proba(X)


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_forked_child_fits_the_same_forest():
    expected = _probabilities()
    child = multiprocessing.get_context("fork").Process(
        target=lambda: os._exit(not np.array_equal(_probabilities(), expected))
    )
    child.start()
    child.join(60)
    assert child.exitcode == 0


def test_a_grid_search_in_two_processes_equals_one():
    def scores(n_jobs):
        forest = RandomForestClassifier(10, random_state=0)
        search = GridSearchCV(forest, {"max_depth": [1, 4]}, cv=2, n_jobs=n_jobs)
        return search.fit(*noisy_data()).cv_results_["mean_test_score"].tolist()

    assert scores(2) == scores(1)
