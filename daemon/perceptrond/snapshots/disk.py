"""Snapshots on disk."""

import os
import secrets
from contextlib import suppress
from pathlib import Path

from perceptrond.errors import UsageError
from perceptrond.snapshots.envelope import MARK, SnapshotError, unseal


def read_snapshot(path: Path | str) -> bytes:
    try:
        with open(path, "rb") as file:
            start = file.read(len(MARK))
            snapshot = start + file.read() if start == MARK else start  # Another kind of file may be huge.
        unseal(snapshot)
    except OSError as error:
        raise UsageError(f"cannot read the snapshot {path}: {error.strerror}") from None
    except SnapshotError as error:
        raise SnapshotError(f"{path}: {error}") from None
    return snapshot


def write_atomically(path: Path | str, data: bytes) -> None:
    """Whatever happens, the file has either its old content or all of the new."""
    target = Path(path).resolve()
    draft = target.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        if target.exists() and not target.is_file():
            raise UsageError(f"cannot write {path}: it is not a regular file")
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
        raise UsageError(f"cannot write {path}: {error.strerror}") from None
    finally:
        with suppress(OSError):
            draft.unlink()
