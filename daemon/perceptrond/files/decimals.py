"""Rewrites a table's numbers, such as 12,5 and 1,234.5, in the one spelling that records use."""

import logging
import re
from collections.abc import Iterable
from operator import itemgetter

from mistakebound.rejection import quoted
from perceptrond.errors import UsageError
from perceptrond.files.grid import Grid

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
_SIGN = "(?:[A-Z]{0,2}[$¢-¥֏؋৳฿៛\u20a0-\u20c0﷼＄￠￡￥￦]|[%％])"
_GAP = "[ \u00a0\u202f\u2009]*+"
_MARKED = rf"([-+]?[\d{_SPACES}]*+[.,][\d.,{_SPACES}]*\d(?:[eE][-+]?\d+)?)"
# The sign before, the number, and the sign after.
_UNIT = rf"(?:{_SIGN}|(?:°|[^\W\d])[^\d\s.,]{{0,11}}+)"
_MARKED_CELL = re.compile(rf"(?m)^ *+([-+−(]?{_UNIT}{_GAP})?{_MARKED}({_GAP}{_UNIT}?[-)]?) *+$")
_WINNING_LEAD = 50

log = logging.getLogger(__name__)


class Decimals:
    """Unless the mark is given, each number in the file's head that only one mark fits is a vote.

    Those with a unit, such as 12,50 €, decide only where bare ones do not. With no votes it is the point.
    """

    def __init__(self, name: str, mark: str | None, columns: list[int], head: Iterable[list[str]]) -> None:
        self._name, self._columns = name, columns
        self._may_warn = mark is None
        self._settled = mark or _elected(row[column] for row in head for column in columns)
        self.mark = self._settled or "."
        if self.mark == "," and not mark:
            log.info("%s: numbers are read with a decimal comma. If that is wrong, pass --decimal .", name)

    def leaves_alone(self, grid: Grid) -> bool:
        columns = map(grid.columns.__getitem__, self._columns)
        return not any(_has_digit_groups(each.distinct[0]) for each in columns if not each.are_numbers)

    def rewrite(self, rows: list[list[str]], lines: list[int]) -> None:
        number, plain = _NUMBER[self.mark].fullmatch, _PLAIN[self.mark]
        for column in self._columns:
            if self.mark == "." and not _has_digit_groups(map(itemgetter(column), rows)):
                continue
            for row, line in zip(rows, lines, strict=True):
                cell = row[column]
                if self._may_warn and self.mark == "." and "," in cell:
                    self._check_comma(cell, line)
                if number(cell):
                    row[column] = cell.translate(plain)
                elif self.mark == "," and (parts := _MARKED_CELL.fullmatch(cell)) and number(parts[2]):
                    row[column] = f"{parts[1] or ''}{parts[2].translate(plain)}{parts[3]}"

    def _check_comma(self, cell: str, line: int) -> None:
        signed, point, comma = _vote(cell)
        where = f"{self._name}, line {line}"
        if not comma or signed:  # $1,234 and 6,5 kg need no flag.
            return
        if not self._settled:
            raise UsageError(
                f"{where}: the start of the file does not show whether the mark in {quoted(cell)} is a "
                "decimal mark or separates thousands. Name the decimal mark: --decimal , or --decimal ."
            )
        if not point:
            self._may_warn = False
            log.warning(
                "%s: %s is read as a category, because other numbers have a decimal point. "
                "If it is a number, pass --decimal ,",
                where,
                quoted(cell),
            )


def _vote(cell: str) -> tuple[bool, bool, bool]:
    """Whether it has a sign, and whether it is a number under a decimal point, and under a comma."""
    if not (parts := _MARKED_CELL.fullmatch(cell)):
        return False, False, False
    point, comma = (bool(number.fullmatch(parts[2])) for number in _NUMBER.values())
    return bool(parts[1] or parts[3].strip()), point, comma


def _elected(cells: Iterable[str]) -> str | None:
    leads = [0, 0]  # Of the point over the comma, among bare numbers and among signed ones.
    for signed, point, comma in map(_vote, cells):
        leads[signed] += point - comma
        if abs(leads[False]) == _WINNING_LEAD:
            break
    lead = leads[False] or leads[True]
    return "." if lead > 0 else "," if lead < 0 else None


def _has_digit_groups(cells: Iterable[str]) -> bool:
    text = "\n".join(cells)
    return any(mark in text for mark in "," + _SPACES) and _DIGIT_GROUP.search(text) is not None
