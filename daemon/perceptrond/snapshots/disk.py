"""Snapshots on disk, with failures as the command line reports them."""

from pathlib import Path

from mistakebound.snapshot.disk import read_if_marked, replace_file
from mistakebound.snapshot.envelope import unseal
from perceptrond.errors import SnapshotError, UsageError


def read_snapshot(path: Path | str) -> bytes:
    try:
        unseal(snapshot := read_if_marked(path))
    except OSError as error:
        raise UsageError(f"cannot read the snapshot {path}: {error.strerror}") from None
    except ValueError as error:
        raise SnapshotError(f"{path}: {error}") from None
    return snapshot


def write_atomically(path: Path | str, data: bytes) -> None:
    try:
        replace_file(path, data)
    except OSError as error:
        raise UsageError(f"cannot write {path}: {error.strerror}") from None
