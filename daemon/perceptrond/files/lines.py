"""Cuts chunks into lines, holding no more than one record's worth of any line."""

import codecs
from collections.abc import Iterable, Iterator

from mistakebound.rejection import MAX_RECORD_BYTES, Reason, Rejection
from perceptrond.errors import UsageError

# An oversized record is skipped for the sake of those after it, but its end is not sought for ever.
MAX_SKIPPED_BYTES = 128 << 20

Lines = list[str | Rejection]
RawLines = list[bytes | Rejection]

_NOT_TEXT = "the line is not in the encoding that the file begins in"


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


def line_blocks(chunks: Iterable[bytes], name: str) -> Iterator[tuple[int, RawLines]]:
    """Runs of lines without their ends, each with its first line's number."""
    number = 1
    unfinished = Unfinished(name)
    after_return = False
    for whole_chunk in chunks:
        chunk = whole_chunk.removeprefix(b"\n") if after_return else whole_chunk  # A CRLF cut in two.
        after_return = chunk.endswith(b"\r")
        lines = chunk.splitlines()
        tail = lines.pop() if lines and not chunk.endswith((b"\n", b"\r")) else b""
        if lines:
            if not chunk.isascii() and codecs.BOM_UTF8 in chunk:  # Files joined by `cat`.
                lines = [line.removeprefix(codecs.BOM_UTF8) for line in lines]
            yield number, [unfinished.finish(lines[0]), *lines[1:]]
            number += len(lines)
        unfinished.add(tail if unfinished.size else tail.removeprefix(codecs.BOM_UTF8), number)
    if unfinished.size:
        yield number, [unfinished.finish(b"")]


def text_blocks(chunks: Iterable[bytes], name: str) -> Iterator[Lines]:
    return (as_text(lines) for _, lines in line_blocks(chunks, name))


def as_text(lines: RawLines) -> Lines:
    return list(map(_text, lines))


def _text(line: bytes | Rejection) -> str | Rejection:
    try:
        return line.decode() if isinstance(line, bytes) else line
    except UnicodeDecodeError:
        return Rejection(Reason.NOT_UTF8, _NOT_TEXT)
