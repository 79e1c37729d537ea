"""Settles a table's order of day and month, and rewrites the dates that need it in ISO 8601."""

from collections import Counter
from collections.abc import Iterable

from mistakebound.encoding import spellings


class Dates:
    """A column goes by its own dates in the file's head, or else by the other columns', or by a later one."""

    def __init__(self, columns: list[int], head: list[list[str]]) -> None:
        votes = {}
        for column in columns:
            cells = list(dict.fromkeys(filter(None, (row[column] for row in head))))
            if any(spellings.order_of(cell) is not None for cell in cells[:20]):
                votes[column] = Counter(filter(None, map(spellings.order_of, cells)))
        every = sum(votes.values(), Counter[str]())
        self.orders = {
            column: max(own or every, key=(own or every).__getitem__, default=None)
            for column, own in votes.items()
        }

    def rewritten(self, column: int, cells: Iterable[str]) -> list[str]:
        found = []
        for cell in cells:
            self.orders[column] = order = self.orders[column] or spellings.order_of(cell)
            found.append(spellings.settled(cell, order) if order else cell)
        return found
