"""Decodes a table's lines. Without a mark or a flag, the first line beyond ASCII shows the encoding."""

import logging
import re
from contextlib import suppress

from mistakebound.rejection import Reason, Rejection

# Western text has an accent here and there. Cyrillic, Greek and East Asian encodings give runs of them.
_NOT_WESTERN = re.compile(rb"[\x80-\xff]{4}|[\x81\x8d\x8f\x90\x9d]")

log = logging.getLogger(__name__)


class Decoder:
    def __init__(self, name: str, known_utf8: bool) -> None:
        self._name = name
        self._encoding = "utf-8" if known_utf8 else None
        self._likely: str | None = None

    def decode(self, first: int, lines: list[bytes]) -> list[str | Rejection]:
        block = b"\n".join(lines)
        if self._encoding == "utf-8" or block.isascii():
            with suppress(UnicodeDecodeError):
                return list(block.decode().split("\n"))
        return [self._line(number, line, block) for number, line in enumerate(lines, first)]

    def _line(self, number: int, line: bytes, block: bytes) -> str | Rejection:
        with suppress(UnicodeDecodeError):
            text = line.decode()
            if self._encoding is None and not line.isascii():
                self._encoding = "utf-8"
            return text
        if self._encoding == "utf-8":
            return Rejection(Reason.NOT_UTF8, "the line is not UTF-8. If the file is not, pass --encoding")
        if _NOT_WESTERN.search(line):
            self._likely = self._likely or _likely_encoding(block)
            return Rejection(
                Reason.NOT_UTF8, f"the line is neither UTF-8 nor Windows-1252. Pass --encoding {self._likely}"
            )
        if self._encoding is None:
            self._encoding = "cp1252"
            log.warning(
                "%s, line %d is not UTF-8, so it is read as Windows-1252. If that is wrong, pass --encoding",
                self._name,
                number,
            )
        return line.decode("cp1252")


def _likely_encoding(block: bytes) -> str:
    from charset_normalizer import from_bytes  # Slow to import, and seldom needed.

    best = from_bytes(block).best()
    return f"NAME (it may be {best.encoding})" if best else "NAME"
