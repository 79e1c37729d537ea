"""Snapshots on disk."""

import errno
import os
import secrets
from contextlib import suppress
from pathlib import Path

from mistakebound.snapshot.envelope import MARK


def read_if_marked(path: os.PathLike[str] | str) -> bytes:
    """Only the start of another kind of file, which may be huge."""
    with open(path, "rb") as file:
        start = file.read(len(MARK))
        return start + file.read() if start == MARK else start


def replace_file(path: os.PathLike[str] | str, data: bytes) -> None:
    """Whatever happens, the file has either its old content or all of the new."""
    target = Path(path).resolve()
    draft = target.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        if target.exists() and not target.is_file():
            raise OSError(errno.EINVAL, "it is not a regular file")
        with open(draft, "xb") as file:
            if target.exists():
                draft.chmod(target.stat().st_mode)
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
        folder = os.open(target.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None  # Not the draft's name.
    finally:
        with suppress(OSError):
            draft.unlink()
