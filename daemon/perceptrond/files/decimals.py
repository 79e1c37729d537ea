"""Rewrites a table's numbers, such as 12,5 and 1,234.5, in the one spelling that records use."""

import logging
import re
from collections.abc import Iterable, Iterator
from operator import itemgetter

from mistakebound.rejection import Rejection, quoted
from mistakebound.settings import FIRST_READING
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
_MARKED_CELL = re.compile(rf"(?m)^ *+([-+−(]?{_SIGN}{_GAP})?{_MARKED}({_GAP}{_SIGN}?\)?) *+$")
_BARE_MARKED_CELL = re.compile(rf"(?m)^ *+(){_MARKED}() *+$")
_WINNING_LEAD = 50
_BALLOT_CHARACTERS = 1 << 18

# Rows, their lines, and the refusals among them by line.
Cells = tuple[list[list[str]] | Grid, list[int], dict[int, Rejection]]

log = logging.getLogger(__name__)


class Decimals:
    """Unless the mark is given, the first number with one opens a ballot, and rows wait until it closes.

    Each number that only one mark fits is a vote. Rows are counted one by one, so chunks do not matter.
    Numbers with a sign, such as 12,50 €, decide only where bare ones do not.
    """

    def __init__(self, name: str, mark: str | None, columns: list[int], reading: int) -> None:
        self._name = name
        self._mark = mark
        self._columns = columns
        self._may_warn = mark is None
        self._is_first_reading = reading == FIRST_READING
        self._marked = _BARE_MARKED_CELL if self._is_first_reading else _MARKED_CELL
        self._first: dict[str, tuple[int, str]] = {}  # The line and the cell where each mark first stood.
        self._leads = [0, 0]  # Of the point over the comma, among bare numbers and among signed ones.
        self._left = 0  # Characters until the ballot closes.
        self._point_passed = False

    @property
    def must_see_rows(self) -> bool:
        return self._mark == "," or self._left > 0

    def leaves_alone(self, grid: Grid) -> bool:
        """Whether no cell would be rewritten, or have a vote."""
        for column in map(grid.columns.__getitem__, self._columns):
            if column.are_numbers:
                if column.has_a_point and self._mark is None:
                    return False
            elif _has_digit_groups(text := "\n".join(column.distinct[0])) or (
                self._mark is None and self._marked.search(text)
            ):
                return False
        return True

    def normalised(self, batches: Iterable[Cells]) -> Iterator[Cells]:
        held = []
        for batch in batches:
            held.append(batch)
            if self._mark is None and not isinstance(batch[0], Grid):
                self._count(batch[0], batch[1])
            if not self._left:
                yield from map(self._rewritten, held)
                held = []
        if self._left:
            self._close()
        yield from map(self._rewritten, held)

    def _rewritten(self, batch: Cells) -> Cells:
        rows, lines, _ = batch
        mark = self._mark or "."  # Until it is settled, numbers such as 1 234 read the same under both.
        if isinstance(rows, Grid) or (self._mark is None and self._is_first_reading):
            return batch
        if mark == "." and not _has_digit_groups("\n".join(map("\n".join, rows))):
            return batch
        number, plain = _NUMBER[mark].fullmatch, _PLAIN[mark]
        for column in self._columns:
            if mark == "." and not _has_digit_groups(_column_text(rows, column)):
                continue
            for row, line in zip(rows, lines, strict=True):
                if number(row[column]):
                    row[column] = row[column].translate(plain)
                elif mark == "," and (signed := self._marked.fullmatch(row[column])) and number(signed[2]):
                    row[column] = f"{signed[1] or ''}{signed[2].translate(plain)}{signed[3]}"
                elif self._may_warn and mark == "." and _NUMBER[","].fullmatch(row[column]):
                    self._warn_of_comma(line, row[column])
        return batch

    def _count(self, rows: list[list[str]], lines: list[int]) -> None:
        texts = ((column, _column_text(rows, column)) for column in self._columns)
        marked = [c for c, text in texts if ("." in text or "," in text) and self._marked.search(text)]
        for row, line in zip(rows, lines, strict=True) if marked or self._left else ():
            for found in filter(None, map(self._marked.fullmatch, map(row.__getitem__, marked))):
                point, comma = (bool(number.fullmatch(found[2])) for number in _NUMBER.values())
                signed = bool(found[1] or found[3].strip())
                usual = "," if "," in found[2] and not signed else "."  # $1,234 needs no flag.
                if point != comma or (point and (usual == "," or not self._point_passed)):
                    self._leads[signed] += point - comma
                    self._first.setdefault(usual, (line, found[0]))
                    self._left = self._left or _BALLOT_CHARACTERS
            if self._left:
                self._left -= len(row) + sum(map(len, row))
                if self._left <= 0 or abs(self._lead) >= _WINNING_LEAD:
                    self._close()
                if self._mark:
                    return

    @property
    def _lead(self) -> int:
        return self._leads[False] or self._leads[True]

    def _close(self) -> None:
        self._left = 0
        if self._lead > 0:
            self._mark = "."
        elif self._lead < 0 and self._point_passed:  # It has gone on already, with its point as the mark.
            raise self._ambiguous(*self._first["."])
        elif self._lead < 0:
            self._mark = ","
            log.info(
                "%s: numbers are read with a decimal comma. If that is wrong, pass --decimal .", self._name
            )
        elif "," in self._first:
            raise self._ambiguous(*self._first[","])
        self._point_passed = True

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
