"""Blocks of records into events. It alone chooses between columns and rows, which give the same."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby
from typing import Any, Literal

import numpy as np

from mistakebound.encoding import columns, rows
from mistakebound.encoding.columns import Columns, Irregular
from mistakebound.encoding.events import EITHER, LABEL_OR_REJECTED, ONLY_LABEL, UNSAID, Events
from mistakebound.encoding.examples import MISSING, UNLABELLED, Builder
from mistakebound.encoding.labels import MINUS_ONE
from mistakebound.encoding.roles import Fields, Id, LabelOnly, Unsaid
from mistakebound.encoding.stamps import Stamps
from mistakebound.numerics.arrays import Ints
from mistakebound.rejection import Reason, Rejection, quoted
from mistakebound.settings import Settings

Record = dict[str, Any] | Rejection
Keys = Sequence[bytes | None]  # By position. A message with no id of its own goes by its key.
Labelling = Literal["required", "optional", "unread"]

SHORTEST_RUN = 16  # Below this, the columns' fixed costs outweigh their savings.
LONGEST_RUN = 1024
_PIECE_SIZE = 1 << 20  # Some tens of megabytes, and a fraction of a second.
_MAX_PAUSE = 1 << 14


@dataclass(frozen=True)
class Table:
    """A run of records as columns, which can give their dicts back."""

    size: int
    columns: Columns
    records: Callable[[], Iterable[Record]]

    def __len__(self) -> int:
        return self.size


Block = Sequence[Record] | Table


class Backoff:
    """On a stream where a fast path never applies, it is tried ever more rarely."""

    def __init__(self) -> None:
        self.pause = self._left = 0

    def allows(self, records: int) -> bool:
        waiting, self._left = self._left, max(self._left - records, 0)
        return not waiting

    def note(self, worked: bool) -> None:
        self.pause = 0 if worked else min(2 * self.pause + 1, _MAX_PAUSE)
        self._left = self.pause // 8


class _Piece:
    def __init__(self, start: int, keys: Keys) -> None:
        self.keys = keys
        self.builder, self.start, self.end = Builder(), start, start
        self.positions: list[int] = []
        self.ids: list[Id] = []
        self.kinds = bytearray()
        self.times: list[int] = []
        self.rejections: list[tuple[int, Rejection]] = []
        self.doubts: dict[int, Rejection] = {}


class Encoder:
    """It keeps no state that changes a result, so it may run ahead of the model, on another thread."""

    def __init__(self, settings: Settings, joins: bool = False) -> None:
        """With `joins`, a message that has an id may be a label for an earlier record."""
        self.fields, self._settings = Fields(settings), settings
        self._in_ball, self._joins = settings.scale == "none", joins and settings.id is not None
        self._stamps = Stamps(settings) if (joins or settings.entity) and settings.time_fields() else None
        self._backoff = Backoff()
        self.takes_any_numbers = not (self._in_ball or settings.event_time)  # And never one against another.

    def encode(
        self, blocks: Iterable[Block], labels: Labelling = "optional", keys: Keys = ()
    ) -> Iterator[Events]:
        """In pieces of bounded size, since a small record may have many long names. No record is changed."""
        piece = _Piece(0, keys if self._joins else ())
        for run in self._runs(blocks):
            if piece.builder.size > _PIECE_SIZE:
                yield self._events(piece)
                piece = _Piece(piece.end, piece.keys)
            if self._add_columns(piece, run, labels):
                continue
            for record in run.records() if isinstance(run, Table) else run:
                if piece.builder.size > _PIECE_SIZE:
                    yield self._events(piece)
                    piece = _Piece(piece.end, piece.keys)
                self._add_row(piece, record, labels)
        if piece.end > piece.start:
            yield self._events(piece)

    def _events(self, piece: _Piece) -> Events:
        examples, classes = piece.builder.examples(), self.fields.labels.take_names()
        minus_ones = examples.labels == MINUS_ONE
        examples.labels[minus_ones] = -1
        kinds = np.frombuffer(piece.kinds, np.int8)
        times = np.array(piece.times, np.int64) if piece.times else None
        return Events(
            piece.end,
            examples,
            piece.positions,
            piece.ids,
            piece.rejections,
            kinds,
            piece.doubts,
            classes,
            times,
            minus_ones=minus_ones,
        )

    def features(self, record: dict[str, Any]) -> dict[str, float]:
        return self._features(self.fields.split(record)[0])

    def _features(self, fields: dict[str, Any]) -> dict[str, float]:
        return rows.features(fields, self.fields.reading, self._in_ball)

    def _runs(self, blocks: Iterable[Block]) -> Iterator[Block]:
        for block in blocks:
            if isinstance(block, Table) or len(block) < SHORTEST_RUN:
                yield block
                continue
            for start in range(0, len(block), LONGEST_RUN):
                part = block[start : start + LONGEST_RUN]
                yield from (list(run) for _, run in groupby(part, Rejection.__instancecheck__))

    def _add_columns(self, piece: _Piece, run: Block, labelling: Labelling) -> bool:
        size = len(run)
        if size < SHORTEST_RUN or not self._backoff.allows(size):
            return False
        start, joins = piece.end, self._joins and labelling != "unread"
        with suppress(Irregular):
            given = run.columns if isinstance(run, Table) else columns.columns_of(run)
            cells, labels, ids = self.fields.split_columns(given, size, labelling != "unread")
            if piece.keys and None in ids:
                ids = list(map(self.fields.id_or_key, ids, piece.keys[start : start + size]))
            if labelling != "required" or labels.all():
                table = columns.features(cells, size, self.fields.reading, self._in_ball)
                kinds = self._kinds(run, labels, ids, *table[:2]) if joins else bytes(size)
                times: Sequence[int] = ()
                if self._stamps and (labelling != "unread" or self._settings.entity):
                    times, kinds = self._dated(self._stamps, given, labels, ids, kinds)
                piece.builder.add_table(*table, self.fields.weights(cells, size), labels)
                piece.kinds += _with_unsaid(kinds, run, labels)
                piece.times += times
                piece.end += size
                piece.positions += range(start, piece.end)
                piece.ids += ids
        self._backoff.note(piece.end > start)
        return piece.end > start

    def _kinds(self, run: Block, labels: Ints, ids: list[Id], names: list[str], numbers: Ints) -> bytes:
        """Raises Irregular where a message may be only a label, or lacks the id that it needs."""
        kinds = bytes(len(run)) if isinstance(run, Table) else bytes(map(LabelOnly.__instancecheck__, run))
        empty = numbers == MISSING
        if self._stamps:
            empty = np.array([*map(self._stamps.is_feature, names), True])[numbers]
        bare = np.frombuffer(kinds, bool) | empty.all(axis=0)
        waits = self._settings.label_wait > 0  # Then the join takes a label with no features for a late one.
        if (bare & ~(waits & (labels != UNLABELLED))).any() or (waits and None in ids):
            raise Irregular
        return (
            (bare & [each is not None for each in ids] | np.frombuffer(kinds, bool)).tobytes()
            if self._stamps
            else kinds
        )

    def _dated(
        self, stamps: Stamps, given: Columns, labels: Ints, ids: list[Id], kinds: bytes
    ) -> tuple[Sequence[int], bytes]:
        labelled = [
            label != UNLABELLED and each is not None for label, each in zip(labels.tolist(), ids, strict=True)
        ]
        times, only_labels = stamps.of_columns(
            self.fields.flat_columns(given), labelled, list(map(bool, kinds))
        )
        return times, bytes(only_labels)

    def _add_row(self, piece: _Piece, record: Record, labelling: Labelling) -> None:
        try:
            if isinstance(record, Rejection):
                raise record
            fields, value, identity = self.fields.split(record)
            if piece.keys:
                identity = self.fields.id_or_key(identity, piece.keys[piece.end])
            label = UNLABELLED if labelling == "unread" else self.fields.labels.spelled(value)
            kind = self._kind(record, label, identity, labelling)
            features: dict[str, float] = {}
            weight = 1.0
            try:
                if kind == EITHER:
                    features, weight = self._features(fields), self.fields.weight(fields)
            except Rejection as rejection:  # A label needs none of the fields that come with it.
                if not (self._joins and label and identity is not None):
                    raise
                kind, piece.doubts[piece.end] = LABEL_OR_REJECTED, rejection.with_traceback(None)
            stamp = None
            if self._stamps and (labelling != "unread" or self._settings.entity):
                labelled = label != UNLABELLED and identity is not None
                bare = kind == EITHER and labelled and all(map(self._stamps.is_feature, features))
                stamp, only_label = self._stamps.of_row(
                    self.fields.flat(record), labelled, bare or kind == ONLY_LABEL
                )
                kind = ONLY_LABEL if only_label else kind
            waits = self._joins and self._settings.label_wait and labelling != "unread"
            if waits and identity is None and not (label and features):
                cause = f"there is no id in field {quoted(self._settings.id)}"
                raise Rejection(Reason.BAD_ID, f"{cause}, so record and label cannot be paired")
            piece.builder.add(features, label, weight)
            piece.positions.append(piece.end)
            piece.ids.append(identity)
            piece.kinds.append(_unless_unsaid(kind, record, label))
            if stamp is not None:
                piece.times.append(stamp)
        except Rejection as rejection:
            piece.rejections.append((piece.end, rejection.with_traceback(None)))
        piece.end += 1

    def _kind(self, record: dict[str, Any], label: int, identity: Id, labelling: Labelling) -> int:
        only_label = self._joins and type(record) is LabelOnly
        if (only_label and label) or (
            self._joins and identity is not None and self.fields.is_only_a_label(record)
        ):
            return ONLY_LABEL
        if label != UNLABELLED:
            return EITHER
        field = quoted(self._settings.label)
        if only_label:
            raise Rejection(Reason.NO_LABEL, f"a message that can only be a label has none in field {field}")
        if labelling == "required":
            raise Rejection(
                Reason.NO_LABEL, f"there is no label in field {field}", "; {label} names its field"
            )
        return EITHER


def _with_unsaid(kinds: bytes, run: Block, labels: Ints) -> bytes:
    if isinstance(run, Table) or Unsaid not in map(type, run):
        return kinds
    return bytes(map(_unless_unsaid, kinds, run, labels.tolist()))


def _unless_unsaid(kind: int, record: Record, label: int) -> int:
    return UNSAID if type(record) is Unsaid and kind == EITHER and label < 0 else kind
