"""Finds a table's delimiter and header in its first lines, and names its columns."""

import csv
import difflib
import logging
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from mistakebound.rejection import Rejection, quoted
from perceptrond.errors import UsageError
from perceptrond.settings import FileFormat, ModelSettings

_DELIMITERS = ",;\t|"
_UNNAMED = re.compile(r"(?i)(unnamed: \d+(\.\d+)?)?")  # pandas writes no name, and this after a round trip.
_NOT_A_NAME = re.compile(r"[-+.,\d]*([eE][-+]?\d+)?")
_MOST_LISTED = 40

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Header:
    line: int
    delimiter: str
    cells: list[str]

    @property
    def names(self) -> list[str]:
        """An unnamed column has an empty name, and those at the end are left off."""
        names = [cell.strip() for cell in self.cells]
        names[:1] = [name.removeprefix("# ") for name in names[:1]]  # As numpy.savetxt writes it.
        names = ["" if _UNNAMED.fullmatch(name) else name for name in names]
        while names and not names[-1]:
            names.pop()
        return names


def find_header(lines: Sequence[str | Rejection], name: str, format: FileFormat, label: str) -> Header:
    """The line that names the label and the most other columns. Titles and notes name fewer."""
    delimiters = format.delimiter or _announced(lines) or ("\t" if format.format == "tsv" else _DELIMITERS)
    candidates = [
        Header(number, delimiter, next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)))
        for number, line in enumerate(lines, 1)
        if isinstance(line, str) and line.strip() and format.header_line in (None, number)
        for delimiter in delimiters
    ]
    labelled = [header for header in candidates if label.casefold() in map(str.casefold, header.names)]
    if not labelled:
        for number, line in enumerate(lines, 1):
            if isinstance(line, Rejection) and number == (format.header_line or 1):
                raise UsageError(f"{name}, line {number}: {line}.")
    if not candidates:
        where = (
            f" on line {format.header_line}. Check --header-line" if format.header_line else ": it is empty"
        )
        raise UsageError(f"{name} has no header{where}.")
    header = max(labelled, key=_name_count) if labelled else _first_full_row(candidates)
    above = lines[: header.line - 1]
    if not format.header_line and any(str(line).strip() for line in above) and labelled:
        log.info("%s: the header is on line %d. If it is not, pass --header-line", name, header.line)
    return header


def _announced(lines: Sequence[str | Rejection]) -> str | None:
    """Excel's way to name the delimiter."""
    match = re.fullmatch(r'(?i)"?sep=([^"])"?', str(lines[0])) if lines else None
    return match and match[1]


def _name_count(header: Header) -> int:
    return sum(not _NOT_A_NAME.fullmatch(name) for name in header.names)


def _first_full_row(candidates: list[Header]) -> Header:
    """With no label to go by: the first line of the commonest shape, which a title does not have."""
    shapes = Counter((header.delimiter, len(header.cells)) for header in candidates)
    for delimiter in ";\t|,":  # In this order, because commas also split decimals and prose.
        rows = [header for header in candidates if header.delimiter == delimiter and len(header.cells) > 1]
        if 2 * len(rows) > len({header.line for header in candidates}):
            width = max((len(row.cells) for row in rows), key=lambda width: shapes[delimiter, width])
            full = (row for row in rows if 2 * sum(map(bool, row.cells)) > width)
            return next(full, rows[0])
    return candidates[0]


def column_names(header: Header, name: str, settings: ModelSettings) -> list[str]:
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


def _other_fields(settings: ModelSettings) -> list[str]:
    return list(filter(None, (settings.id, *settings.ignore, *settings.categorical, *settings.text)))


def warn_of_absent_fields(names: list[str], name: str, settings: ModelSettings) -> None:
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
