"""Print a pin for the oldest release of each dependency that pyproject.toml allows."""

import tomllib
from pathlib import Path

# They only read the source, and would drag newer libraries in.
LINTERS = ("import-linter", "mypy", "ruff")

project = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text())["project"]
extras = [own for name, own in project["optional-dependencies"].items() if name != "bench"]
for requirement in sorted(set(project["dependencies"]).union(*extras)):
    name, oldest = requirement.split(">=")
    if name not in LINTERS:
        print(f"{name}=={oldest}")
