"""A record batch's bytes, a chunk at a time. A batch of 70 KB can hold 600 MB."""

import gzip
import io
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import lz4.frame  # type: ignore[import-untyped]
import snappy  # type: ignore[import-untyped]
import zstandard

CHUNK_BYTES = 64 << 10
# Snappy inflates a block at once. Java's blocks have 32 KB, and librdkafka's are a whole batch.
LARGEST_SNAPPY_BLOCK = 128 << 20
_JAVA_SNAPPY, _JAVA_SNAPPY_HEADER_BYTES = b"\x82SNAPPY\0", 16


class BlockTooLarge(Exception):
    pass


def inflated(codec: int, data: memoryview) -> Iterable[bytes]:
    if not codec and len(data) <= CHUNK_BYTES:
        return (bytes(data),)
    return _CODECS[codec](data)


def _sliced(data: memoryview) -> Iterator[bytes]:
    return (bytes(data[at : at + CHUNK_BYTES]) for at in range(0, len(data), CHUNK_BYTES))


def _streamed(opener: Callable[[io.BytesIO], Any], data: memoryview) -> Iterator[bytes]:
    with opener(io.BytesIO(data)) as stream:
        yield from iter(partial(stream.read, CHUNK_BYTES), b"")


def _open_zstd(source: io.BytesIO) -> Any:
    return zstandard.ZstdDecompressor().stream_reader(source, read_across_frames=True)


def _snappy(data: memoryview) -> Iterator[bytes]:
    for block in _java_blocks(data) if data[: len(_JAVA_SNAPPY)] == _JAVA_SNAPPY else [data]:
        size = 0
        for place, byte in enumerate(block[:5]):  # A block begins with its inflated size.
            size |= (byte & 0x7F) << 7 * place
            if byte < 0x80:
                break
        if size > LARGEST_SNAPPY_BLOCK:
            raise BlockTooLarge(
                f"a snappy block of {size:,} bytes, and the limit is {LARGEST_SNAPPY_BLOCK:,}"
            )
        yield from _sliced(memoryview(snappy.decompress(block)))


def _java_blocks(data: memoryview) -> Iterator[memoryview]:
    end = _JAVA_SNAPPY_HEADER_BYTES
    while end < len(data):
        start, end = end + 4, end + 4 + int.from_bytes(data[end : end + 4])
        yield data[start:end]


_CODECS: dict[int, Callable[[memoryview], Iterator[bytes]]] = {
    0: _sliced,
    1: partial(_streamed, gzip.open),
    2: _snappy,
    3: partial(_streamed, lz4.frame.open),
    4: partial(_streamed, _open_zstd),
}
