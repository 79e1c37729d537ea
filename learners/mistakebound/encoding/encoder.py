"""Blocks of records into examples. It alone chooses between columns and rows, which give the same."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby
from typing import Any, Literal, NamedTuple

from mistakebound.encoding import columns, rows
from mistakebound.encoding.columns import Columns, Irregular
from mistakebound.encoding.examples import UNLABELLED, Builder, Examples
from mistakebound.encoding.labels import ClassNames
from mistakebound.encoding.roles import Fields, Id
from mistakebound.rejection import Reason, Rejection, quoted
from mistakebound.settings import Settings

Record = dict[str, Any] | Rejection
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


class Encoded(NamedTuple):
    """A position counts the records of all the blocks. Each gives an example or a rejection."""

    end: int  # The position after the last.
    examples: Examples
    positions: list[int]
    ids: list[Id]
    rejections: list[tuple[int, Rejection]]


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
    def __init__(self, start: int) -> None:
        self.builder, self.start, self.end = Builder(), start, start
        self.positions: list[int] = []
        self.ids: list[Id] = []
        self.rejections: list[tuple[int, Rejection]] = []

    def encoded(self) -> Encoded:
        return Encoded(self.end, self.builder.examples(), self.positions, self.ids, self.rejections)


class Encoder:
    def __init__(self, settings: Settings, classes: ClassNames | None = None) -> None:
        """`classes` are those of the learner that is to take the labels, if it has many."""
        self.fields = Fields(settings, classes)
        self._label, self._in_ball = settings.label, settings.scale == "none"
        self._role_of = self.fields.role_of if self.fields.roles else None
        self._backoff = Backoff()

    def encode(self, blocks: Iterable[Block], labels: Labelling = "optional") -> Iterator[Encoded]:
        """In pieces of bounded size, since a small record may have many long names. No record is changed."""
        piece = _Piece(0)
        for run in self._runs(blocks):
            if piece.builder.size > _PIECE_SIZE:
                yield piece.encoded()
                piece = _Piece(piece.end)
            if self._add_columns(piece, run, labels):
                continue
            for record in run.records() if isinstance(run, Table) else run:
                if piece.builder.size > _PIECE_SIZE:
                    yield piece.encoded()
                    piece = _Piece(piece.end)
                self._add_row(piece, record, labels)
        if piece.end > piece.start:
            yield piece.encoded()

    def features(self, record: dict[str, Any]) -> dict[str, float]:
        return self._features(self.fields.split(record)[0])

    def _features(self, fields: dict[str, Any]) -> dict[str, float]:
        return rows.features(fields, self._role_of, self.fields.reading, self._in_ball)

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
        start = piece.end
        with suppress(Irregular):
            cells = run.columns if isinstance(run, Table) else columns.columns_of(run)
            cells, labels, ids = self.fields.split_columns(cells, size, labelling != "unread")
            if labelling != "required" or labels.all():
                table = columns.features(cells, size, self.fields.role_of, self.fields.reading, self._in_ball)
                piece.builder.add_table(*table, self.fields.weights(cells, size), labels)
                piece.end += size
                piece.positions += range(start, piece.end)
                piece.ids += ids
        self._backoff.note(piece.end > start)
        return piece.end > start

    def _add_row(self, piece: _Piece, record: Record, labelling: Labelling) -> None:
        try:
            if isinstance(record, Rejection):
                raise record
            fields, value, identity = self.fields.split(record)
            label = UNLABELLED if labelling == "unread" else self.fields.labels.read(value)
            if label == UNLABELLED and labelling == "required":
                cause = f"there is no label in field {quoted(self._label)}"
                raise Rejection(Reason.NO_LABEL, cause, "; {label} names its field")
            piece.builder.add(self._features(fields), label, self.fields.weight(fields))
            piece.positions.append(piece.end)
            piece.ids.append(identity)
        except Rejection as rejection:
            piece.rejections.append((piece.end, rejection.with_traceback(None)))
        piece.end += 1
