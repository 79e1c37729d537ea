"""Opens a file or standard input as UTF-8, and hands it to the reader of its format."""

import codecs
import json
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from io import BufferedReader
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

from xopen import xopen

from mistakebound.config import Roles
from perceptrond.errors import UsageError
from perceptrond.files.json_records import json_lines, json_values
from perceptrond.files.libsvm import libsvm_rows
from perceptrond.files.lines import Batch
from perceptrond.files.table import Table
from perceptrond.settings import FileFormat

CHUNK_BYTES = 1 << 18

_OTHER_FILES = {
    rb"PK\x03\x04": "a zip archive or a workbook. Unpack it, or save the sheet as CSV",
    rb"\xd0\xcf\x11\xe0": "an Excel workbook. Save the sheet as CSV",
    rb"PAR1\x15": "a Parquet file. Export it as CSV or JSON Lines",
    rb"Obj\x01": "an Avro file. Export it as JSON Lines",
    rb"\x1f\x8b": "compressed twice. Unpack it once",
    rb"(?s).{257}ustar[\0 ]": "a tar archive. Unpack it",
}
_REMARKS = (b"#", b"//", b"```")
_LIBSVM_LINE = re.compile(rb"[-+.\w]+(\s+(\d+|qid):\S+)*\s*(#.*)?")
_LIBSVM_PAIR = re.compile(rb"\s\d+:\S")
_SUFFIXES = {
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), "jsonl"),
    **dict.fromkeys((".libsvm", ".svm", ".svmlight"), "libsvm"),
    **dict.fromkeys((".csv", ".tsv"), "csv"),
}
_ENOUGH_LINES, _ENOUGH_BYTES = 20, 1 << 18


class Source:
    def __init__(
        self, file: BinaryIO, name: str, format: FileFormat, settings: Roles, labelled: bool = True
    ) -> None:
        self.name = name
        self.size = os.fstat(file.fileno()).st_size if isinstance(file, BufferedReader) else 0
        self._file = file
        rest = _unpacked(file, name)
        head = next(rest, b"")
        for signature, what in _OTHER_FILES.items():
            if re.match(signature, head):
                raise UsageError(f"{name} is {what}.")
        encoding = format.encoding or json.detect_encoding(head)  # By a mark, or by where the zeros are.
        if encoding != "utf-8":
            format = replace(format, encoding=encoding)
        rest = _as_utf8(chain([head], rest), encoding, name)
        kind, seen = (format.format, []) if format.format else _detect_format(rest, name)
        chunks = filter(None, chain(seen, rest))
        self._batches: Iterable[Batch]
        if kind == "jsonl":
            self._batches = json_lines(chunks, name)
        elif kind == "json":
            self._batches = json_values(chunks, name)
        elif kind == "libsvm":
            self._batches = libsvm_rows(chunks, name, settings.label)
        else:
            self._batches = Table(chunks, name, format, settings, labelled)

    @property
    def position(self) -> int:
        """How many of the file's `size` bytes have been read. Both are 0 for a pipe."""
        return self._file.tell() if self._file.seekable() else 0

    def batches(self) -> Iterator[Batch]:
        """The records in order, with the line on which each begins."""
        return (batch for batch in self._batches if batch[0])


@contextmanager
def open_records(
    path: Path | str, format: FileFormat | None, settings: Roles, *, labelled: bool = True
) -> Iterator[Source]:
    """A path of `-` is standard input. If `labelled`, a table with no label column is refused."""
    with ExitStack() as stack:
        if str(path) == "-":
            file, name = sys.stdin.buffer, "standard input"
        else:
            try:
                # By its descriptor, since xopen would believe a name's suffix over the content.
                file, name = stack.enter_context(open(os.open(path, os.O_RDONLY), "rb")), str(path)
            except OSError as error:
                raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
        yield Source(file, name, format or FileFormat(), settings, labelled)


def _unpacked(file: BinaryIO, name: str) -> Iterator[bytes]:
    try:
        stream: Any = xopen(file, "rb", threads=0)
        yield from iter(lambda: stream.read1(CHUNK_BYTES), b"")  # Never waits to fill a chunk.
    except Exception as error:  # Each decompressor has errors of its own.
        raise UsageError(f"{name} is damaged or cut short ({error}). Copy it again.") from None


def _as_utf8(chunks: Iterator[bytes], encoding: str, name: str) -> Iterator[bytes]:
    if encoding.startswith("utf-8"):  # Left as it is, so that a bad byte costs only its own record.
        yield next(chunks).removeprefix(codecs.BOM_UTF8)
        yield from chunks
    try:
        for number, text in enumerate(codecs.iterdecode(chunks, encoding)):
            yield (text if number else text.removeprefix("\ufeff")).encode()
    except UnicodeError as error:
        reason = getattr(error, "reason", error)
        raise UsageError(
            f"{name} is not valid {encoding} ({reason}). Name its encoding with --encoding."
        ) from None


def _detect_format(chunks: Iterator[bytes], name: str) -> tuple[str, list[bytes]]:
    """The format, and the chunks that were read to tell. Names are often wrong, so only break ties."""
    head: list[bytes] = []
    lines: list[bytes] = []
    for chunk in chunks:
        head.append(chunk)
        text = b"".join(head)
        lines = [
            line for line in map(bytes.strip, text.splitlines()) if line and not line.startswith(_REMARKS)
        ]
        # One whole object is enough, so that a slow pipe of JSON Lines flows from its first line.
        if len(lines) > _ENOUGH_LINES or len(text) >= _ENOUGH_BYTES or (lines and _is_object(lines[0])):
            break
    suffix = Path(re.sub(r"\.(gz|bz2|xz|zst)$", "", name.lower())).suffix
    return _format_of(lines[:_ENOUGH_LINES], _SUFFIXES.get(suffix)), head


def _is_object(line: bytes) -> bool:
    return line.startswith(b"{") and line.endswith(b"}")


def _format_of(lines: list[bytes], named: str | None) -> str:
    first, second = [*lines, b"", b""][:2]
    if _is_object(first):
        return "jsonl"
    if re.match(rb"\[\s*[\[{\]]", first + second) and not (first.endswith(b"]") and _is_object(second)):
        return "json"
    if re.match(rb'\{\s*"', first + second):
        return "jsonl" if _is_object(second) or not second else "json"
    if 2 * sum(map(_is_object, lines)) >= len(lines) > 0:
        return "jsonl"
    if named is None and _LIBSVM_LINE.fullmatch(first):
        paired = any(_LIBSVM_LINE.fullmatch(line) and _LIBSVM_PAIR.search(line) for line in lines)
        return "libsvm" if paired else "csv"
    return named or "csv"
