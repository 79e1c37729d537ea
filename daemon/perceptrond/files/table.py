"""CSV and TSV: finds the delimiter and the header, and makes each row a dict of strings."""

import csv
import difflib
import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, starmap
from statistics import mode

from mistakebound.config import Roles
from mistakebound.rejection import MAX_RECORD_BYTES, Reason, Rejection, quoted
from perceptrond.errors import UsageError
from perceptrond.files.decimals import Cells, Decimals
from perceptrond.files.lines import Batch, Lines, Record, text_blocks
from perceptrond.files.rows import Row, Rows
from perceptrond.settings import FileFormat

_PIECE_BYTES = 1 << 16  # More at once is slower, as the rows outlive more garbage collections.
_SAMPLE_LINES = 100  # The header is sought in these.
_DELIMITERS = ";\t|,"  # In this order, because commas also split decimals and prose.
_UNNAMED = re.compile(r"(?i)(unnamed: \d+(\.\d+)?)?")  # pandas writes no name, and this after a round trip.
_NOT_A_NAME = re.compile(r"[-+.,\d]*([eE][-+]?\d+)?")
_MOST_LISTED = 40

log = logging.getLogger(__name__)


class Table:
    def __init__(
        self, chunks: Iterable[bytes], name: str, format: FileFormat, settings: Roles, labelled: bool
    ) -> None:
        pieces = (
            chunk[at : at + _PIECE_BYTES] for chunk in chunks for at in range(0, len(chunk), _PIECE_BYTES)
        )
        blocks = text_blocks(pieces, name, known_utf8=format.encoding is not None)
        sample = _sample(blocks, format.header_line or _SAMPLE_LINES)
        header = _find_header(sample[: format.header_line or _SAMPLE_LINES], name, format, settings.label)
        self._header = header.cells
        self._names = names = _column_names(header, name, settings)
        if labelled and settings.label not in names:
            raise no_label(name, settings.label, names)
        _warn_of_absent_fields(names, name, settings)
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
        for rows, lines, refused in self._decimals.normalised(starmap(self._sorted_out, self._rows)):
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

    def _sorted_out(self, all_rows: list[Row], all_lines: list[int]) -> Cells:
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


def is_as_written(column: str, settings: Roles) -> bool:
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


@dataclass(frozen=True)
class Header:
    line: int
    delimiter: str
    cells: list[str]

    @classmethod
    def of(cls, number: int, line: str, delimiter: str) -> "Header":
        return cls(number, delimiter, next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)))

    @property
    def names(self) -> list[str]:
        """An unnamed column has an empty name, and those at the end are left off."""
        names = [cell.strip() for cell in self.cells]
        names[:1] = [name.removeprefix("# ") for name in names[:1]]  # As numpy.savetxt writes it.
        names = ["" if _UNNAMED.fullmatch(name) else name for name in names]
        while names and not names[-1]:
            names.pop()
        return names


def _find_header(lines: Lines, name: str, format: FileFormat, label: str) -> Header:
    """The first line that names the label and fills most of the table's width. Titles and notes do not."""
    announced = re.fullmatch(r'(?i)"?sep=([^"])"?', str(lines[0])) if lines else None  # As Excel does.
    delimiters = (
        format.delimiter or (announced and announced[1]) or ("\t" if format.format == "tsv" else _DELIMITERS)
    )
    texts = {
        number: line
        for number, line in enumerate(lines, 1)
        if isinstance(line, str) and line.strip() and format.header_line in (None, number)
    }

    def named(rows: list[Header]) -> list[Header]:
        return [row for row in rows if label.casefold() in map(str.casefold, row.names)]

    def split(rows: list[Header]) -> list[Header]:
        return [row for row in rows if len(row.cells) > 1]

    # Not csv.Sniffer, which titles and decimal commas mislead.
    rows = max(
        ([Header.of(number, line, delimiter) for number, line in texts.items()] for delimiter in delimiters),
        key=lambda rows: (bool(named(split(rows))), 2 * len(split(rows)) > len(rows)),
    )
    first = format.header_line or 1
    if not named(rows) and len(lines) >= first and isinstance(lines[first - 1], Rejection):
        raise UsageError(f"{name}, line {first}: {lines[first - 1]}.")
    if not rows:
        where = f" on line {first}. Check --header-line" if format.header_line else ": it is empty"
        raise UsageError(f"{name} has no header{where}.")
    width = mode(len(row.cells) for row in split(rows) or rows)
    choices = named(rows) or rows
    header = next((row for row in choices if 2 * sum(map(bool, row.cells)) > width), choices[0])
    if header is not rows[0]:
        log.info("%s: the header is on line %d. If it is not, pass --header-line", name, header.line)
    return header


def _column_names(header: Header, name: str, settings: Roles) -> list[str]:
    """The header's names, in the letter case that the settings use."""
    names = header.names
    if repeated := [column for column, count in Counter(filter(None, names)).items() if count > 1]:
        raise UsageError(
            f"{name}, line {header.line}: two columns are named {quoted(repeated[0])}. Rename one."
        )
    lowered = [column.lower() for column in names]
    distinct = len(set(lowered)) == len(set(names))
    if settings.label not in names and settings.label in lowered and distinct:
        log.info("%s: the label's column is in another letter case, so all names are lower-cased", name)
        names = lowered
    for field in (settings.label, *_other_fields(settings)):
        matches = [column for column in names if column.casefold() == field.casefold()]
        if len(matches) == 1:
            names = [field if column == matches[0] else column for column in names]
    return names


def _other_fields(settings: Roles) -> list[str]:
    return list(filter(None, (settings.id, *settings.ignore, *settings.categorical, *settings.text)))


def _warn_of_absent_fields(names: list[str], name: str, settings: Roles) -> None:
    for field in _other_fields(settings):
        if not any(column == field or column.startswith(field + ".") for column in names):
            log.warning("%s has no column %s. %s", name, quoted(field), _found(names, "columns"))


def no_label(name: str, label: str, names: Iterable[str], noun: str = "column") -> UsageError:
    names = list(filter(None, names))
    by_case = {column.casefold(): column for column in names}
    nearest = difflib.get_close_matches(label.casefold(), by_case, n=1)
    mend = "Name the one with the label in --label" + (
        f", perhaps {quoted(by_case[nearest[0]])}." if nearest else "."
    )
    if noun == "column" and len(names) == 1:
        mend += " If that is several columns, pass --delimiter or --format."
    elif noun == "column" and 2 * sum(map(bool, map(_NOT_A_NAME.fullmatch, names))) > len(names):
        mend += " If those are values, add a first line of names, or point to it with --header-line."
    return UsageError(f"{name} has no {noun} {quoted(label)}. {_found(names, noun + 's')}. {mend}")


def _found(names: list[str], noun: str) -> str:
    listed = ", ".join(map(quoted, filter(None, names[:_MOST_LISTED]))) or "none"
    more = f" and {len(names) - _MOST_LISTED:,} more" if len(names) > _MOST_LISTED else ""
    return f"The {noun} found: {listed}{more}"
