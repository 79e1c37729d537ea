"""Parquet: a file, or a folder of them, as blocks of columns. A row's position is its number, from 1."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from itertools import repeat
from pathlib import Path
from typing import Any, BinaryIO
from urllib.parse import unquote

import numpy as np
import pyarrow as pa
from pyarrow.parquet import ParquetFile

from mistakebound.encoding.columns import Columns
from mistakebound.encoding.encoder import Record, Table
from mistakebound.rejection import MAX_RECORD_BYTES, quoted
from mistakebound.settings import Settings
from perceptrond.errors import UsageError
from perceptrond.files.columns import AsWritten, column_names, no_label
from perceptrond.files.lines import too_large
from perceptrond.files.parquet_cells import cells
from perceptrond.messages.batch import Batch

# A page is unpacked whole, and writers end one only between runs of this many values.
PAGE_ROWS = 1024
MAX_PAGES_BYTES = 128 << 20

_READ_ROWS = 64  # A dictionary may make each of them a megabyte, which nothing shows beforehand.
_BLOCK_ROWS, _BLOCK_VALUES = 4096, 1 << 17
_PANDAS_INDEX = re.compile(r"__index_level_\d+__")
_SUFFIXES = (".parquet", ".parq", ".pq")
_TABLES = {"_delta_log": "a Delta", ".hoodie": "a Hudi", "metadata/*.metadata.json*": "an Iceberg"}
_NO_PARTITION = "__HIVE_DEFAULT_PARTITION__"


class Parquet:
    def __init__(self, place: BinaryIO | Path, name: str, settings: Settings, labelled: bool) -> None:
        pa.set_memory_pool(pa.system_memory_pool())  # Arrow's own keeps what is freed.
        self._name, self._roles, self._as_written = name, settings, AsWritten(settings)
        self._parts = _parts_of(place) if isinstance(place, Path) else [(place, {})]
        self.size = self.position = 0
        names: dict[str, None] = {}
        for part, partition in self._parts:  # So that a wrong file is refused before anything is learned.
            with self._opened(part) as file:
                self.size += file.metadata.num_rows
                names |= dict.fromkeys(self._names(file, partition).values())
        if labelled and not any(f"{settings.label}.".startswith(f"{column}.") for column in names):
            raise no_label(name, settings.label, names)

    @contextmanager
    def _opened(self, part: BinaryIO | Path) -> Iterator[Any]:
        name = part if isinstance(part, Path) else self._name
        try:
            with open(part, "rb") if isinstance(part, Path) else nullcontext(part) as file:
                yield ParquetFile(
                    file,
                    buffer_size=1 << 14,
                    pre_buffer=False,
                    page_checksum_verification=True,
                    coerce_int96_timestamp_unit="us",
                )
        except MemoryError:
            raise
        except (pa.ArrowException, OSError, ValueError) as error:
            raise UsageError(f"{name} cannot be read as Parquet: {str(error).strip().rstrip('.')}.") from None

    def _names(self, file: Any, partition: dict[str, str | None]) -> dict[str, str]:
        """Each column's name as a field."""
        own = [column for column in file.schema_arrow.names if not _PANDAS_INDEX.fullmatch(column)]
        if len(set(own)) < len(own):
            raise ValueError(f"two columns are named {quoted(max(own, key=own.count))}")
        stored = own + [key for key in partition if key not in own]
        return dict(zip(stored, column_names(stored, self._name, self._roles), strict=True))

    def __iter__(self) -> Iterator[Batch]:
        for part, partition in self._parts:
            with self._opened(part) as file:
                names, own = self._names(file, partition), set(file.schema_arrow.names)
                constants = {names[key]: value for key, value in partition.items() if key not in own}
                unread = (
                    set(self._roles.ignore) - {self._roles.label, self._roles.id} - self._roles.time_fields()
                )
                wanted = [column for column in names if column in own and names[column] not in unread]
                constants |= dict.fromkeys(unread & set(names.values()))  # Unread, but known to be there.
                for rows in _blocks(file, wanted):
                    first, self.position = self.position + 1, self.position + len(rows)
                    payloads: Any = [too_large()] if _is_large(rows) else self._table(rows, names, constants)
                    yield Batch(payloads, range(first, self.position + 1))

    def _table(self, rows: Any, names: dict[str, str], constants: dict[str, str | None]) -> Table:
        columns: Columns = {name: [value] * len(rows) for name, value in constants.items()}
        numbers = {}
        for stored, array in zip(rows.schema.names, rows.columns, strict=True):
            name = names[stored]
            if _holds_numbers(array.type) and name != self._roles.label and name not in self._as_written:
                columns[name], numbers[name] = _floats(array), array
            else:
                columns[name] = cells(array)

        def records() -> Iterator[Record]:
            exact = [numbers[name].to_pylist() if name in numbers else each for name, each in columns.items()]
            for row in zip(*exact, strict=True) if exact else repeat((), len(rows)):
                yield dict(zip(columns, row, strict=True))

        return Table(len(rows), columns, records)


def _holds_numbers(kind: Any) -> bool:
    return pa.types.is_integer(kind) or pa.types.is_floating(kind)


def _floats(array: Any) -> Any:
    """Not by `to_numpy`, which imports pandas."""
    return np.array(array.to_pylist() if array.null_count else np.from_dlpack(array), float)


def _blocks(file: Any, columns: list[str]) -> Iterator[Any]:
    """Runs of rows of at most a record's size, or single rows of any."""
    for group in range(file.num_row_groups):
        metadata = file.metadata.row_group(group)
        chunks, total = _chunks_of(metadata, set(columns)), max(metadata.num_rows, 1)
        most = _rows_a_block(chunks, total)
        at_once = min(most, _rows_a_read(chunks, total))
        gathered: list[Any] = []
        count = size = 0
        for rows in file.iter_batches(at_once, [group], columns, use_threads=False):
            rows = _without_dictionaries(rows)
            if gathered and (
                count + len(rows) > most or size + rows.get_total_buffer_size() > MAX_RECORD_BYTES
            ):
                yield from _cut(gathered)
                gathered, count, size = [], 0, 0
            gathered.append(rows)
            count, size = count + len(rows), size + rows.get_total_buffer_size()
        yield from _cut(gathered)


def _cut(gathered: list[Any]) -> Iterator[Any]:
    if not gathered:
        return
    rows = pa.concat_batches(gathered) if len(gathered) > 1 else gathered[0]
    if len(rows) > 1 and _is_large(rows):
        yield from _cut([rows[: len(rows) // 2]])
        yield from _cut([rows[len(rows) // 2 :]])
    else:
        yield rows


def _is_large(rows: Any) -> bool:
    return rows.get_total_buffer_size() > MAX_RECORD_BYTES and rows.nbytes > MAX_RECORD_BYTES


def _without_dictionaries(rows: Any) -> Any:
    """Each run would carry the whole dictionary, and count it in its size."""
    for index, kind in enumerate(rows.schema.types):
        if isinstance(kind, pa.DictionaryType):
            rows = rows.set_column(index, rows.schema.names[index], rows.column(index).dictionary_decode())
    return rows


def _chunks_of(group: Any, columns: set[str]) -> list[Any]:
    every = map(group.column, range(group.num_columns))
    return [c for c in every if c.path_in_schema in columns or c.path_in_schema.split(".")[0] in columns]


def _rows_a_read(chunks: list[Any], rows: int) -> int:
    """More where a row is known to be small: it has no list, and no text is longer than its whole column."""
    if any(chunk.num_values != rows for chunk in chunks):
        return _READ_ROWS
    texts = sum(chunk.total_uncompressed_size for chunk in chunks if "BYTE_ARRAY" in chunk.physical_type)
    return max(_READ_ROWS, _READ_ROWS * MAX_RECORD_BYTES // (texts + 1))


def _rows_a_block(chunks: list[Any], rows: int) -> int:
    size = sum(chunk.total_uncompressed_size for chunk in chunks) * min(PAGE_ROWS / rows, 1)
    values = sum(chunk.num_values for chunk in chunks) // rows
    if size > MAX_PAGES_BYTES or 8 * values > MAX_PAGES_BYTES:
        widest = max(chunks, key=lambda chunk: chunk.total_uncompressed_size + chunk.num_values)
        raise ValueError(
            f"a row group is over the limit of {MAX_PAGES_BYTES >> 20} MiB in {PAGE_ROWS:,} rows. "
            f"Write smaller row groups, or --ignore the column of {quoted(widest.path_in_schema)}"
        )
    return max(1, min(_BLOCK_ROWS, _BLOCK_VALUES // (values + 1)))


def _parts_of(folder: Path) -> list[tuple[BinaryIO | Path, dict[str, str | None]]]:
    """Its files in order, each with the values that the folders above it name, as in day=2024-01-31."""
    for mark, kind in _TABLES.items():
        if any(folder.glob(mark)):
            raise UsageError(
                f"{folder} is {kind} table, whose files include deleted rows. Export it as Parquet."
            )
    paths = []
    for parent, folders, files in os.walk(folder):
        folders[:] = [name for name in folders if "=" in name or not name.startswith(("_", "."))]
        paths += [Path(parent, name) for name in files if not name.startswith(("_", "."))]
    paths = [path for path in paths if path.suffix.lower() in _SUFFIXES] or [p for p in paths if not p.suffix]
    if not paths:
        raise UsageError(f"{folder} is a folder with no Parquet file in it. Name a file.")
    return [(path, _partition(path.relative_to(folder))) for path in sorted(paths, key=_counting_order)]


def _partition(path: Path) -> dict[str, str | None]:
    pairs = (map(unquote, part.split("=", 1)) for part in path.parent.parts if "=" in part)
    return {key: None if value == _NO_PARTITION else value for key, value in pairs}


def _counting_order(path: Path) -> list[Any]:
    """part-2 comes before part-10."""
    return [int(run) if n % 2 else run for n, run in enumerate(re.split(r"([0-9]+)", str(path)))]
