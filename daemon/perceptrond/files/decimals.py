"""Rewrites a table's numbers, such as 12,5 and 1,234.5, in the one spelling that records use."""

import logging
import re
from collections.abc import Sequence
from operator import itemgetter

from mistakebound.rejection import quoted
from perceptrond.errors import UsageError

_SPACES = " \u00a0\u202f\u2009'’"
_NOT_AN_ADDRESS = r"(?!\d+(?:\.[012]\d\d){3} *$)"  # 192.168.100.200 is not in the billions.


def _numbers(decimal: str, thousands: str) -> re.Pattern[str]:
    whole = rf"(?:{_NOT_AN_ADDRESS}[1-9]\d{{0,2}}(?:[{thousands}{_SPACES}]\d{{3}})+|\d+|(?=[{decimal}]\d))"
    return re.compile(rf"(?m)^ *[-+]?{whole}(?:[{decimal}]\d+)?(?:[eE][-+]?\d+)? *$", re.ASCII)


_NUMBER = {".": _numbers(".", ","), ",": _numbers(",", ".")}
_PLAIN = {
    ".": str.maketrans("", "", "," + _SPACES),
    ",": str.maketrans(",", ".", "." + _SPACES),
}
_DIGIT_GROUP = re.compile(rf"[,{_SPACES}](?<=\d.)\d")
_MARKED_CELL = re.compile(rf"(?m)^ *[-+]?[\d{_SPACES}]*[.,][\d.,{_SPACES}]+(?:[eE][-+]?\d+)?$")
_VOTES_A_COLUMN = 50

log = logging.getLogger(__name__)


class Decimals:
    """Unless it is given, the decimal mark is settled by the first rows with a number that only one fits."""

    def __init__(self, name: str, mark: str | None, columns: list[int]) -> None:
        self._name = name
        self._mark = mark
        self._columns = columns
        self._may_warn = mark is None
        self._point_line: tuple[int, str] | None = None

    def normalise(self, rows: list[list[str]], lines: Sequence[int]) -> None:
        if self._mark is None:
            self._settle(rows, lines)
        if self._mark is None:
            return
        if self._mark == "." and not _has_digit_groups("\n".join(map("\n".join, rows))):
            return
        number, plain = _NUMBER[self._mark].fullmatch, _PLAIN[self._mark]
        for column in self._columns:
            if self._mark == "." and not _has_digit_groups(_column_text(rows, column)):
                continue
            for row, line in zip(rows, lines, strict=True):
                if number(row[column]):
                    row[column] = row[column].translate(plain)
                elif self._may_warn and self._mark == "." and _NUMBER[","].fullmatch(row[column]):
                    self._warn_of_comma(line, row[column])

    def _settle(self, rows: list[list[str]], lines: Sequence[int]) -> None:
        votes = {".": 0, ",": 0}
        doubtful = []
        for column in self._columns:
            text = _column_text(rows, column)
            enough = sum(votes.values()) + _VOTES_A_COLUMN
            for match in _MARKED_CELL.finditer(text) if "." in text or "," in text else ():
                if sum(votes.values()) == enough:
                    break
                cell = match[0]
                fits = [mark for mark, number in _NUMBER.items() if number.fullmatch(cell)]
                if len(fits) == 1:
                    votes[fits[0]] += 1
                if fits:
                    doubtful.append((column, cell))
        if votes["."] > votes[","]:
            self._mark = "."
            return
        if votes[","] > votes["."]:
            if self._point_line:  # It has been passed on already, with its point as a decimal mark.
                raise self._ambiguous(*self._point_line)
            self._mark = ","
            log.info(
                "%s: numbers are read with a decimal comma. If that is wrong, pass --decimal .", self._name
            )
            return
        for column, cell in doubtful:
            if "," in cell or not self._point_line:
                line = next((n for row, n in zip(rows, lines, strict=True) if cell in row[column]), lines[0])
                if "," in cell:
                    raise self._ambiguous(line, cell)
                self._point_line = line, cell

    def _ambiguous(self, line: int, cell: str) -> UsageError:
        return UsageError(
            f"{self._name}, line {line}: the file does not show whether the mark in {quoted(cell)} is a "
            "decimal mark or separates thousands. Name the decimal mark: --decimal , or --decimal ."
        )

    def _warn_of_comma(self, line: int, cell: str) -> None:
        self._may_warn = False
        log.warning(
            "%s, line %d: %s is read as a category, because other numbers have a decimal point. "
            "If it is a number, pass --decimal ,",
            self._name,
            line,
            quoted(cell),
        )


def _column_text(rows: list[list[str]], column: int) -> str:
    return "\n".join(map(itemgetter(column), rows))


def _has_digit_groups(text: str) -> bool:
    return any(mark in text for mark in "," + _SPACES) and _DIGIT_GROUP.search(text) is not None
