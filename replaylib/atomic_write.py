"""Atomic file writes. All output outside temporary directories goes through this module."""

import os
import secrets
import shutil
from pathlib import Path


def write_atomically(path: Path, content: bytes) -> None:
    """Write ``content`` to ``path``, which then holds either its old content or all of the new.

    An existing file keeps its permissions, and a symbolic link keeps its target.

    Raises:
        OSError: if the file cannot be written, for example on a full disk. It names ``path``.
    """
    target = path.resolve()
    temporary_file = target.with_name(f".~replaylib-{secrets.token_hex(8)}")
    try:
        try:
            with temporary_file.open("xb") as stream:
                if target.exists():
                    shutil.copymode(target, temporary_file)
                stream.write(content)
                stream.flush()
                os.fsync(stream.fileno())
            temporary_file.replace(target)
        finally:
            temporary_file.unlink(missing_ok=True)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from None
