"""Many JSON messages at once: each run that has the same fields is parsed straight into columns."""

import struct
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import starmap, takewhile
from operator import length_hint
from typing import Any

import msgspec
import numpy as np

from mistakebound.encoding.columns import Columns
from mistakebound.encoding.encoder import LONGEST_RUN, SHORTEST_RUN, Backoff, Block, Record, Table
from mistakebound.rejection import MAX_RECORD_BYTES, Rejection
from perceptrond.messages.batch import Payload
from perceptrond.messages.json import ENVELOPE, as_record, parse

# A struct seeks each field from the last one found, which is slow where many come in a changing order.
_MAX_WIDTH, _MAX_WIDTH_IN_ANY_ORDER = 1 << 14, 4096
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
        if len(self.names) > _MAX_WIDTH_IN_ANY_ORDER and not all(map(self._is_in_order, messages[-1:])):
            return 0, {}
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

    def _is_in_order(self, message: Payload) -> bool:
        record, names = as_record(message), iter(self.names)
        return type(record) is dict and all(name in names for name in record)


class JsonRuns:
    """How messages are grouped decides only how fast they are read."""

    def __init__(self, as_floats: bool) -> None:
        """`as_floats` is false where a number may be a name or an id, whose every digit counts."""
        self._as_floats = as_floats
        self._shape: _Shape | None = None
        self._backoff, self._wasted = Backoff(), False

    def blocks(self, payloads: Sequence[Payload]) -> Iterator[Block]:
        start = 0
        while run := payloads[start : start + LONGEST_RUN]:
            if len(run) < SHORTEST_RUN or type(run[0]) is dict or not self._backoff.allows(len(run)):
                yield list(map(as_record, run))
            else:
                count, columns = self._leading(run)
                # What fits no shape goes a few at a time, so that one odd message costs little.
                run, self._wasted = run[: count if count >= SHORTEST_RUN else self._backoff.pause + 1], False
                if count >= SHORTEST_RUN and columns and not columns.keys() >= ENVELOPE:
                    yield Table(count, columns, partial(self._again, run))
                else:
                    yield self._again(run)
                self._backoff.note(not self._wasted)
            start += len(run)

    def _again(self, payloads: Sequence[Payload]) -> list[Record]:
        self._wasted = True
        return list(map(as_record, payloads))

    def _leading(self, messages: Sequence[Any]) -> tuple[int, Columns]:
        if max(map(length_hint, messages)) > MAX_RECORD_BYTES:
            messages = list(takewhile(lambda message: length_hint(message) <= MAX_RECORD_BYTES, messages))
        count, columns = self._shape.leading(messages) if self._shape else (0, {})
        if not count and messages and (shape := self._shape_of(messages[0])):
            self._shape = shape
            return shape.leading(messages)
        return count, columns

    def _shape_of(self, message: Payload) -> _Shape | None:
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
