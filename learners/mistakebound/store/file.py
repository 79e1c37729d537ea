"""The frame around a snapshot, the same in every format version, and its file."""

import errno
import hashlib
import os
import secrets
import struct
from contextlib import suppress
from pathlib import Path

from mistakebound.store.names import VERSION

MARK = b"perceptrond\0"
_HEADER = struct.Struct(f"<{len(MARK)}sIQ")
_CHECKSUM_BYTES = 32


class Damaged(ValueError):
    """A snapshot that cannot be opened."""


def seal(body: bytes, version: int = VERSION) -> bytes:
    framed = _HEADER.pack(MARK, version, len(body)) + body
    return framed + hashlib.sha256(framed).digest()


def unseal(snapshot: bytes) -> tuple[int, bytes]:
    """The format version and the body. Raises Damaged for what is not a whole snapshot."""
    if not snapshot.startswith(MARK) and not MARK.startswith(snapshot):
        raise Damaged("this is not a perceptrond snapshot, or its start is corrupt")
    if len(snapshot) < _HEADER.size:
        raise Damaged(f"the snapshot is cut short, at {len(snapshot)} bytes")
    _, version, length = _HEADER.unpack_from(snapshot)
    whole = _HEADER.size + length + _CHECKSUM_BYTES
    if len(snapshot) < whole:
        raise Damaged(f"the snapshot is cut short or corrupt: it has {len(snapshot):,} of {whole:,} bytes")
    if hashlib.sha256(snapshot[:-_CHECKSUM_BYTES]).digest() != snapshot[-_CHECKSUM_BYTES:]:
        raise Damaged("the snapshot is corrupt: its checksum does not match")
    if version > VERSION:
        raise Damaged(
            f"the snapshot is of a newer format, version {version}, and this release reads up to "
            f"{VERSION}; upgrade perceptrond"
        )
    return version, snapshot[_HEADER.size : -_CHECKSUM_BYTES]


def read_if_marked(path: os.PathLike[str] | str) -> bytes:
    """Only the start of another kind of file, which may be huge."""
    with open(path, "rb") as file:
        start = file.read(len(MARK))
        return start + file.read() if start == MARK else start


def replace_file(path: os.PathLike[str] | str, data: bytes) -> None:
    """Whatever happens, the file has either its old content or all of the new. Only its owner may read it."""
    target = Path(path).resolve()
    draft = target.with_name(f".{secrets.token_hex(8)}.tmp")
    try:
        if target.exists() and not target.is_file():
            raise OSError(errno.EINVAL, "it is not a regular file")
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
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
