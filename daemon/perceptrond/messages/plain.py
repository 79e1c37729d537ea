"""Typed values as JSON's plain ones, so that a row means the same in every format, and once stored."""

import base64
import hashlib
import math
from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Any

Convert = Callable[[Any], Any]

MILLIS, MICROS, NANOS = 10**3, 10**6, 10**9  # In a second.
_EPOCH = datetime(1970, 1, 1)
_LONGEST_BYTES = 768  # In base64, the longest id.
_MAX_DIGITS = 1000
_FLOAT_BITS = 1023


def of_bytes(data: bytes) -> str:
    """Base64, as JSON producers write bytes. A long value is still one category, so its digest will do."""
    if len(data) > _LONGEST_BYTES:
        return f"sha256:{hashlib.sha256(data).hexdigest()}"
    return base64.b64encode(data).decode()


def of_decimal(unscaled: bytes, scale: int) -> int | float:
    """The number that its digits would give in JSON. A whole one is exact, since it may be an id."""
    if len(unscaled) > _MAX_DIGITS // 2 or abs(scale) > _MAX_DIGITS:
        raise ValueError(f"a decimal is over the limit of {_MAX_DIGITS:,} digits")
    digits = int.from_bytes(unscaled, signed=True) * 10 ** max(-scale, 0)
    unit = 10 ** max(scale, 0)
    whole, rest = divmod(digits, unit)
    if whole.bit_length() > _FLOAT_BITS:
        return math.inf
    return digits / unit if rest else whole


def of_instant(ticks: int, per_second: int) -> str | None:
    """A time outside the years 1 to 9999 is missing: databases write such times for "never"."""
    try:
        return (_EPOCH + timedelta(0, 0, ticks * MICROS // per_second)).isoformat() + "Z"
    except OverflowError:
        return None


def of_date(days: int) -> str | None:
    try:
        return (_EPOCH + timedelta(days)).date().isoformat()
    except OverflowError:
        return None


def instants(per_second: int) -> Convert:
    return lambda ticks: of_instant(ticks, per_second)


def seconds(per_second: int) -> Convert:
    """For a duration, or a time of day."""
    return lambda ticks: ticks / per_second
