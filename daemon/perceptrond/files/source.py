"""Opens a file or standard input, and hands it to the reader of its format."""

import os
import stat
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import BinaryIO

from perceptrond.errors import UsageError
from perceptrond.files.chunks import Chunks
from perceptrond.files.formats import detect_format
from perceptrond.files.json_records import json_lines, json_values
from perceptrond.files.libsvm import libsvm_rows
from perceptrond.files.lines import Batch
from perceptrond.files.table import Table
from perceptrond.settings import FileFormat, ModelSettings


class Source:
    def __init__(
        self, file: BinaryIO, name: str, format: FileFormat, settings: ModelSettings, labelled: bool = True
    ) -> None:
        self.name = name
        self.size = _size(file)
        self._chunks = Chunks(file, name, format.encoding)
        rest = iter(self._chunks)
        kind, head = (format.format, []) if format.format else detect_format(rest, name)
        chunks = chain(head, rest)
        self._batches: Iterable[Batch]
        if kind == "jsonl":
            self._batches = json_lines(chunks, name)
        elif kind == "json":
            self._batches = json_values(chunks, name)
        elif kind == "libsvm":
            self._batches = libsvm_rows(chunks, name, settings.label)
        else:
            self._batches = Table(
                chunks, name, replace(format, encoding=self._chunks.encoding), settings, labelled
            )

    @property
    def position(self) -> int:
        """How many of the file's `size` bytes have been read."""
        return self._chunks.bytes_read

    def batches(self) -> Iterator[Batch]:
        """The records in order, with the line on which each begins."""
        return (batch for batch in self._batches if batch[0])


@contextmanager
def open_records(
    path: Path | str, format: FileFormat | None, settings: ModelSettings, *, labelled: bool = True
) -> Iterator[Source]:
    """A path of `-` is standard input. If `labelled`, a table with no label column is refused."""
    with ExitStack() as stack:
        if str(path) == "-":
            file, name = sys.stdin.buffer, "standard input"
        else:
            try:
                file, name = stack.enter_context(open(path, "rb")), str(path)
            except OSError as error:
                raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
        yield Source(file, name, format or FileFormat(), settings, labelled)


def _size(file: BinaryIO) -> int | None:
    try:
        status = os.fstat(file.fileno())
    except OSError:
        return None
    return status.st_size if stat.S_ISREG(status.st_mode) else None
