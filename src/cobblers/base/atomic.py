"""Replace a file wholly or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Write beside `path`, and take its place only once everything is on the disk."""
    target = path.resolve()  # so that a symbolic link stays one
    if target.exists() and not target.is_file():
        raise OSError(f"{path} is not a regular file, so it cannot be replaced.")
    draft = target.with_name(f".{target.name[:40]}.{secrets.token_hex(6)}.part")
    try:
        with draft.open("xb") as stream:
            with suppress(OSError):  # there may be no old file, or no permissions on this disk
                shutil.copymode(target, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)
    except OSError as error:
        if error.filename not in (draft, str(draft)):
            raise
        # The message names the user's path, not the draft. Windows cannot replace an open file.
        is_locked = isinstance(error, PermissionError) and draft.exists()
        reason = "Read-only, or open in another program" if is_locked else error.strerror
        raise OSError(error.errno, reason, str(path)) from None
    finally:
        with suppress(OSError):  # it has been renamed, or could not be made
            draft.unlink()
    with suppress(OSError):  # not every system can open or sync a folder
        folder = os.open(target.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
