"""The stream's own time, in milliseconds, which a few wrong stamps cannot move.

It is the median of the latest stamps, or the last one if that is only a little later. A message is judged
once as many have followed it as came before, so that a true jump in time makes no message wrong.
"""

import numpy as np

from mistakebound.join.state import STAMPS
from mistakebound.numerics.arrays import Ints, Record
from mistakebound.numerics.compiler import compiled, never_inline

REACH = STAMPS // 2  # So many wrong stamps in a row change nothing. One more is taken for the truth.


@compiled
def tick(clock: Record, timeout: float, stamp: int, key: np.uint64) -> np.uint64:
    """Take a message's stamp. Returns the key of an earlier one whose own has now turned out wrong, or 0."""
    if stamp <= 0:  # Kafka's "none", or a clock that was never set.
        clock.wrong_clocks += 1
        return np.uint64(0)
    tolerance, count = _tolerance(timeout), min(clock.stamp_count + 1, STAMPS)
    clock.stamped[clock.stamp_count % STAMPS] = key
    remember(clock.stamps, clock.sorted_stamps, clock.stamp_count, stamp)
    clock.stamp_count += 1
    median = clock.sorted_stamps[(count - 1) // 2]
    now = stamp if median < stamp <= median + tolerance else median
    if not clock.since or now < clock.now - 2 * tolerance:  # Time begins, or steps back.
        clock.since = now
    clock.now = now
    if count > REACH:
        middle = (clock.stamp_count - REACH - 1) % STAMPS
        error = clock.stamps[middle] - median
        is_far = error > tolerance or (-error > tolerance and count == STAMPS)
        if is_far and _is_out_of_order(clock.stamps, middle, median, tolerance):
            clock.wrong_clocks += 1
            return clock.stamped[middle]
    return np.uint64(0)


@compiled
def _is_out_of_order(stamps: Ints, middle: int, median: int, tolerance: float) -> bool:
    """Whether the stream comes back from a stamp that is ahead, or had passed one that is behind.

    Each wrong stamp moves the median by a place, which on a slow stream takes it far from sound ones too.
    """
    side = 1 if stamps[middle] > median else -1
    for step in range(1, REACH + 1):
        other = stamps[(middle + STAMPS + side * step) % STAMPS]
        if side * (stamps[middle] - other) > tolerance and side * (median - other) <= tolerance:
            return True
    return False


@compiled
def age(clock: Record, timeout: float, stamp: int) -> int:
    """How long something has waited. A stamp that is missing, or ahead of all others, says nothing."""
    count = min(clock.stamp_count, STAMPS)
    believed = stamp > 0 and count > 0 and stamp <= clock.sorted_stamps[count - 1] + _tolerance(timeout)
    return clock.now - (stamp if believed else clock.since)


@compiled
def _tolerance(timeout: float) -> float:
    return min(60_000.0, timeout / 10)


@compiled
def remember(ring: Ints, ordered: Ints, taken: int, value: int) -> None:
    """Keep the latest values in a ring, and in order too."""
    never_inline()
    at, count = min(taken, len(ring)), min(taken + 1, len(ring))
    if at == count:
        at = count - 1
        while at and ordered[at] != ring[taken % count]:
            at -= 1
    while at and ordered[at - 1] > value:
        ordered[at] = ordered[at - 1]
        at -= 1
    while at + 1 < count and ordered[at + 1] < value:
        ordered[at] = ordered[at + 1]
        at += 1
    ordered[at] = ring[taken % len(ring)] = value
