"""How long after their records the latest labels came. It is only shown, and decides nothing."""

from typing import NamedTuple

import numpy as np

from mistakebound.join.state import LAGS
from mistakebound.numerics.arrays import Record
from mistakebound.numerics.compiler import compiled


class Delay(NamedTuple):
    records: int
    seconds: float  # 0 where messages have no times.


@compiled
def note(status: Record, entry: Record, time: int) -> None:
    at = status.lag_count % LAGS
    status.record_lags[at] = max(status.arrivals - 1 - entry.number, 0)
    status.time_lags[at] = max(time - entry.time, 0) if entry.time > 0 and time > 0 else 0
    status.lag_count += 1


def usual(status: Record) -> Delay | None:
    """The medians."""
    if not status.lag_count:
        return None
    records, times = (np.median(status[name][: status.lag_count]) for name in ("record_lags", "time_lags"))
    return Delay(round(records), float(times) / 1000)
