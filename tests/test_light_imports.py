import subprocess
import sys

PROGRAM = """
import importlib, pkgutil, sys
import cobblers.base, cobblers.columns

for package in cobblers.base, cobblers.columns:
    for module in pkgutil.iter_modules(package.__path__, package.__name__ + "."):
        importlib.import_module(module.name)
import cobblers.bagging.model, cobblers.combining.rules, cobblers.members.native
import cobblers.boosting.model, cobblers.boosting.losses, cobblers.boosting.newton
import cobblers.boosting.exponential, cobblers.boosting.adaboost_r2
print(*sorted({"sklearn", "scipy.stats", "scipy.optimize", "pandas"} & sys.modules.keys()))
"""


def test_what_prediction_needs_imports_no_slow_library():
    result = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, check=True)
    assert result.stdout.split() == []
