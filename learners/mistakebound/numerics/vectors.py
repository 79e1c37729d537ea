"""Sparse vectors, and dense ones with a number a support point, which are zero past the set's size."""

from typing import NamedTuple

import numpy as np

from mistakebound.numerics.arrays import Floats, Ints, zeros
from mistakebound.numerics.compiler import compiled, never_inline
from mistakebound.numerics.simd import LANES, add, fma, load, splat, store, totals


class Vector(NamedTuple):
    """A sparse vector in the unit ball."""

    coordinates: Ints
    values: Floats
    squared_norm: float


class Buffer(NamedTuple):
    """Room for one vector."""

    coordinates: Ints
    values: Floats
    z_scores: Floats  # By slot, for the record's own names; NaN for a category or a word.


def new_buffer(slots: int) -> Buffer:
    # Unsigned, so that indexing by a coordinate skips the test for a negative index.
    return Buffer(zeros(2 * slots, dtype=np.uint32), zeros(2 * slots), zeros(slots))


@compiled
def vector_in(buffer: Buffer, length: int, squared_norm: float) -> Vector:
    return Vector(buffer.coordinates[:length], buffer.values[:length], squared_norm)


def padded(size: int) -> int:
    """The length to allocate for `size` numbers."""
    return -(-size // LANES) * LANES


@compiled
def dot(a: Floats, b: Floats, size: int) -> float:
    never_inline()
    even = odd = splat(0.0)  # Two sums, so that each need not wait for the last.
    for i in range(0, size, LANES):
        even, odd = odd, fma(load(a, i), load(b, i), even)
    low, high = totals(add(even, odd))
    return low + high


@compiled
def add_scaled(target: Floats, factor: float, source: Floats, size: int) -> None:
    """target += factor · source"""
    never_inline()
    factors = splat(factor)
    for i in range(0, size, LANES):
        store(target, i, fma(factors, load(source, i), load(target, i)))


@compiled
def assign(target: Floats, factor: float, source: Floats) -> None:
    """target = factor · source"""
    never_inline()
    for i in range(len(target)):
        target[i] = factor * source[i]


@compiled
def clear(target: Floats) -> None:
    for i in range(len(target)):
        target[i] = 0.0


@compiled
def remove(vector: Floats, i: int, last: int) -> None:
    """Close the gap at i with the last number."""
    vector[i] = vector[last]
    vector[last] = 0.0


@compiled
def project_out(coefficients: Floats, i: int, size: int, u: Floats) -> None:
    """Hand point i's coefficient to the others, in the shares −u, and close its gap."""
    add_scaled(coefficients, -coefficients[i], u, size)
    remove(coefficients, i, size - 1)
