"""Times, as texts, objects or epoch numbers."""

from datetime import UTC, date, datetime, time, timedelta
from typing import Any

import numpy as np

from mistakebound.encoding import spellings, values
from mistakebound.encoding.spellings import Written
from mistakebound.rejection import Reason, Rejection, quoted

WEEKDAYS = tuple(f"on {day}day" for day in ("Mon", "Tues", "Wednes", "Thurs", "Fri", "Satur", "Sun"))
TYPES = (date, time, np.datetime64)
LEAST_EPOCH = 1e9

_EPOCH = datetime(1970, 1, 1)
_EPOCH_IN_UTC, _MILLISECOND = _EPOCH.replace(tzinfo=UTC), timedelta(milliseconds=1)
_MOST_SECONDS = 1e11  # The year 5138. As milliseconds it is 1973.
_PER_SECOND = (1, 1e3, 1e6, 1e9)
_NO_TIME = Written(None, None)


def of_object(value: date | time | np.datetime64) -> Written:
    if value != value:  # numpy's and pandas' "not a time".
        return _NO_TIME
    if isinstance(value, np.datetime64):
        item = value.item() if value.dtype == "M8[D]" else value.astype("M8[us]").item()
        return of_object(item) if isinstance(item, date) else _NO_TIME
    if isinstance(value, time):
        return Written(None, value.hour + value.minute / 60)
    if isinstance(value, datetime):
        return Written(value, value.hour + value.minute / 60)
    return Written(datetime.combine(value, time()), None)


def of_epoch(ticks: float) -> Written:
    """In UTC. Its size tells seconds from thousandths, millionths and billionths of one."""
    for per_second in _PER_SECOND:
        if -_MOST_SECONDS / 2 < ticks / per_second < _MOST_SECONDS:
            return of_object(_EPOCH + timedelta(0, ticks / per_second))
    return _NO_TIME


def is_epoch(number: float) -> bool:
    """Whether it has the size of a time from 2001 to 2039."""
    return number >= LEAST_EPOCH and any(LEAST_EPOCH <= number / each < 2.2e9 for each in _PER_SECOND)


def milliseconds(moment: datetime) -> int:
    """Since the epoch. With no zone, a time is in UTC."""
    return (moment - (_EPOCH if moment.tzinfo is None else _EPOCH_IN_UTC)) // _MILLISECOND


def instant(name: str, value: Any, order: str | None = None) -> int | None:
    """When something happened, in epoch milliseconds from 1, or None."""
    if isinstance(value, TYPES):
        if (written := of_object(value)) is _NO_TIME:
            return None
    elif type(value) is str and (spelled := spellings.read(value, order)):
        written = spelled
    elif (meant := values.meaning(name, value)) is None:
        return None
    else:
        written = (spellings.read(meant, order) or _NO_TIME) if isinstance(meant, str) else of_epoch(meant)
    cause, mend = "before 1970, where record time begins", ""
    if not written.moment or not written.has_day or isinstance(value, bool):
        cause = "not a time such as 2026-01-31T09:00:00Z, or epoch seconds or milliseconds"
    elif written.or_else:
        cause, mend = (
            "its day and its month could be either way round",
            "; name their order with {date_order}",
        )
    elif (since := milliseconds(written.moment)) >= 0:
        return max(since, 1)
    raise Rejection(
        Reason.BAD_VALUE, f"the time in field {quoted(name)} is {quoted(value)}: {cause}", mend, field=name
    )


def as_text(value: date | time | np.datetime64) -> str | None:
    return None if value != value else str(value) if isinstance(value, np.datetime64) else value.isoformat()
