"""Finds the runs of a batch whose records have the same fields, and hands each over as columns."""

import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import starmap, takewhile
from operator import length_hint
from typing import Any

import msgspec
import numpy as np

from mistakebound.encoding.columns import Columns, Irregular, columns_of
from mistakebound.rejection import MAX_RECORD_BYTES, Rejection
from perceptrond.messages.json import ENVELOPE, Raw, parse

Take = Callable[[int, Columns], None]

_SHORTEST = 16  # Below this, a run's fixed costs outweigh its savings.
_LONGEST = 1024
_MAX_WIDTH = 4096
_MAX_PAUSE = 1 << 14
_UNFIT = (msgspec.DecodeError, TypeError, ValueError, RecursionError)


class _Shape:
    """Parses messages that have no field but these. As structs, they parse much faster than as dicts."""

    def __init__(self, names: list[str], as_floats: bool) -> None:
        self.names, self._as_floats = names, as_floats
        renames = {f"field{i}": name for i, name in enumerate(names)}
        fields = [(field, Any, None) for field in renames]
        row = msgspec.defstruct("Row", fields, rename=renames, forbid_unknown_fields=True, gc=False)
        self._decode = msgspec.json.Decoder(row).decode

    def leading(self, messages: Sequence[Any]) -> tuple[int, Columns]:
        """How many messages fit before the first that does not, and their columns."""
        rows: list[Any] = []  # If `extend` fails, it keeps what came before.
        parsed = map(msgspec.structs.astuple, map(self._decode, messages))
        if not self._as_floats:
            with suppress(*_UNFIT):
                rows.extend(parsed)
            return len(rows), dict(zip(self.names, zip(*rows, strict=True), strict=False))
        try:  # Numbers alone go straight into an array.
            with suppress(*_UNFIT):
                rows.extend(starmap(struct.Struct(f"{len(self.names)}d").pack, parsed))
        except (struct.error, OverflowError):
            self._as_floats = False
            return self.leading(messages)
        table = np.frombuffer(b"".join(rows)).reshape(-1, len(self.names))
        return len(rows), dict(zip(self.names, table.T.copy(), strict=True))


class Runs:
    """How records are grouped decides only how fast they are read."""

    def __init__(self, as_floats: bool) -> None:
        """`as_floats` is false where a number may be a name or an id, whose every digit counts."""
        self._as_floats = as_floats
        self._shape: _Shape | None = None
        self._pause = self._paused_for = 0

    def split(self, records: Sequence[Raw], take: Take) -> Iterator[int]:
        """In order, call `take` with each run's start and columns, and yield the place of every other record.

        `take` raises Irregular to have a run's records yielded after all.
        """
        start = 0
        while start < len(records):
            if self._paused_for or len(records) - start < _SHORTEST:
                count = min(self._paused_for or _SHORTEST, len(records) - start)
                self._paused_for = max(self._paused_for - count, 0)
                yield from range(start, start + count)
            else:
                count, taken = self._offer(records[start : start + _LONGEST], start, take)
                # On a sparse stream every try fails, so try ever more rarely.
                self._pause = 0 if taken else min(2 * self._pause + 1, _MAX_PAUSE)
                if not taken:
                    self._paused_for = self._pause // 8
                    yield from range(start, start + count)
            start += count

    def _offer(self, records: Sequence[Any], start: int, take: Take) -> tuple[int, bool]:
        count = 0
        with suppress(Irregular):
            if type(records[0]) is dict:
                rows = list(takewhile(dict.__instancecheck__, records))
                count = len(rows)
                columns = columns_of(rows)
            else:
                count, columns = self._leading(records)
            if count >= _SHORTEST and columns and not columns.keys() >= ENVELOPE:
                take(start, columns)
                return count, True
        return max(count, 1), False

    def _leading(self, messages: Sequence[Any]) -> tuple[int, Columns]:
        if max(map(length_hint, messages)) > MAX_RECORD_BYTES:
            messages = list(takewhile(lambda message: length_hint(message) <= MAX_RECORD_BYTES, messages))
        count, columns = self._shape.leading(messages) if self._shape else (0, {})
        if not count and messages and (shape := self._shape_of(messages[0])):
            self._shape = shape
            return shape.leading(messages)
        return count, columns

    def _shape_of(self, message: Raw) -> _Shape | None:
        """A new shape, if the message has a field that the old one lacks."""
        known = self._shape.names if self._shape else []
        try:
            record = parse(message) if isinstance(message, bytes) else None
            if type(record) is not dict or len(record) > _MAX_WIDTH or record.keys() <= set(known):
                return None
            names = list(dict.fromkeys([*record, *known]))  # Fields that come and go stay known.
            return _Shape(names if len(names) <= 2 * len(record) else list(record), self._as_floats)
        except (Rejection, ValueError):  # A struct cannot have a name with a quote or a control character.
            return None
