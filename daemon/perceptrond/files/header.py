"""Finds a table's delimiter and header in its first lines, and never takes a row of values for it."""

import csv
import logging
import re
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import mode

from mistakebound.rejection import Rejection
from perceptrond.errors import UsageError
from perceptrond.files.lines import Lines
from perceptrond.settings import FileFormat

IF_VALUES = " If those are values, pass --no-header, which names the columns 1, 2, and so on."

_DELIMITERS = ";\t|,"  # In this order, because commas also split decimals and prose.
_EXCELS_DELIMITER = re.compile(r'(?i)"?sep=([^"])"?')
_NAMES_FROM_R = re.compile(r'"[^",;\t|]*"( "[^"]*")+')  # As write.table separates them.
_UNNAMED = re.compile(r"(?i)(unnamed: \d+(\.\d+)?)?")  # pandas writes no name, and this after a round trip.
_FIGURES = re.compile(r"\W{0,3}\d[\W\dTZeE]*")  # A number, a sum of money, a date or a time.
_YEAR = re.compile(r"(19|20)\d\d")
_WORD = re.compile(r"(?i)(?!(na|n/a|nan|null|none|inf)$)\W*[^\W\d].*")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Header:
    line: int
    delimiter: str
    cells: list[str]
    has_row_names: bool = False
    filled: int = 0  # The columns up to the last that has values.

    @classmethod
    def of(cls, number: int, line: str, delimiter: str) -> "Header":
        return cls(number, delimiter, next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)))

    @property
    def names(self) -> list[str]:
        """An index before them has no name. Any other column that lacks one is named by its place."""
        names = [cell.strip() for cell in self.cells]
        names[:1] = [name.removeprefix("# ") for name in names[:1]]  # As numpy.savetxt writes it.
        index = 0
        while index < len(names) and _UNNAMED.fullmatch(names[index]) and (names[index] or not index):
            index += 1
        while len(names) > max(self.filled, index) and _UNNAMED.fullmatch(names[-1]):
            names.pop()
        names = [str(place) if _UNNAMED.fullmatch(name) else name for place, name in enumerate(names, 1)]
        return [""] * (self.has_row_names + index) + names[index:]

    def names_column(self, name: str) -> bool:
        return name.casefold() in map(str.casefold, self.names)


def find_header(lines: Lines, name: str, format: FileFormat, label: str) -> Header:
    """The first line that names the label and fills most of the table's width. Titles and notes do not."""
    if format.no_header and format.header_line:
        raise UsageError("--no-header and --header-line contradict each other. Give one.")
    first = format.header_line or 1
    rows = _split(lines, format, None if format.no_header else label)
    named = [row for row in rows if row.line >= first and row.names_column(label)]
    if not (named or (rows and format.no_header)) and isinstance(_line(lines, first), Rejection):
        raise UsageError(f"{name}, line {first}: {_line(lines, first)}.")
    if not rows or (format.header_line and rows[0].line != first):
        where = f" on line {first}. Check --header-line" if format.header_line else ": it is empty"
        raise UsageError(f"{name} has no {'rows' if format.no_header else 'header'}{where}.")
    width = mode([len(row.cells) for row in rows if len(row.cells) > 1] or [1])
    if format.no_header:
        announced = _EXCELS_DELIMITER.fullmatch(str(lines[0]))
        return Header(1 if announced else 0, rows[0].delimiter, [str(n + 1) for n in range(width)])
    full = [row for row in rows if 2 * sum(map(bool, row.cells)) > width]
    choices = rows[:1] if format.header_line else named or rows
    header = next((row for row in choices if 2 * sum(map(bool, row.cells)) > width), choices[0])
    below = [row.cells for row in rows if row.line > header.line and row.cells != header.cells]
    if _has_row_names(header, below, lines):
        header = replace(header, has_row_names=True)
    elif not format.header_line:
        above = any(row.line < header.line and len(row.cells) == len(header.cells) for row in full)
        _check_for_values(header, below, above, name, label)
    header = replace(
        header, filled=max((n for row in below for n, cell in enumerate(row, 1) if cell.strip()), default=0)
    )
    if header.line != rows[0].line:
        log.info("%s: the header is on line %d. If it is not, pass --header-line", name, header.line)
    return header


def _line(lines: Lines, number: int) -> str | Rejection:
    return lines[number - 1] if number <= len(lines) else ""


def _split(lines: Lines, format: FileFormat, label: str | None) -> list[Header]:
    """By the delimiter that sets the label's name apart, or else that splits most lines.

    csv.Sniffer is not asked, because titles and decimal commas mislead it.
    """
    first = format.header_line or 1
    texts = [
        (n, line) for n, line in enumerate(lines, 1) if n >= first and isinstance(line, str) and line.strip()
    ]
    if format.delimiter or format.format == "tsv":
        delimiters = format.delimiter or "\t"
    elif announced := _EXCELS_DELIMITER.fullmatch(str(_line(lines, 1))):
        delimiters = announced[1]
    else:
        delimiters = " " if _NAMES_FROM_R.fullmatch(str(_line(lines, first))) else _DELIMITERS

    def merit(rows: list[Header]) -> tuple[bool, bool]:
        split = [row for row in rows if len(row.cells) > 1]
        return bool(label and any(row.names_column(label) for row in split)), 2 * len(split) > len(rows)

    return max(([Header.of(*text, delimiter) for text in texts] for delimiter in delimiters), key=merit)


def _has_row_names(header: Header, below: list[list[str]], lines: Lines) -> bool:
    """R gives them no cell in the header. A decimal comma that lacks its quotes also makes a row longer."""
    longer = [row for row in below if len(row) == len(header.cells) + 1]
    if 2 * sum(bool(row[-1].strip()) for row in longer) <= len(below):
        return False
    firsts = [row[0] for row in longer]
    counted = firsts == [str(n + 1) for n in range(len(firsts))]
    all_quoted = all(
        line.startswith('"') for line in lines[header.line - 1 : header.line + 1] if isinstance(line, str)
    )
    return len(set(firsts)) == len(firsts) and (counted or all_quoted or all(map(_WORD.fullmatch, firsts)))


def _check_for_values(
    header: Header, below: list[list[str]], rows_above: bool, name: str, label: str
) -> None:
    """Refuses a header that is more like a row, and warns of one that may be."""
    cells = [cell.strip() for cell in header.cells]
    rows = [row for row in below if len(row) >= len(cells)]
    columns = [[value for row in rows if (value := row[index].strip())] for index in range(len(cells))]
    recurs = figures = False
    for cell, column in zip(cells, columns, strict=True):
        of_figures = 10 * sum(bool(_FIGURES.fullmatch(value)) for value in column) > 8 * len(column)
        if of_figures and _WORD.fullmatch(cell) and cell not in column:
            return  # A word above numbers is a name.
        recurs |= cell in column
        figures |= (of_figures or not rows) and bool(_FIGURES.fullmatch(cell)) and not _YEAR.fullmatch(cell)
    if not (recurs or figures or rows_above):
        return
    where = f"{name}, line {header.line}"
    prose = any(len(cell.split()) > 2 for cell in cells)
    label_is_a_name = header.names_column(label) and _WORD.fullmatch(label)
    if _counts_columns(cells) or (label_is_a_name and recurs + figures + rows_above + prose < 2):
        log.warning("%s is taken as the header, but is like a row.%s", where, IF_VALUES.rstrip("."))
        return
    raise UsageError(
        f"{where} is more like a row than a header.{IF_VALUES} "
        f"If they are names, pass --header-line {header.line}."
    )


def _counts_columns(cells: list[str]) -> bool:
    """As pandas names columns that have no names."""
    numbers = [int(cell) for cell in cells if cell.isdecimal() and len(cell) < 10]
    return len(numbers) > 1 and numbers[0] <= 1 and all(b == a + 1 for a, b in pairwise(numbers))
