"""Compile the kernels into the wheel. The rest of the build is set in pyproject.toml."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

from setuptools import Distribution, setup
from setuptools.command.build_py import build_py


class BuildWithKernels(build_py):
    def run(self):
        if self.editable_mode:  # the sources will change, so kernels compile on first use
            super().run()
            return
        # setuptools keeps an earlier build's files, and a kernel removed since would be compiled.
        shutil.rmtree(Path(self.build_lib, "cobblers"), ignore_errors=True)
        super().run()
        # pip's isolated environment is reached through PYTHONPATH, so that must stay.
        folders = [str(Path(self.build_lib).resolve()), os.environ.get("PYTHONPATH")]
        subprocess.run(
            [sys.executable, "-B", "-m", "cobblers.kernels.jit.build"],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, folders))},
            check=True,
        )


class PlatformDistribution(Distribution):
    def has_ext_modules(self):
        """The kernels are machine code, so the wheel is for one platform."""
        return True


setup(
    cmdclass={"build_py": BuildWithKernels},
    distclass=PlatformDistribution,
    # They call only Python's stable interface, so one wheel serves every version.
    options={"bdist_wheel": {"py_limited_api": "cp311"}},
)
