"""Opens a file, a folder or standard input, and hands it to the reader of its format."""

import codecs
import json
import logging
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from importlib.util import find_spec
from itertools import chain
from pathlib import Path
from typing import Any, BinaryIO

from xopen import xopen

from mistakebound.settings import Settings
from perceptrond.charsets import CODE_PAGES, encoding_of, refuse_if_ambiguous
from perceptrond.errors import UsageError
from perceptrond.files.arff import Arff
from perceptrond.files.formats import PARQUET_MARK, format_of, read_head
from perceptrond.files.json_records import json_lines, json_values
from perceptrond.files.libsvm import libsvm_rows
from perceptrond.files.table import Table
from perceptrond.messages.batch import Batch
from perceptrond.settings import FileFormat

CHUNK_BYTES = 1 << 18

log = logging.getLogger(__name__)


class Source:
    """`settings` are those given, and those that the file declares. `size` is 0 where it is not known."""

    def __init__(
        self, place: BinaryIO | Path, name: str, format: FileFormat, settings: Settings, labelled: bool = True
    ) -> None:
        self.name, self.settings, self.size, self.unit = name, settings, 0, "line"
        self.is_typed = False  # Otherwise every cell of a row is a string.
        self._position = lambda: 0
        self._reader: Iterable[Batch]
        head = b""
        if not isinstance(place, Path) and place.seekable():
            start = place.tell()
            head, self.size, self._position = place.read(8), place.seek(0, os.SEEK_END), place.tell
            place.seek(start)
        if isinstance(place, Path) or PARQUET_MARK.match(head) or (head and format.format == "parquet"):
            self._open_parquet(place, labelled)
        else:
            self._open_text(place, format, labelled)

    def _open_parquet(self, place: BinaryIO | Path, labelled: bool) -> None:
        if not find_spec("pyarrow"):
            raise UsageError(
                f"Reading {self.name} as Parquet needs pyarrow: pip install 'perceptrond[parquet]'"
            )
        from perceptrond.files.parquet import Parquet

        self._reader = reader = Parquet(place, self.name, self.settings, labelled)
        self.size, self.unit, self._position = reader.size, "row", lambda: reader.position
        self.is_typed = True

    def _open_text(self, file: BinaryIO, format: FileFormat, labelled: bool) -> None:
        name, rest = self.name, _unpacked(file, self.name)
        head = read_head(rest, name)
        encoding = format.encoding or encoding_of(head, *CODE_PAGES)
        kind = format.format or (
            "csv" if format.no_header else format_of(head.decode(encoding, "ignore"), name)
        )
        if kind in ("jsonl", "json"):  # Always Unicode. As on a topic, a bad byte costs only its own record.
            encoding = format.encoding or json.detect_encoding(head)
        elif encoding in CODE_PAGES and not format.encoding:
            refuse_if_ambiguous(head, encoding, name)
            log.warning("%s is not UTF-8, and is read as %s. If it is not, pass --encoding", name, encoding)
        chunks = _as_utf8(chain([head], rest), encoding, name)
        if kind == "jsonl":
            self._reader = json_lines(chunks, name)
        elif kind == "json":
            self._reader = json_values(chunks, name)
        elif kind == "libsvm":
            self._reader = libsvm_rows(chunks, name, self.settings.label)
        elif kind == "arff":
            self._reader = reader = Arff(chunks, name, self.settings, labelled)
            self.settings = reader.settings
        elif kind == "vw":
            raise UsageError(f"{name} is in Vowpal Wabbit's format. Convert it to JSON Lines, CSV or LIBSVM.")
        elif kind == "parquet":
            raise UsageError(f"{name} is not Parquet. Leave out --format.")
        else:
            self._reader = Table(chunks, name, format, self.settings, labelled)

    @property
    def position(self) -> int:
        """How much of `size` has been read."""
        return self._position()

    def batches(self) -> Iterator[Batch]:
        """The records in order. A position is the line on which one begins, or its row, as `unit` says."""
        return filter(len, self._reader)


@contextmanager
def open_records(
    path: Path | str, format: FileFormat | None, settings: Settings, *, labelled: bool = True
) -> Iterator[Source]:
    """A path of `-` is standard input. If `labelled`, a table with no label column is refused."""
    with ExitStack() as stack:
        place: BinaryIO | Path
        if str(path) == "-":
            place, name = sys.stdin.buffer, "standard input"
        elif os.path.isdir(path):
            place, name = Path(path), str(path)
        else:
            try:
                # By its descriptor, since xopen would believe a name's suffix over the content.
                place, name = stack.enter_context(open(os.open(path, os.O_RDONLY), "rb")), str(path)
            except OSError as error:
                raise UsageError(f"Cannot read {path}: {error.strerror}.") from None
        yield Source(place, name, format or FileFormat(), settings, labelled)


def _unpacked(file: BinaryIO, name: str) -> Iterator[bytes]:
    try:
        stream: Any = xopen(file, "rb", threads=0)
        yield from iter(lambda: stream.read1(CHUNK_BYTES), b"")  # Never waits to fill a chunk.
    except MemoryError:
        raise
    except Exception as error:  # Each decompressor has errors of its own.
        raise UsageError(f"{name} is damaged or cut short ({error}). Copy it again.") from None


def _as_utf8(chunks: Iterator[bytes], encoding: str, name: str) -> Iterator[bytes]:
    """A bad byte stays as it is, so that it costs only its own record."""
    try:
        for text in codecs.iterdecode(chunks, encoding, "surrogateescape"):
            yield text.encode(errors="surrogateescape")
    except UnicodeError:
        raise UsageError(f"{name} is not valid {encoding}. Name its encoding with --encoding.") from None
