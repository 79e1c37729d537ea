"""A time means its weekday and its hour of day, by the clock that it was written with."""

import re
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

import numpy as np

WEEKDAYS = tuple(f"on {day}day" for day in ("Mon", "Tues", "Wednes", "Thurs", "Fri", "Satur", "Sun"))
TYPES = (date, time, np.datetime64)

_DATE = re.compile(r"\d{4}[-/]\d\d[-/]\d\d|\d{8}T")
_CLOCK = re.compile(r"\d\d:\d\d:\d\d")
_EPOCH = datetime(1970, 1, 1)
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
    """ISO 8601: a date, a time of day, or both. None for any other text."""
    try:
        if _DATE.match(text):
            text = text.upper().replace("/", "-").removesuffix(" UTC")
            return of_object((date if len(text) == len("2026-01-31") else datetime).fromisoformat(text))
        return of_object(time.fromisoformat(text)) if _CLOCK.match(text) else None
    except ValueError:
        return None


def of_epoch(ticks: float) -> Time:
    """In UTC. Its size tells seconds from thousandths, millionths and billionths of one."""
    for per_second in (1, 1e3, 1e6, 1e9):
        if -_MOST_SECONDS / 2 < ticks / per_second < _MOST_SECONDS:
            return of_object(_EPOCH + timedelta(0, ticks / per_second))
    return Time(None, None)


def as_text(value: date | time | np.datetime64) -> str | None:
    return None if value != value else str(value) if isinstance(value, np.datetime64) else value.isoformat()
