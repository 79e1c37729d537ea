"""A piece of the stream as a model takes it: an example, an id and a time for each usable message."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from mistakebound.encoding.examples import Examples
from mistakebound.encoding.roles import Id
from mistakebound.numerics.arrays import Ints
from mistakebound.rejection import Rejection

# What a message may be. One with a label and features is a record or a late label, as its id decides.
# UNSAID is either too, but where it is a record, it has no label yet.
EITHER, ONLY_LABEL, LABEL_OR_REJECTED, UNSAID = range(4)
UNDATED = -2  # The time of a message that needs none, and takes the stream's. Kafka's "none" is −1.


@dataclass(slots=True)
class Events:
    """A position counts the messages of a batch. Each gives an event or a rejection."""

    end: int  # The position after the last.
    examples: Examples
    positions: list[int]
    ids: list[Id]
    rejections: list[tuple[int, Rejection]] = field(default_factory=list)
    kinds: Ints | None = None  # Where there are ids. ONLY_LABEL with no label withdraws its record.
    doubts: dict[int, Rejection] = field(default_factory=dict)  # By position, for each LABEL_OR_REJECTED.
    classes: list[str] = field(default_factory=list)  # The names of the examples' labels, from 1.
    times: Ints | None = None  # In milliseconds.
    skipped: Ints | None = None  # Whether each had a label that is to be passed over.
    minus_ones: Ints | None = None  # Whether each label was written as −1.

    def without(self, rejected: dict[int, Rejection]) -> Self:
        """`rejected` is by event."""
        kept = [event for event in range(len(self.positions)) if event not in rejected]
        more = [(self.positions[event], why) for event, why in rejected.items()]
        return self._only(kept, self.end, sorted(self.rejections + more, key=lambda each: each[0]))

    def cut(self, firsts: list[int]) -> Iterator[Self]:
        """In pieces. Each of these events begins a new one."""
        start, count = 0, len(self.positions)
        for first, last in zip([0, *firsts], [*firsts, count], strict=True):
            end = self.positions[last] if last < count else self.end
            rejections = [each for each in self.rejections if start <= each[0] < end]
            yield self._only(list(range(first, last)), end, rejections) if firsts else self
            start = end

    def _only(self, kept: list[int], end: int, rejections: list[tuple[int, Rejection]]) -> Self:
        return replace(
            self,
            end=end,
            examples=self.examples.select(kept),
            positions=[self.positions[event] for event in kept],
            ids=[self.ids[event] for event in kept],
            rejections=rejections,
            minus_ones=None if self.minus_ones is None else self.minus_ones[kept],
            kinds=None if self.kinds is None else self.kinds[kept],
            skipped=None if self.skipped is None else self.skipped[kept],
            times=None if self.times is None else self.times[np.array(kept, int)],
        )
