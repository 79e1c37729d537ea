"""Cuts chunks into lines, holding no more than one record's worth of any line."""

import codecs
import logging
import re
from collections.abc import Iterable, Iterator

from mistakebound.rejection import MAX_RECORD_BYTES, Reason, Rejection
from perceptrond.errors import UsageError

# An oversized record is skipped for the sake of those after it, but its end is not sought for ever.
MAX_SKIPPED_BYTES = 128 << 20

Lines = list[str | Rejection]

_BAD_BYTE = re.compile("[\udc80-\udcff]")
# Western text has an accent here and there. Cyrillic, Greek and East Asian encodings give runs of them.
_NOT_WESTERN = re.compile(rb"[\x80-\xff]{4}|[\x81\x8d\x8f\x90\x9d]")

log = logging.getLogger(__name__)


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


def text_blocks(chunks: Iterable[bytes], name: str, known_utf8: bool) -> Iterator[Lines]:
    """Runs of lines as text. The first line beyond ASCII shows whether a spreadsheet saved Windows-1252.

    charset_normalizer is not asked, because it takes some sound UTF-8, such as "£5,1", for Windows-1252.
    """
    encoding = "utf-8" if known_utf8 else None
    for first, lines in line_blocks(chunks, name):
        if isinstance(lines, Rejection):
            yield [lines]
            continue
        block = b"\n".join(lines)
        if encoding is None and not block.isascii():
            number, line = next((n, line) for n, line in enumerate(lines, first) if not line.isascii())
            western = line.decode(errors="ignore").encode() != line and not _NOT_WESTERN.search(line)
            encoding = "cp1252" if western else "utf-8"
            if western:
                log.warning(
                    "%s, line %d is read as Windows-1252. If it is not, pass --encoding", name, number
                )
        try:
            decoded: Lines = list(block.decode(encoding or "ascii").split("\n"))
        except UnicodeDecodeError:
            text = block.decode(encoding or "ascii", "surrogateescape")
            refusal = Rejection(
                Reason.NOT_UTF8, f"the line is not {encoding}. If the file is not, pass --encoding"
            )
            decoded = [refusal if _BAD_BYTE.search(line) else line for line in text.split("\n")]
        yield decoded
