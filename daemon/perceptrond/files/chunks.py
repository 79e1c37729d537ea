"""A file's bytes in pieces of bounded size: unzipped, and turned into UTF-8 where the encoding is certain."""

import codecs
import gzip
import re
import zlib
from collections.abc import Callable, Iterator
from itertools import chain
from typing import BinaryIO, cast

from perceptrond.errors import UsageError

CHUNK_BYTES = 1 << 18

_MARKS = (  # UTF-32's mark begins with UTF-16's.
    ((codecs.BOM_UTF32_LE, codecs.BOM_UTF32_BE), "utf-32"),
    ((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE), "utf-16"),
    ((codecs.BOM_UTF8,), "utf-8"),
)
_UNMARKED_UTF16 = {"utf-16-le": rb"(?:[^\0]\0){4}", "utf-16-be": rb"(?:\0[^\0]){4}"}
_OTHER_FILES = {
    rb"PK\x03\x04": "a zip archive or a workbook. Unpack it, or save the sheet as CSV",
    rb"\xd0\xcf\x11\xe0": "an Excel workbook. Save the sheet as CSV",
    rb"PAR1\x15": "a Parquet file. Export it as CSV or JSON Lines",
    rb"Obj\x01": "an Avro file. Export it as JSON Lines",
    rb"BZh\d1AY": "compressed with bzip2. Pipe it in: bzcat FILE | perceptrond COMMAND -",
    rb"\xfd7zXZ": "compressed with xz. Pipe it in: xzcat FILE | perceptrond COMMAND -",
    rb"\x28\xb5\x2f\xfd": "compressed with zstd. Pipe it in: zstdcat FILE | perceptrond COMMAND -",
    rb"\x1f\x8b": "gzipped twice. Unzip it once",
    rb"(?s).{257}ustar[\0 ]": "a tar archive. Unpack it",
}
_SIGNATURE_BYTES = 8


class Chunks:
    """`encoding` is None where neither the caller nor the file says what it is."""

    def __init__(self, file: BinaryIO, name: str, encoding: str | None) -> None:
        self.bytes_read = 0
        self._name = name
        self._read: Callable[[int], bytes] = getattr(file, "read1", file.read)  # Never wait to fill a chunk.
        self._unread = b""
        self._unread = _at_least(_SIGNATURE_BYTES, self.read)
        self._next = self.read
        if self._unread.startswith(b"\x1f\x8b"):
            self._next = gzip.GzipFile(fileobj=cast(BinaryIO, self), mode="rb").read1
        self._head = _at_least(_SIGNATURE_BYTES, self._unzipped)
        for signature, what in _OTHER_FILES.items():
            if re.match(signature, self._head):
                raise UsageError(f"{name} is {what}.")
        self.encoding = encoding or _evident_encoding(self._head)

    def read(self, size: int) -> bytes:
        """The file's own bytes. Public for gzip's sake."""
        if self._unread:
            data, self._unread = self._unread[:size], self._unread[size:]
            return data
        data = self._read(size)
        self.bytes_read += len(data)
        return data

    def _unzipped(self, size: int) -> bytes:
        try:
            return self._next(size)
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise UsageError(f"{self._name} is a damaged gzip file ({error}). Copy it again.") from None

    def __iter__(self) -> Iterator[bytes]:
        rest = iter(lambda: self._unzipped(CHUNK_BYTES), b"")
        if self.encoding in (None, "utf-8", "utf-8-sig"):
            return filter(None, chain([self._head.removeprefix(codecs.BOM_UTF8)], rest))
        return self._transcoded(chain([self._head], rest), str(self.encoding))

    def _transcoded(self, chunks: Iterator[bytes], encoding: str) -> Iterator[bytes]:
        try:
            for number, text in enumerate(codecs.iterdecode(chunks, encoding)):
                data = (text if number else text.removeprefix("\ufeff")).encode()
                yield from (data[start : start + CHUNK_BYTES] for start in range(0, len(data), CHUNK_BYTES))
        except UnicodeError as error:
            reason = getattr(error, "reason", error)
            raise UsageError(
                f"{self._name} is not valid {encoding} ({reason}). Name its encoding with --encoding."
            ) from None


def _at_least(size: int, read: Callable[[int], bytes]) -> bytes:
    data = b""
    while len(data) < size and (more := read(CHUNK_BYTES)):
        data += more
    return data


def _evident_encoding(head: bytes) -> str | None:
    marked = (encoding for marks, encoding in _MARKS if head.startswith(marks))
    unmarked = (encoding for encoding, pattern in _UNMARKED_UTF16.items() if re.match(pattern, head))
    return next(chain(marked, unmarked), None)
