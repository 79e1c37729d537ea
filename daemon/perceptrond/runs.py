"""Finds the runs of a batch whose records have the same fields, and hands each over as columns."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from itertools import takewhile
from operator import length_hint
from typing import Any

import msgspec

from mistakebound.columns import Columns, Irregular, columns_of
from mistakebound.rejection import MAX_RECORD_BYTES, Rejection
from perceptrond.records import ENVELOPE, Raw, parse

Take = Callable[[int, Columns], None]

_SHORTEST = 16  # Below this, a run's fixed costs outweigh its savings.
_LONGEST = 1024
_MAX_WIDTH = 4096
_MAX_PAUSE = 1 << 14


class Runs:
    """How records are grouped decides only how fast they are read."""

    def __init__(self) -> None:
        self._names: list[str] = []
        self._decode: Callable[[Any], Any] | None = None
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
        is_parsed = type(records[0]) is dict
        run = list(takewhile(dict.__instancecheck__, records)) if is_parsed else self._decoded(records)
        if len(run) >= _SHORTEST:
            with suppress(Irregular):
                if is_parsed:
                    columns = columns_of(run)
                else:
                    columns = dict(zip(self._names, zip(*run, strict=True), strict=True))
                if columns and not columns.keys() >= ENVELOPE:
                    take(start, columns)
                    return len(run), True
        return max(len(run), 1), False

    def _decoded(self, messages: Sequence[Any]) -> list[tuple[Any, ...]]:
        """The leading messages that have no field but the known ones. As structs they parse much faster."""
        if max(map(length_hint, messages)) > MAX_RECORD_BYTES:
            messages = list(takewhile(lambda message: length_hint(message) <= MAX_RECORD_BYTES, messages))
        rows = self._leading_rows(messages)
        if not rows and messages and self._learn_names(messages[0]):
            rows = self._leading_rows(messages)
        return rows

    def _leading_rows(self, messages: Sequence[Any]) -> list[tuple[Any, ...]]:
        rows: list[tuple[Any, ...]] = []
        if self._decode:
            with suppress(msgspec.DecodeError, TypeError, ValueError, RecursionError):
                rows.extend(
                    map(msgspec.structs.astuple, map(self._decode, messages))
                )  # Keeps what came first.
        return rows

    def _learn_names(self, message: Raw) -> bool:
        try:
            record = parse(message) if isinstance(message, bytes) else None
        except Rejection:
            return False
        if type(record) is not dict or len(record) > _MAX_WIDTH or record.keys() <= set(self._names):
            return False
        names = list(dict.fromkeys([*record, *self._names]))  # Fields that come and go stay known.
        if len(names) > 2 * len(record):
            names = list(record)
        renames = {f"field{i}": name for i, name in enumerate(names)}
        try:
            fields = [(field, Any, None) for field in renames]
            struct = msgspec.defstruct("Row", fields, rename=renames, forbid_unknown_fields=True, gc=False)
        except ValueError:  # A name with a quote or a control character.
            return False
        self._names, self._decode = names, msgspec.json.Decoder(struct).decode
        return True
