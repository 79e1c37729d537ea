"""A registered schema, and what every format makes of one: a reader of the messages written with it."""

from typing import Any, NamedTuple

from mistakebound.rejection import MAX_DEPTH, MAX_FIELDS, Reason, Rejection

# The encoder holds a record to its exact limits. These leave room for a change event's two rows.
MAX_LEVELS = MAX_DEPTH + 1
MAX_VALUES = 2 * MAX_FIELDS
MAX_SYMBOL_LENGTH = 256


class Schema(NamedTuple):
    kind: str
    text: str
    references: dict[str, str]  # The text of each schema that it imports, directly or not, by name.


class Reader:
    """One byte of a binary format can stand for any number of values, so a reader counts those it makes."""

    def __init__(self) -> None:
        self.values = 0  # Of the latest message.

    def read(self, body: bytes) -> Any:
        """The message's value. A body that does not fit the schema may raise any exception."""
        raise NotImplementedError

    def may_be_unset(self, path: list[str]) -> bool:
        """Whether the latest message's value there is only what the format gives for none."""
        return False

    def count(self, values: int) -> None:
        self.values += values
        if self.values > MAX_VALUES:
            raise Rejection(Reason.TOO_MANY_FIELDS, f"the record is over the limit of {MAX_FIELDS:,} fields")


def too_deep() -> Rejection:
    return Rejection(Reason.TOO_DEEP, f"the record is over the limit of {MAX_DEPTH} levels deep")


def checked_symbols(symbols: list[str]) -> list[str]:
    """An enum's. One byte stands for a whole symbol."""
    if max(map(len, symbols), default=0) > MAX_SYMBOL_LENGTH:
        raise ValueError(f"an enum's symbol is over the limit of {MAX_SYMBOL_LENGTH} characters")
    return symbols
