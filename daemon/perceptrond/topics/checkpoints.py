"""Which of a model's commits are kept, so that it can go back to them."""

from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import accumulate

MOST_CHECKPOINTS = 12
STEPS = 288  # In the time that is kept: a quarter of an hour each, in three days.


def is_due(times: Sequence[float], now: float, keep: float) -> bool:
    """`times` are those of the checkpoints that there are, oldest first, and `keep` is in seconds."""
    return not times or abs(now - times[-1]) >= keep / STEPS


def thinned(times: Sequence[float], keep: float) -> list[int]:
    """The places of those to keep: the first, the last, one that is `keep` old, and the best spread between.

    The gap that a checkpoint would leave is weighed against its age, so they grow sparser as they grow older.
    """
    times = list(accumulate(reversed(times), min))[::-1]  # An earlier owner's clock may have been ahead.
    now, last = times[-1], len(times) - 1
    kept = [at for at in range(last + 1) if at in (0, last) or now - times[at + 1] < keep]
    oldest_needed = max((at for at in kept if now - times[at] >= keep), default=0)

    def loss(place: int) -> float:
        before, after = times[kept[place - 1]], times[kept[place + 1]]
        return (after - before) / (min(now - after, keep / 3) + keep / STEPS)

    while len(kept) > MOST_CHECKPOINTS:
        del kept[min((place for place in range(1, len(kept) - 1) if kept[place] > oldest_needed), key=loss)]
    return kept


def as_text(seconds: float) -> str:
    return (
        datetime.fromtimestamp(round(seconds, 3), UTC)
        .isoformat(timespec="milliseconds")
        .replace("+00:00", "Z")
    )
