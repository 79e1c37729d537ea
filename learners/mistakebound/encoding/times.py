"""Reading times. As a feature, one means its weekday and hour, by the clock that it was written with."""

import re
from datetime import UTC, date, datetime, time, timedelta
from typing import Any, NamedTuple

import numpy as np

from mistakebound.encoding import values
from mistakebound.rejection import Reason, Rejection, quoted

WEEKDAYS = tuple(f"on {day}day" for day in ("Mon", "Tues", "Wednes", "Thurs", "Fri", "Satur", "Sun"))
TYPES = (date, time, np.datetime64)

_DATE = re.compile(r"\d{4}[-/]\d\d[-/]\d\d|\d{8}T")
_CLOCK = re.compile(r"\d\d:\d\d:\d\d")
_EPOCH = datetime(1970, 1, 1)
_EPOCH_IN_UTC, _MILLISECOND = _EPOCH.replace(tzinfo=UTC), timedelta(milliseconds=1)
_MOST_SECONDS = 1e11  # The year 5138. As milliseconds it is 1973.


class Time(NamedTuple):
    weekday: str | None
    hour: float | None


def of_object(value: date | time | np.datetime64) -> Time:
    if value != value:  # numpy's and pandas' "not a time".
        return Time(None, None)
    if isinstance(value, np.datetime64):
        item = value.item() if value.dtype == "M8[D]" else value.astype("M8[us]").item()
        return of_object(item) if isinstance(item, date) else Time(None, None)
    return Time(
        WEEKDAYS[value.weekday()] if isinstance(value, date) else None,
        value.hour + value.minute / 60 if isinstance(value, datetime | time) else None,
    )


def of_text(text: str) -> Time | None:
    return None if (value := _parsed(text)) is None else of_object(value)


def of_epoch(ticks: float) -> Time:
    return Time(None, None) if (value := _since_epoch(ticks)) is None else of_object(value)


def instant(name: str, value: Any) -> int | None:
    """When something happened, in epoch milliseconds from 1, or None. With no zone, a time is in UTC."""
    moment: object
    if isinstance(value, TYPES):
        if value != value:
            return None
        moment = value.astype("M8[us]").item() if isinstance(value, np.datetime64) else value
    elif not (type(value) is str and (moment := _parsed(value))):
        meant = values.meaning(name, value)
        if meant is None:
            return None
        moment = _parsed(meant) if isinstance(meant, str) else _since_epoch(meant)
    if not isinstance(moment, date) or isinstance(value, bool):
        cause = "not a time such as 2026-01-31T09:00:00Z, or epoch seconds or milliseconds"
    else:
        moment = moment if isinstance(moment, datetime) else datetime.combine(moment, time())
        if (since := moment - (_EPOCH if moment.tzinfo is None else _EPOCH_IN_UTC)).days >= 0:
            return max(since // _MILLISECOND, 1)
        cause = "before 1970, where record time begins"
    raise Rejection(Reason.BAD_VALUE, f"the time in field {quoted(name)} is {quoted(value)}: {cause}")


def _parsed(text: str) -> date | time | None:
    """ISO 8601: a date, a time of day, or both. None for any other text."""
    try:
        if _DATE.match(text):
            text = text.upper().replace("/", "-").removesuffix(" UTC")
            return (date if len(text) == len("2026-01-31") else datetime).fromisoformat(text)
        return time.fromisoformat(text) if _CLOCK.match(text) else None
    except ValueError:
        return None


def _since_epoch(ticks: float) -> datetime | None:
    """In UTC. Its size tells seconds from thousandths, millionths and billionths of one."""
    for per_second in (1, 1e3, 1e6, 1e9):
        if -_MOST_SECONDS / 2 < ticks / per_second < _MOST_SECONDS:
            return _EPOCH + timedelta(0, ticks / per_second)
    return None


def as_text(value: date | time | np.datetime64) -> str | None:
    return None if value != value else str(value) if isinstance(value, np.datetime64) else value.isoformat()
