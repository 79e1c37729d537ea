"""The reference path: one record into its features. It defines what a record means.

Features are kept in the order of their fields' names, so sums round alike however a record was written.
"""

import math
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

import numpy as np

from mistakebound.encoding.examples import escaped
from mistakebound.encoding.readings import AGE, Gathered, Reading, tags, words_in
from mistakebound.encoding.structures import OPENERS
from mistakebound.encoding.times import LEAST_EPOCH
from mistakebound.encoding.values import NO_NUMBER
from mistakebound.rejection import MAX_DEPTH, MAX_FIELDS, MAX_NAME_CHARACTERS, Reason, Rejection, quoted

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


def flatten(record: dict[str, Any], reading: Reading) -> dict[str, Any]:
    """Nested objects and arrays as dotted names. A bag stays a list. A flat record is not copied."""
    kinds = set(map(type, record.values()))
    if kinds <= PLAIN and not (
        str in kinds and any(each.startswith(OPENERS) for each in record.values() if type(each) is str)
    ):
        flat = record
    else:
        flat = _Flattening(reading).into({}, "", record.items(), 1)
    check_field_count(len(flat))
    return flat


class _Flattening:
    def __init__(self, reading: Reading) -> None:
        self._reading, self._allowance, self._gathered = reading, NameAllowance(), 0

    def into(self, flat: dict[str, Any], prefix: str, items: Any, depth: int) -> dict[str, Any]:
        if depth > MAX_DEPTH:
            raise Rejection(
                Reason.TOO_DEEP, f"field {quoted(prefix[:-1])} is over the limit of {MAX_DEPTH} levels deep"
            )
        for key, value in items:
            name = f"{prefix}{key}"
            if type(value) is str:
                value = self._reading.opened(name, value)
            if type(value) not in PLAIN and type(value) is not Gathered:
                if isinstance(value, np.ndarray):
                    value = value.tolist()
                if isinstance(value, list | tuple) and self._reading.is_bag(name, value):
                    value = list(value)
                elif isinstance(value, Mapping | list | tuple):
                    check_field_count(len(flat) + len(value))
                    self._allowance.spend(name, len(value))
                    self.into(flat, name + ".", self._inner(name, value, depth), depth + 1)
                    continue
            if name in flat:
                raise Rejection(
                    Reason.BAD_VALUE, f"two fields flatten to the one name {quoted(name)}", field=name
                )
            flat[name] = value
        return flat

    def _inner(self, name: str, value: Any, depth: int) -> Any:
        if isinstance(value, Mapping):
            return value.items()
        if not self._reading.is_gathered(name, value):
            return enumerate(value)
        by_key: defaultdict[str, Gathered] = defaultdict(Gathered)
        for item in filter(None, value):
            self._gathered += len(item)
            check_field_count(self._gathered)
            self._allowance.spend(name, len(item))
            for field, inner in self.into({}, name + ".", item.items(), depth + 2).items():
                by_key[field[len(name) + 1 :]] += inner if type(inner) is Gathered else [inner]
        return by_key.items()


def check_field_count(count: int) -> None:
    if count > MAX_FIELDS:
        raise Rejection(
            Reason.TOO_MANY_FIELDS, f"the record is over the limit of {MAX_FIELDS:,} fields or words"
        )


def features(record: dict[str, Any], reading: Reading, in_ball: bool) -> dict[str, float]:
    fields, found, allowance = flatten(record, reading), {}, NameAllowance()
    role_of = reading.role_of if reading.roles else None
    renamed: dict[str, str] = {}
    for name in sorted(fields):
        value, role = fields[name], role_of(name) if role_of else None
        if role is None and type(value) is float and -math.inf < value < LEAST_EPOCH:  # The commonest.
            found[name] = value
        elif role is None and type(value) is int and -_EXACT < value < LEAST_EPOCH:
            found[name] = float(value)
        elif role == "ignore":
            continue
        elif type(value) is not Gathered and (role == "text" or type(value) is list):
            mark, bag = (":", words_in(name, value)) if role == "text" else ("=", tags(name, value))
            allowance.spend(name, len(bag))
            found |= dict.fromkeys(map(f"{name}{mark}".__add__, bag), NO_NUMBER)
            if "=" in name:
                renamed |= {f"{name}{mark}{each}": f"{escaped(name)}{mark}{each}" for each in bag}
        else:
            read = (reading.of_gathered if type(value) is Gathered else reading.features)(name, role, value)
            if len(read) > 1:
                allowance.spend(name, len(read))
            found.update(read)
            if "=" in name:
                renamed |= {each: escaped(name) + each[len(name) :] for each, n in read if n != n}
    if renamed:  # Only now, so that two fields that spell one name still give it once.
        found = {renamed.get(each, each) if n != n else each: n for each, n in found.items()}
    if reading.event_time and (dates := [name for name, n in found.items() if name.endswith(AGE) and n == n]):
        today = reading.today(fields.get(reading.event_time))
        for name in dates:
            found[name] = today - found[name]
            if math.isnan(found[name]):
                del found[name]
    check_field_count(len(found))
    if in_ball:
        norm = math.hypot(*(1.0 if value is NO_NUMBER else value for value in found.values()))
        if norm * norm > 1 + BALL_TOLERANCE:
            mend = ", but {scale=none} needs the unit ball: at most 1"
            raise Rejection(Reason.OUTSIDE_BALL, f"the record's norm is {norm:.10g}", mend)
    return found
