"""Cuts chunks into lines, holding no more than one record's worth of any line."""

import codecs
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from mistakebound.rejection import MAX_RECORD_BYTES, Reason, Rejection
from perceptrond.errors import UsageError

# An oversized record is skipped for the sake of those after it, but its end is not sought for ever.
MAX_SKIPPED_BYTES = 128 << 20

Record = bytes | dict[str, Any] | Rejection
Batch = tuple[list[Record], Sequence[int]]


def too_large() -> Rejection:
    return Rejection(Reason.TOO_LARGE, f"the record is over the limit of {MAX_RECORD_BYTES >> 20} MiB")


class Unfinished:
    """The start of a record whose end is in a later chunk."""

    def __init__(self, name: str) -> None:
        self.size = 0
        self._name = name
        self._parts: list[bytes] = []

    def add(self, part: bytes, line: int) -> None:
        self.size += len(part)
        if self.size <= MAX_RECORD_BYTES:
            self._parts.append(part)
        elif self.size > MAX_SKIPPED_BYTES:
            raise UsageError(
                f"{self._name}, line {line}: {too_large()}, and has not ended after "
                f"{MAX_SKIPPED_BYTES >> 20} MiB. Check that this is the right file, and its --format."
            )

    def finish(self, part: bytes) -> bytes | Rejection:
        whole = too_large() if self.size + len(part) > MAX_RECORD_BYTES else b"".join([*self._parts, part])
        self.size, self._parts = 0, []
        return whole


def line_blocks(chunks: Iterable[bytes], name: str) -> Iterator[tuple[int, list[bytes] | Rejection]]:
    """Runs of lines without their ends, or one line's refusal, each with its first line's number."""
    number = 1
    unfinished = Unfinished(name)
    after_return = False
    for whole_chunk in chunks:
        chunk = whole_chunk.removeprefix(b"\n") if after_return else whole_chunk  # A CRLF cut in two.
        after_return = chunk.endswith(b"\r")
        lines = chunk.splitlines()
        tail = lines.pop() if lines and not chunk.endswith((b"\n", b"\r")) else b""
        if lines:
            first = unfinished.finish(lines[0])
            if isinstance(first, Rejection):
                yield number, first
                number += 1
                del lines[0]
            else:
                lines[0] = first
        if lines:
            if codecs.BOM_UTF8 in chunk or lines[0].startswith(codecs.BOM_UTF8):  # Files joined by `cat`.
                lines = [line.removeprefix(codecs.BOM_UTF8) for line in lines]
            yield number, lines
            number += len(lines)
        unfinished.add(tail, number)
    if unfinished.size:
        last = unfinished.finish(b"")
        yield number, last if isinstance(last, Rejection) else [last]
