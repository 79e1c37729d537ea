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
        return iter(self._decoded(np.arange(len(self))))

    def _decoded(self, chosen: Ints) -> list[str]:
        """In one call, where no text holds a line break."""
        joined = np.empty(int((self.ends - self.starts)[chosen].sum()) + len(chosen), np.uint8)
        _join(self.data, self.starts, self.ends, chosen, joined)
        texts = joined.tobytes().decode("utf-8", "surrogatepass").split("\n")[:-1]
        return texts if len(texts) == len(chosen) else list(map(self.__getitem__, chosen))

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

    @cached_property
    def distinct(self) -> tuple[list[str], Ints]:
        """In the order of their coming, and each text's place among them."""
        places, firsts = np.empty(len(self), np.int32), np.empty(len(self), np.int64)
        table = np.zeros(2 << len(self).bit_length(), np.int32)
        return self._decoded(
            firsts[: _number(self.data, self.starts, self.ends, table, places, firsts)]
        ), places


@entry_point
def _join(data: Ints, starts: Ints, ends: Ints, chosen: Ints, joined: Ints) -> None:
    at = 0
    for i in chosen:
        for byte in data[starts[i] : ends[i]]:
            joined[at] = byte
            at += 1
        joined[at] = _NEWLINE
        at += 1


@entry_point
def _number(data: Ints, starts: Ints, ends: Ints, table: Ints, places: Ints, firsts: Ints) -> int:
    """Returns how many are distinct."""
    count, mask = 0, len(table) - 1
    for i in range(len(starts)):
        text, mixed = data[starts[i] : ends[i]], np.uint64(0)
        for byte in text:
            mixed = (mixed + np.uint64(byte)) * np.uint64(0x9E3779B97F4A7C15)
        bucket = np.int64(mixed >> np.uint64(36)) & mask
        while table[bucket]:
            first = firsts[table[bucket] - 1]
            if _are_equal(text, data[starts[first] : ends[first]]):
                break
            bucket = (bucket + 1) & mask
        if not table[bucket]:
            firsts[count] = i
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
