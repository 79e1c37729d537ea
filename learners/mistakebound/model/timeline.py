"""When a model's labels came, and the spans of time whose labels it must pass over."""

from bisect import bisect_left
from dataclasses import replace

import numpy as np

from mistakebound.encoding.events import Events
from mistakebound.encoding.examples import UNLABELLED
from mistakebound.numerics.arrays import Ints

Span = tuple[int, int]  # In milliseconds of record time. Its end is not in it.


class Dated:
    """Events in which each label of a forgotten span has become its record's withdrawal."""

    def __init__(self, events: Events, last: int, forgotten: list[Span]) -> None:
        """A message with no time has that of the one before it, which for the first is `last`."""
        assert events.times is not None
        times = np.append(last, events.times).clip(0, 2**62 - 1)
        self._times = times[np.maximum.accumulate(np.arange(len(times)) * (times > 0))]
        if forgotten:
            labels, inside = (
                events.examples.labels,
                np.searchsorted(np.ravel(forgotten), self._times[1:], "right"),
            )
            skipped = (inside % 2 == 1) & (labels != UNLABELLED)
            events = replace(events, examples=events.examples.with_labels(labels * ~skipped), skipped=skipped)
        self.events, self._taken = events, 0

    def up_to(self, position: int) -> tuple[int, Ints]:
        """The last time before that position, and those of the labels since the call before."""
        new = slice(self._taken, bisect_left(self.events.positions, position))
        self._taken = new.stop
        return int(self._times[new.stop]), self._times[1:][new][
            self.events.examples.labels[new] != UNLABELLED
        ]


def overlap(spans: list[Span], span: Span) -> bool:
    return any(start < span[1] and span[0] < end for start, end in spans)


def united(spans: list[Span]) -> list[Span]:
    apart: list[Span] = []
    for start, end in sorted(spans):
        if apart and start <= apart[-1][1]:
            apart[-1] = apart[-1][0], max(end, apart[-1][1])
        else:
            apart.append((start, end))
    return apart


def covering(spans: list[Span], times: Ints, most: int = 16) -> list[Span]:
    """At most so many spans that hold those, and these times too. The widest gaps stay open.

    So a label with a wrong clock marks its own moment, and not all the time up to it.
    """
    if not len(times):
        return spans
    starts = np.sort(np.concatenate([np.array([start for start, _ in spans], np.int64), times]))
    ends = np.sort(np.concatenate([np.array([end for _, end in spans], np.int64), times + 1]))
    gaps = starts[1:] - ends[:-1]
    open_ = (gaps > 0).nonzero()[0]
    cuts = np.sort(open_[gaps[open_].argsort(kind="stable")[1 - most :]])
    return list(zip(starts[np.append(0, cuts + 1)].tolist(), ends[np.append(cuts, -1)].tolist(), strict=True))
