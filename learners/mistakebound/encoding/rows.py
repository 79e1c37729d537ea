"""The reference path: one record into its features. It defines what a record means.

Features are kept in the order of their fields' names, so sums round alike however a record was written.
"""

import math
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from mistakebound.encoding.readings import Items, Reading, tags
from mistakebound.encoding.values import NO_NUMBER
from mistakebound.rejection import MAX_DEPTH, MAX_FIELDS, MAX_NAME_CHARACTERS, Reason, Rejection, quoted

RoleOf = Callable[[str], str | None]
IsBag = Callable[[Items], bool]

BALL_TOLERANCE = 1e-9  # Rounding puts many unit vectors just outside the ball.
_EXACT = 1 << 53
PLAIN = {str, float, int, bool, type(None)}


class NameAllowance:
    """Each feature's name repeats its field's, so with no limit a small record could swell to gigabytes."""

    def __init__(self) -> None:
        self._left = MAX_NAME_CHARACTERS

    def spend(self, field: str, names: int) -> None:
        self._left -= len(field) * names
        if self._left < 0:
            limit = f"the limit of {MAX_NAME_CHARACTERS:,} characters"
            raise Rejection(Reason.TOO_LARGE, f"the names made from field {quoted(field)} are over {limit}")


def flatten(record: dict[str, Any], is_bag: IsBag) -> dict[str, Any]:
    """Nested objects and arrays as dotted names. A bag stays a list. A flat record is not copied."""
    if PLAIN.issuperset(map(type, record.values())):
        flat = record
    else:
        flat = {}
        _flatten_into(flat, "", record.items(), 1, NameAllowance(), is_bag)
    check_field_count(len(flat))
    return flat


def _flatten_into(
    flat: dict[str, Any], prefix: str, items: Any, depth: int, allowance: NameAllowance, is_bag: IsBag
) -> None:
    if depth > MAX_DEPTH:
        raise Rejection(
            Reason.TOO_DEEP, f"field {quoted(prefix[:-1])} is over the limit of {MAX_DEPTH} levels deep"
        )
    for key, value in items:
        name = f"{prefix}{key}"
        if type(value) not in PLAIN:
            if isinstance(value, np.ndarray):
                value = value.tolist()
            if isinstance(value, list | tuple) and is_bag(value):
                value = list(value)
            elif isinstance(value, Mapping | list | tuple):
                check_field_count(len(flat) + len(value))
                allowance.spend(name, len(value))
                inner = value.items() if isinstance(value, Mapping) else enumerate(value)
                _flatten_into(flat, name + ".", inner, depth + 1, allowance, is_bag)
                continue
        if name in flat:
            raise Rejection(Reason.BAD_VALUE, f"two fields flatten to the one name {quoted(name)}")
        flat[name] = value


def check_field_count(count: int) -> None:
    if count > MAX_FIELDS:
        raise Rejection(
            Reason.TOO_MANY_FIELDS, f"the record is over the limit of {MAX_FIELDS:,} fields or words"
        )


def features(
    record: dict[str, Any], role_of: RoleOf | None, reading: Reading, in_ball: bool
) -> dict[str, float]:
    """`role_of` is None where no field has a role."""
    fields, found, allowance = flatten(record, reading.is_bag), {}, NameAllowance()
    for name in sorted(fields):
        value, role = fields[name], role_of(name) if role_of else None
        if role is None and type(value) is float and value - value == 0.0:  # The commonest: a finite float.
            found[name] = value
        elif role is None and type(value) is int and -_EXACT < value < _EXACT:
            found[name] = float(value)
        elif role == "ignore":
            continue
        elif role == "text" or type(value) is list:
            mark, bag = (":", reading.words(name, value)) if role == "text" else ("=", tags(name, value))
            allowance.spend(name, len(bag))
            found |= dict.fromkeys(map(f"{name}{mark}".__add__, bag), NO_NUMBER)
        else:
            found.update(reading.features(name, role, value))
    check_field_count(len(found))
    if in_ball:
        norm = math.hypot(*(1.0 if value is NO_NUMBER else value for value in found.values()))
        if norm * norm > 1 + BALL_TOLERANCE:
            mend = ", but {scale=none} needs the unit ball: at most 1"
            raise Rejection(Reason.OUTSIDE_BALL, f"the record's norm is {norm:.10g}", mend)
    return found
