"""CSV and TSV: each row becomes a dict of strings."""

import logging
from collections.abc import Iterable, Iterator
from itertools import chain

from mistakebound.rejection import MAX_RECORD_BYTES, Reason, Rejection
from perceptrond.files.decimals import Decimals
from perceptrond.files.header import column_names, find_header, no_label, warn_of_absent_fields
from perceptrond.files.lines import Batch, Record, line_blocks
from perceptrond.files.rows import Lines, Row, Rows
from perceptrond.files.text import Decoder
from perceptrond.settings import FileFormat, ModelSettings

# The header is sought in the first lines. More are gathered, if there are any, to show the decimal mark.
_HEADER_LINES = 100
_SAMPLE_LINES = 1000

log = logging.getLogger(__name__)


class Table:
    def __init__(
        self, chunks: Iterable[bytes], name: str, format: FileFormat, settings: ModelSettings, labelled: bool
    ) -> None:
        decoder = Decoder(name, known_utf8=format.encoding is not None)
        blocks: Iterator[Lines] = (
            [lines] if isinstance(lines, Rejection) else decoder.decode(first, lines)
            for first, lines in line_blocks(chunks, name)
        )
        sample = _sample(blocks, _SAMPLE_LINES + (format.header_line or 0))
        header = find_header(sample[: format.header_line or _HEADER_LINES], name, format, settings.label)
        self._header = header.cells
        self._names = names = column_names(header, name, settings)
        if labelled and settings.label not in names:
            raise no_label(name, settings.label, names)
        warn_of_absent_fields(names, name, settings)
        if unnamed := [str(number) for number, column in enumerate(names, 1) if not column]:
            log.info("%s: columns with no name are left out: number %s", name, ", ".join(unnamed[:10]))
        numeric = [
            index
            for index, column in enumerate(names)
            if column and column not in settings.ignore and not is_as_written(column, settings)
        ]
        self._decimals = Decimals(name, format.decimal, numeric)
        self._rows = Rows(
            chain([sample[header.line :]], blocks), header.line + 1, header.delimiter, len(names)
        )

    def __iter__(self) -> Iterator[Batch]:
        names = self._names
        for all_rows, all_lines in self._rows:
            rows, lines, refused = self._sorted_out(all_rows, all_lines)
            self._decimals.normalise(rows, lines)
            cells = [dict(zip(names, row, strict=False)) for row in rows]
            if "" in names:
                for record in cells:
                    del record[""]
            records: list[Record] = list(cells)
            if refused:
                merged = dict(zip(lines, records, strict=True)) | refused
                lines = sorted(merged)
                records = [merged[line] for line in lines]
            yield records, lines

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
                refused[line] = Rejection(
                    Reason.BAD_ROW, f"the row has {cells}, and the header has {width:,}"
                )
        return rows, lines, refused


def is_as_written(column: str, settings: ModelSettings) -> bool:
    """Whether a column's cells are not numbers, whatever they look like."""
    fields = settings.text + settings.categorical
    return column == settings.id or (bool(fields) and any(f"{column}.".startswith(f"{f}.") for f in fields))


def _sample(blocks: Iterator[Lines], count: int) -> Lines:
    lines: Lines = []
    size = 0
    for block in blocks:
        lines += block
        size += sum(len(line) if isinstance(line, str) else MAX_RECORD_BYTES for line in block)
        if len(lines) >= count or size > 2 * MAX_RECORD_BYTES:
            break
    return lines
