"""Lines into rows of cells. A stray quote costs its own line, and never swallows those after it."""

import csv
import re
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from mistakebound.rejection import MAX_RECORD_BYTES, Reason, Rejection
from perceptrond.files.grid import Grid
from perceptrond.files.lines import RawLines, as_text

MAX_ROW_LINES = 10_000

Row = list[str] | Rejection

csv.field_size_limit(2 * MAX_RECORD_BYTES)


class Rows:
    def __init__(self, blocks: Iterator[RawLines], first_line: int, delimiter: str, width: int) -> None:
        self._blocks = blocks
        self._line = first_line
        self._delimiter = delimiter
        self._width = width
        self._dialect: dict[str, Any] = {"delimiter": delimiter, "skipinitialspace": True, "strict": True}
        self._pending: deque[str | Rejection] = deque()

    def runs(
        self, as_grid: Callable[[RawLines], Grid | None]
    ) -> Iterator[tuple[list[Row] | Grid, list[int]]]:
        """Rows with their lines. Each block is first offered to `as_grid`."""
        for raw in self._blocks:
            first = self._line
            if (whole := as_grid(raw) or self._one_row_a_line(block := as_text(raw))) is not None:
                self._line += len(whole)
                yield whole, list(range(first, self._line))
                continue
            self._pending.extend(block)
            while self._pending:
                # A row may pull in the next block. Counting first keeps the batch from growing with it.
                end = self._line + len(self._pending)
                rows, lines = [], []
                while self._line < end:
                    lines.append(self._line)
                    rows.append(self._next_row())
                yield rows, lines

    def _one_row_a_line(self, block: list[Any]) -> list[Row] | None:
        with suppress(csv.Error):  # Also raised for a refused line, which is not text.
            rows: list[Row] = list(csv.reader(block, **self._dialect))
            if len(rows) == len(block):
                return rows
        return None

    def _next_row(self) -> Row:
        first = self._pending.popleft()
        self._line += 1
        if isinstance(first, Rejection):
            return first
        further: list[str] = []
        with suppress(csv.Error):
            cells = next(csv.reader(self._lines_from(first, further), **self._dialect))
            if not further or (len(cells) >= self._width and not any(cells[self._width :])):
                self._line += len(further)
                return cells
        self._pending.extendleft(reversed(further))
        return self._oddly_quoted(first)

    def _lines_from(self, first: str, further: list[str]) -> Iterator[str]:
        """The lines that an open quote asks for, up to the limits. They are added to `further`."""
        yield first + "\n"
        size = len(first)
        while len(further) + 1 < MAX_ROW_LINES:
            if not self._pending:
                self._pending.extend(as_text(next(self._blocks, [])))
            line = self._pending[0] if self._pending else None
            if not isinstance(line, str) or (size := size + len(line.encode()) + 1) > MAX_RECORD_BYTES:
                return
            self._pending.popleft()
            further.append(line)
            yield line + "\n"

    def _oddly_quoted(self, line: str) -> Row:
        """Reads a line as the common writers that depart from RFC 4180 would have meant it."""
        trimmed = re.sub(rf'" +(?={re.escape(self._delimiter)}|$)', '"', line)
        for escape in (None, "\\"):  # Spark and MySQL put a backslash before a quote.
            with suppress(csv.Error, ValueError):
                return next(csv.reader([trimmed], escapechar=escape, **self._dialect))
        if self._delimiter == "\t":  # Most TSV has no quoting, so a text may begin with a quote.
            return line.split("\t")
        return Rejection(
            Reason.BAD_ROW,
            f"a quoted cell is not closed within the limits of {MAX_RECORD_BYTES >> 20} MiB and "
            f'{MAX_ROW_LINES:,} lines, or has a bare quote in it. Write a quote in a cell as ""',
        )
