"""CSV and TSV: each row becomes a record of strings."""

import logging
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
from typing import Any

from mistakebound.encoding import encoder
from mistakebound.encoding.columns import Columns
from mistakebound.rejection import MAX_RECORD_BYTES, Reason, Rejection
from mistakebound.settings import Settings
from perceptrond.files.columns import AsWritten, column_names, no_label
from perceptrond.files.dates import Dates
from perceptrond.files.decimals import Decimals
from perceptrond.files.formats import HEAD_LINES
from perceptrond.files.grid import Grid, grid_of
from perceptrond.files.header import IF_VALUES, find_header
from perceptrond.files.lines import RawLines, as_text, line_blocks
from perceptrond.files.rows import Row, Rows
from perceptrond.messages.batch import Batch
from perceptrond.settings import FileFormat

_PIECE_BYTES = 1 << 18
_HEADER_LINES = 100  # The header is sought in these.

log = logging.getLogger(__name__)


class Table:
    def __init__(
        self, chunks: Iterable[bytes], name: str, format: FileFormat, settings: Settings, labelled: bool
    ) -> None:
        pieces = (
            chunk[at : at + _PIECE_BYTES] for chunk in chunks for at in range(0, len(chunk), _PIECE_BYTES)
        )
        blocks = (lines for _, lines in line_blocks(pieces, name))
        skipped = format.header_line or 0
        sample = _sample(blocks, skipped + HEAD_LINES)
        header = find_header(as_text(sample[: skipped + _HEADER_LINES]), name, format, settings.label)
        self._delimiter = header.delimiter
        self._header = None if format.no_header else header.cells
        self._names = names = column_names(header.names, f"{name}, line {header.line}", settings)
        if labelled and settings.label not in names:
            mend = " If that is several columns, pass --delimiter or --format." * (len(names) == 1)
            raise no_label(name, settings.label, names, mend=mend + IF_VALUES * (not format.no_header))
        if "" in names:
            log.info("%s: the unnamed index before the first column is left out", name)
        as_written = AsWritten(settings)
        numeric = [
            index
            for index, column in enumerate(names)
            if column and column not in settings.ignore and column not in as_written
        ]
        rows = partial(Rows, first_line=header.line + 1, delimiter=header.delimiter, width=len(names))
        head = rows(iter([sample[header.line : skipped + HEAD_LINES]])).runs(lambda _: None)
        cells = [row for run, lines in head for row in self._sorted_out(list(run), lines)[0]]
        self._dates = Dates([index for index in numeric if names[index] != settings.label], cells)
        self._decimals = Decimals(name, format.decimal, numeric, cells)
        self._rows = rows(chain([sample[header.line :]], blocks))

    def __iter__(self) -> Iterator[Batch]:
        for run, all_lines in self._rows.runs(self._as_grid):
            if isinstance(run, Grid):
                yield self._batch(run, all_lines, {})
            else:
                rows, lines, refused = self._sorted_out(run, all_lines)
                self._decimals.rewrite(rows, lines)
                yield self._batch(rows, lines, refused)

    def _as_grid(self, lines: RawLines) -> Grid | None:
        grid = self._decimals.mark == "." and grid_of(lines, self._delimiter, len(self._names), self._header)
        return grid if grid and self._decimals.leaves_alone(grid) else None

    def _batch(self, rows: list[list[str]] | Grid, lines: list[int], refused: dict[int, Rejection]) -> Batch:
        by_column: list[Any] = list(rows.columns if isinstance(rows, Grid) else zip(*rows, strict=False))
        for column in self._dates.orders if by_column else ():
            by_column[column] = self._dates.rewritten(column, by_column[column])
        columns: Columns = dict(zip(self._names, by_column, strict=False))
        columns.pop("", None)

        def records() -> Iterator[dict[str, Any]]:
            return (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))

        if refused:
            merged: dict[int, encoder.Record] = {**dict(zip(lines, records(), strict=True)), **refused}
            return Batch([merged[line] for line in sorted(merged)], sorted(merged))
        table: Any = encoder.Table(len(rows), columns, records)
        return Batch(table, lines)

    def _sorted_out(
        self, all_rows: list[Row], all_lines: list[int]
    ) -> tuple[list[list[str]], list[int], dict[int, Rejection]]:
        width, header = len(self._names), self._header
        rows, lines, refused = [], [], {}
        for row, line in zip(all_rows, all_lines, strict=True):
            if isinstance(row, Rejection):
                refused[line] = row
            elif row == header or not (any(row) and (row[0].strip() or "".join(row).strip())):
                continue  # Files joined by `cat` repeat their header, and spreadsheets save their empty rows.
            elif len(row) == width or (len(row) > width and not "".join(row[width:]).strip()):
                rows.append(row)
                lines.append(line)
            else:
                cells = "1 cell" if len(row) == 1 else f"{len(row):,} cells"
                others = "the header has" if header else "most have"
                refused[line] = Rejection(Reason.BAD_ROW, f"the row has {cells}, and {others} {width:,}")
        return rows, lines, refused


def _sample(blocks: Iterator[RawLines], count: int) -> RawLines:
    lines: RawLines = []
    size = 0
    for block in blocks:
        lines += block
        size += sum(len(line) if isinstance(line, bytes) else MAX_RECORD_BYTES for line in block)
        if len(lines) >= count or size > 2 * MAX_RECORD_BYTES:
            break
    return lines
