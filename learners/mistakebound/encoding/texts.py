"""A column of strings that stay in one buffer of UTF-8, so that compiled code can read them."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, Self

import numpy as np

from mistakebound.numerics.arrays import Floats, Ints
from mistakebound.numerics.compiler import compiled, entry_point

_PLAIN, _LONG, _OTHER = range(3)  # What `_parse` makes of a column.
_POWERS = np.array([float(10**power) for power in range(23)])  # Each is exact.
_ZERO, _POINT, _MINUS, _PLUS, _E, _NEWLINE = b"0.-+e\n"
_LAST_ASCII, _LONGEST_IN_A_KEY = 127, 7


class Texts(Sequence[str]):
    def __init__(self, data: Ints, starts: Ints, ends: Ints) -> None:
        self.data, self.starts, self.ends = data, starts, ends

    @classmethod
    def of(cls, texts: Sequence[str]) -> Self:
        encoded = [text.encode("utf-8", "surrogatepass") for text in texts]
        edges = np.concatenate([[0], np.fromiter(map(len, encoded), np.int64, len(encoded)).cumsum()])
        return cls(np.frombuffer(bytearray().join(encoded), np.uint8), edges[:-1], edges[1:])

    def __len__(self) -> int:
        return len(self.starts)

    def __getitem__(self, index: Any) -> Any:
        return self.data[self.starts[index] : self.ends[index]].tobytes().decode("utf-8", "surrogatepass")

    def __iter__(self) -> Iterator[str]:
        return iter(self.after(""))

    def after(self, prefix: str) -> list[str]:
        """Each with that before it. They are decoded in one call, where none holds a line break."""
        joined = np.empty(int((self.ends - self.starts).sum()) + len(self), np.uint8)
        _join(self.data, self.starts, self.ends, joined)
        lines = joined.tobytes().decode("utf-8", "surrogatepass").replace("\n", "\n" + prefix)
        texts = (prefix + lines).split("\n")[:-1]
        return texts if len(texts) == len(self) else [prefix + self[i] for i in range(len(self))]

    def chosen(self, which: Any) -> Self:
        return type(self)(self.data, self.starts[which], self.ends[which])

    def followed_by(self, other: "Texts") -> Self:
        moved = other.data, other.starts + len(self.data), other.ends + len(self.data)
        return type(self)(*map(np.concatenate, zip((self.data, self.starts, self.ends), moved, strict=True)))

    def are_ascii(self) -> Any:
        beyond = np.flatnonzero(self.data > _LAST_ASCII)
        return beyond.searchsorted(self.starts) == beyond.searchsorted(self.ends)

    @cached_property
    def _parsed(self) -> tuple[Floats, int]:
        numbers = np.empty(len(self))
        return numbers, _parse(self.data, self.starts, self.ends, numbers)

    @property
    def are_numbers(self) -> bool:
        """Whether each is empty, or a number in the plainest spelling."""
        return self._parsed[1] != _OTHER

    def numbers(self) -> Floats | None:
        """With NaN for an empty one."""
        numbers, kind = self._parsed
        if kind == _LONG:  # Python knows how to round these.
            return np.array([float(text) if text else math.nan for text in self])
        return numbers if kind == _PLAIN else None

    def numbered(self) -> tuple[Self, Ints]:
        """The distinct ones, in the order of their coming, and each text's place among them."""
        places, firsts = np.empty(len(self), np.int32), np.empty(len(self), np.int64)
        table, keys = np.zeros(2 << len(self).bit_length(), np.int32), np.empty(len(self), np.uint64)
        count = _number(self.data, self.starts, self.ends, table, keys, places, firsts)
        return self.chosen(firsts[:count]), places

    @cached_property
    def distinct(self) -> tuple[list[str], Ints]:
        texts, places = self.numbered()
        return texts.after(""), places


@entry_point
def _join(data: Ints, starts: Ints, ends: Ints, joined: Ints) -> None:
    at = 0
    for i in range(len(starts)):
        for byte in data[starts[i] : ends[i]]:
            joined[at] = byte
            at += 1
        joined[at] = _NEWLINE
        at += 1


@entry_point
def _number(data: Ints, starts: Ints, ends: Ints, table: Ints, keys: Ints, places: Ints, firsts: Ints) -> int:
    """Returns how many are distinct. A short text's key is no other text's, which spares comparing them."""
    count, mask = 0, len(table) - 1
    for i in range(len(starts)):
        text, key = data[starts[i] : ends[i]], np.uint64(1)
        for byte in text:
            key = key * np.uint64(257) + np.uint64(byte)
        is_short = len(text) <= _LONGEST_IN_A_KEY
        key |= np.uint64(not is_short) << np.uint64(63)
        bucket = np.int64(key * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(36)) & mask
        while table[bucket]:
            known = np.uint64(table[bucket] - 1)
            if keys[known] == key and (
                is_short or _are_equal(text, data[starts[firsts[known]] : ends[firsts[known]]])
            ):
                break
            bucket = (bucket + 1) & mask
        if not table[bucket]:
            firsts[count], keys[count] = i, key
            table[bucket] = count = count + 1
        places[i] = table[bucket] - 1
    return count


@compiled
def _are_equal(one: Ints, other: Ints) -> bool:
    equal = len(one) == len(other)
    for k in range(len(one) if equal else 0):
        equal &= one[k] == other[k]
    return equal


@entry_point
def _parse(data: Ints, starts: Ints, ends: Ints, numbers: Floats) -> int:
    """Clinger's fast path: up to 15 digits and a small exponent round correctly in one operation."""
    kind = _PLAIN
    for i in range(len(starts)):
        at, end, numbers[i] = starts[i], ends[i], math.nan
        if at == end:
            continue
        sign, at = _sign(data, at, end)
        whole, after = _digits(data, at, end, 0.0)
        digits, places = after - at, 0
        if after < end and data[after] == _POINT:
            at = after + 1
            whole, after = _digits(data, at, end, whole)
            digits, places = digits + after - at, after - at
        exponent = 0.0
        if digits and after < end and data[after] | 32 == _E:
            exponent_sign, at = _sign(data, after + 1, end)
            exponent, after = _digits(data, at, end, 0.0)
            exponent, digits = exponent_sign * exponent, digits * (after > at)
        if after < end or not digits:
            return _OTHER
        exponent -= places
        if whole >= 1e15 or abs(exponent) >= len(_POWERS):
            kind = _LONG
        else:
            power = _POWERS[int(abs(exponent))]
            numbers[i] = sign * (whole * power if exponent > 0 else whole / power)
    return kind


@compiled
def _sign(data: Ints, at: int, end: int) -> tuple[float, int]:
    if at < end and (data[at] == _MINUS or data[at] == _PLUS):
        return -1.0 if data[at] == _MINUS else 1.0, at + 1
    return 1.0, at


@compiled
def _digits(data: Ints, at: int, end: int, number: float) -> tuple[float, int]:
    while at < end and _ZERO <= data[at] <= _ZERO + 9:
        number, at = 10.0 * number + (data[at] - _ZERO), at + 1
    return number, at
