"""The stream's own time, which a few wrong stamps cannot move.

It is the median of the latest stamps, or the last one if that is only a little later. A message is judged
once as many have followed it as came before, so that a true jump in time makes no message wrong.
"""

import bisect

import msgspec

REACH = 8  # So many wrong stamps in a row change nothing. One more is taken for the truth.
_TOLERANCE = 60_000  # In milliseconds, as are all times here.


class Time(msgspec.Struct):
    """What a snapshot keeps of the clock."""

    now: int = 0
    since: int = 0  # When time began, or last stepped back.
    stamps: list[int] = []
    ids: list[str | None] = []  # Of the record or label that each stamp made wait.
    wrong: int = 0

    def __post_init__(self) -> None:
        if not len(self.stamps) == len(self.ids) <= 2 * REACH + 1:
            raise ValueError("the clock's stamps are miscounted")


class Clock:
    def __init__(self, time: Time, timeout: float) -> None:
        self.time, self._tolerance = time, min(_TOLERANCE, timeout / 10)
        self._sorted = sorted(time.stamps)

    def tick(self, stamp: int, waits: str | None) -> str | None:
        """Take a message's stamp. Returns the id of an earlier one whose own has now turned out wrong."""
        time, ordered = self.time, self._sorted
        if stamp <= 0:  # Kafka's "none", or a clock that was never set.
            time.wrong += 1
            return None
        time.stamps.append(stamp)
        time.ids.append(waits)
        bisect.insort(ordered, stamp)
        if len(ordered) > 2 * REACH + 1:
            ordered.remove(time.stamps.pop(0))
            del time.ids[0]
        median = ordered[(len(ordered) - 1) // 2]
        now = stamp if median < stamp <= median + self._tolerance else median
        if not time.since or now < time.now - 2 * self._tolerance:
            time.since = now
        time.now = now
        if len(ordered) > REACH:
            error = time.stamps[-REACH - 1] - median
            if error > self._tolerance or (-error > self._tolerance and len(ordered) > 2 * REACH):
                time.wrong += 1
                return time.ids[-REACH - 1]
        return None

    def age(self, stamp: int) -> int:
        """How long something has waited. A stamp that is missing, or ahead of all others, says nothing."""
        believed = stamp > 0 and self._sorted and stamp <= self._sorted[-1] + self._tolerance
        return self.time.now - (stamp if believed else self.time.since)
