"""Packages that ship tables. Each is read as an archive, and never installed."""

import subprocess
import sys
from dataclasses import dataclass
from hashlib import sha256
from io import BytesIO
from pathlib import Path
from zipfile import ZipFile


class UnavailableError(Exception):
    """A wheel could not be downloaded, or is not the pinned one."""


@dataclass(frozen=True)
class Wheel:
    file: str
    digest: str  # SHA-256
    licence: str  # of the package, which need not be that of its tables
    pip_options: tuple[str, ...] = ()

    @property
    def requirement(self) -> str:
        name, version, *_ = self.file.split("-")
        return f"{name.replace('_', '-')}=={version}"

    def open(self, folder: Path) -> ZipFile:
        """The checked archive. It is downloaded into `folder` unless it is there already."""
        path = folder / self.file
        if not path.is_file():
            # Only wheels, since pip runs the code of a source package to read its metadata.
            options = ["--no-deps", "--only-binary=:all:", "--ignore-requires-python", "--quiet"]
            options += ["--disable-pip-version-check", "--dest", str(folder), *self.pip_options]
            command = [sys.executable, "-m", "pip", "download", *options, self.requirement]
            subprocess.run(command, check=False)
        if not path.is_file():
            raise UnavailableError(f"pip could not download {self.file}.")
        content = path.read_bytes()
        if sha256(content).hexdigest() != self.digest:
            raise UnavailableError(f"{path} has the wrong digest. Delete it and try again.")
        return ZipFile(BytesIO(content))
