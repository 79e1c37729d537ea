"""The frame around a snapshot, the same in every format version: mark, version, length and checksum."""

import hashlib
import struct

from mistakebound.schema import VERSION

MARK = b"perceptrond\0"
_HEADER = struct.Struct(f"<{len(MARK)}sIQ")
_CHECKSUM_BYTES = 32


def seal(body: bytes, version: int = VERSION) -> bytes:
    framed = _HEADER.pack(MARK, version, len(body)) + body
    return framed + hashlib.sha256(framed).digest()


def unseal(snapshot: bytes) -> tuple[int, bytes]:
    """The format version and the body. Raises ValueError for what is not a whole snapshot."""
    if not snapshot.startswith(MARK) and not MARK.startswith(snapshot):
        raise ValueError("this is not a perceptrond snapshot, or its start is corrupt")
    if len(snapshot) < _HEADER.size:
        raise ValueError(f"the snapshot is cut short, at {len(snapshot)} bytes")
    _, version, length = _HEADER.unpack_from(snapshot)
    whole = _HEADER.size + length + _CHECKSUM_BYTES
    if len(snapshot) < whole:
        raise ValueError(f"the snapshot is cut short or corrupt: it has {len(snapshot):,} of {whole:,} bytes")
    if hashlib.sha256(snapshot[:-_CHECKSUM_BYTES]).digest() != snapshot[-_CHECKSUM_BYTES:]:
        raise ValueError("the snapshot is corrupt: its checksum does not match")
    if version > VERSION:
        raise ValueError(
            f"the snapshot is of a newer format, version {version}, and this release reads up to "
            f"{VERSION}; upgrade perceptrond"
        )
    return version, snapshot[_HEADER.size : -_CHECKSUM_BYTES]
