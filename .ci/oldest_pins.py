"""Print a pin for the oldest release of each dependency that pyproject.toml allows."""

import re
import tomllib
from pathlib import Path

# They only read the source, and would drag newer libraries in.
LINTERS = ("import-linter", "mypy", "ruff")

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
extras = [project["optional-dependencies"][name] for name in ("dask", "onnx", "dev")]
for requirement in sorted(set(project["dependencies"]).union(*extras)):
    if not requirement.startswith(LINTERS):
        print(re.sub(r">=([^,;]+)[^;]*", r"==\1", requirement, count=1))
