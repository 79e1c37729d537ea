"""A set of sparse points, stored by coordinate, so that a kernel row costs what x has and no more.

The first coordinates belong to the first names seen, which are the common ones: each is a dense row, and
vectorises. Each later coordinate has a linked list of the points that use it.
"""

from typing import Any, NamedTuple

import numpy as np

from mistakebound import kernels
from mistakebound.kernels import Kernel
from mistakebound.numerics import vectors
from mistakebound.numerics.arrays import Floats, Ints, Record, Records, layout, record, zeros
from mistakebound.numerics.compiler import compiled, entry_point, never_inline
from mistakebound.numerics.simd import LANES, fma, load, prefetch, splat, store
from mistakebound.numerics.vectors import Vector

# Entries are numbered from 1, so that 0 ends a list.
_ENTRY = layout(
    value=np.float64, coordinate=np.int32, point=np.int32, next_in_coordinate=np.int32, next_in_point=np.int32
)
_COUNTS = layout(
    points=np.int64, entries=np.int64, highest_entry=np.int64, free_entry=np.int64, dense_used=np.int64
)


class Points(NamedTuple):
    counts: Record
    squared_norms: Floats
    dense: Floats  # By `dense_row`, then point.
    is_used: Ints  # Whether a dense row has ever held a value. Half of them seldom do.
    entries: Records
    first_in_coordinate: Ints
    first_in_point: Ints


def new_points(capacity: int, coordinates: int, dense_coordinates: int, entries: int) -> Points:
    return Points(
        record(_COUNTS),
        zeros(capacity),
        zeros(min(coordinates, dense_coordinates), capacity),
        zeros(min(coordinates, dense_coordinates), dtype=np.int8),
        zeros(entries + 1, dtype=_ENTRY),
        zeros(coordinates, dtype=np.int32),
        zeros(capacity, dtype=np.int32),
    )


def empty_like(points: Points) -> Points:
    """An empty set with the same room."""
    coordinates = len(points.first_in_coordinate)
    return new_points(len(points.squared_norms), coordinates, len(points.dense), len(points.entries) - 1)


@compiled
def dense_row(dense: Floats, coordinate: int) -> int:
    """The even coordinates come first. Few records use the odd, so a wide one reads one unbroken block."""
    return (coordinate >> 1) + (coordinate & 1) * ((len(dense) + 1) >> 1)


@compiled
def kernel_row(points: Points, kernel: Kernel, x: Vector, row: Floats) -> None:
    """row[i] = K(sᵢ, x)"""
    never_inline()
    _write_inner_products(points, x, row)
    kernels.apply(kernel, row, points.counts.points, x.squared_norm, points.squared_norms)


def inner_products(points: Points, w: Floats) -> Floats:
    """⟨sᵢ, w⟩, where w has a number for every coordinate."""
    coordinates, row = w.nonzero()[0].astype(np.uint32), zeros(len(points.squared_norms))
    _inner_products(points, Vector(coordinates, w[coordinates].astype(float), 1.0), row)
    return row[: points.counts.points]


@entry_point
def _inner_products(points: Points, x: Vector, row: Floats) -> None:
    _write_inner_products(points, x, row)


@compiled
def _write_inner_products(points: Points, x: Vector, row: Floats) -> None:
    vectors.clear(row)
    _add_dense(points.dense, x, points.counts.points, row)
    for k in range(len(x.values)):
        if len(points.dense) <= x.coordinates[k] < len(points.first_in_coordinate):
            add_listed(points, x.coordinates[k], x.values[k], row)


@compiled
def add_listed(points: Points, coordinate: int, factor: float, row: Floats) -> None:
    """row[i] += factor · sᵢ[coordinate]"""
    at = points.first_in_coordinate[coordinate]
    while at:
        entry = points.entries[at]
        row[entry.point] += factor * entry.value
        at = entry.next_in_coordinate


@compiled
def _add_dense(dense: Floats, x: Vector, size: int, row: Floats) -> None:
    """row += xᵀ · dense. Four coordinates share a pass over the row, in which the next four are fetched."""
    coming, next_values, k = _next_four(dense, x, 0)
    while next_values[0] != 0.0:
        (r0, r1, r2, r3), (x0, x1, x2, x3) = coming, next_values
        coming, next_values, k = _next_four(dense, x, k)
        for i in range(0, size, LANES):
            sums = fma(splat(x1), load(dense, r1 + i), fma(splat(x0), load(dense, r0 + i), load(row, i)))
            store(row, i, fma(splat(x3), load(dense, r3 + i), fma(splat(x2), load(dense, r2 + i), sums)))
            for j in range(4):
                prefetch(dense, coming[j] + i)


@compiled
def _next_four(dense: Floats, x: Vector, k: int) -> tuple[Any, Any, int]:
    r0, x0, k = _next_dense(dense, x, k)
    r1, x1, k = _next_dense(dense, x, k)
    r2, x2, k = _next_dense(dense, x, k)
    r3, x3, k = _next_dense(dense, x, k)
    return (r0, r1, r2, r3), (x0, x1, x2, x3), k


@compiled
def _next_dense(dense: Floats, x: Vector, first: int) -> tuple[int, float, int]:
    """Where the row of x's next dense coordinate begins, its value or else 0, and where to look after it."""
    for k in range(first, len(x.values)):
        if x.coordinates[k] < len(dense) and x.values[k] != 0.0:
            return dense_row(dense, x.coordinates[k]) * dense.shape[1], x.values[k], k + 1
    return 0, 0.0, len(x.values)


@compiled
def uses(points: Points, coordinate: int) -> bool:
    """Whether any point has a value there."""
    if coordinate >= len(points.dense):
        return points.first_in_coordinate[coordinate] != 0
    row = points.dense[dense_row(points.dense, coordinate)]
    return vectors.dot(row, row, points.counts.points) > 0.0


@compiled
def append(points: Points, x: Vector) -> None:
    counts, point = points.counts, points.counts.points
    counts.points += 1
    points.squared_norms[point] = x.squared_norm
    for k in range(len(x.values) - 1, -1, -1):  # Backwards, so that the point's list is in x's order.
        coordinate = x.coordinates[k]
        if coordinate < len(points.dense):
            place = dense_row(points.dense, coordinate)
            points.dense[place, point] = x.values[k]
            points.is_used[place], counts.dense_used = 1, max(counts.dense_used, coordinate + 1)
            continue
        at = counts.free_entry
        if at:
            counts.free_entry = points.entries[at].next_in_point
        else:
            at = counts.highest_entry = counts.highest_entry + 1
        entry = points.entries[at]
        entry.value, entry.coordinate, entry.point = x.values[k], coordinate, point
        entry.next_in_coordinate = points.first_in_coordinate[coordinate]
        entry.next_in_point = points.first_in_point[point]
        points.first_in_coordinate[coordinate] = points.first_in_point[point] = at
        counts.entries += 1


@compiled
def remove(points: Points, i: int) -> None:
    """Close the gap at point i with the last."""
    counts, entries = points.counts, points.entries
    last = counts.points = counts.points - 1
    while points.first_in_point[i]:
        at = points.first_in_point[i]
        _unlink_from_coordinate(points, at)
        points.first_in_point[i] = entries[at].next_in_point
        entries[at].next_in_point, counts.free_entry = counts.free_entry, at
        counts.entries -= 1
    at = points.first_in_point[i] = points.first_in_point[last]
    points.first_in_point[last] = 0
    while at:
        entries[at].point = i
        at = entries[at].next_in_point
    for coordinate in range(counts.dense_used):
        place = dense_row(points.dense, coordinate)
        if points.is_used[place]:
            vectors.remove(points.dense[place], i, last)
    vectors.remove(points.squared_norms, i, last)


@compiled
def _unlink_from_coordinate(points: Points, at: int) -> None:
    entries = points.entries
    before = points.first_in_coordinate[entries[at].coordinate]
    if before == at:
        points.first_in_coordinate[entries[at].coordinate] = entries[at].next_in_coordinate
        return
    while entries[before].next_in_coordinate != at:
        before = entries[before].next_in_coordinate
    entries[before].next_in_coordinate = entries[at].next_in_coordinate


@compiled
def read(points: Points, i: int, coordinates: Ints, values: Floats) -> int:
    """Write point i's coordinates and values, and return how many it has."""
    count = 0
    for coordinate in range(points.counts.dense_used):
        place = dense_row(points.dense, coordinate)
        if points.is_used[place] and points.dense[place, i] != 0.0:
            coordinates[count], values[count] = coordinate, points.dense[place, i]
            count += 1
    at = points.first_in_point[i]
    while at:
        coordinates[count], values[count] = points.entries[at].coordinate, points.entries[at].value
        count += 1
        at = points.entries[at].next_in_point
    return count


class Packed(NamedTuple):
    """The points one after another, with no trace of where they were stored."""

    starts: Ints
    coordinates: Ints
    values: Floats
    squared_norms: Floats


def pack(points: Points) -> Packed:
    size = int(points.counts.points)
    length = int(np.count_nonzero(points.dense[points.is_used != 0]) + points.counts.entries)
    starts, coordinates = np.zeros(size + 1, np.int64), np.zeros(length, np.int32)
    packed = Packed(starts, coordinates, np.zeros(length), points.squared_norms[:size].copy())
    _pack(points, packed)
    return packed


@entry_point
def _pack(points: Points, packed: Packed) -> None:
    for i in range(points.counts.points):
        start = packed.starts[i]
        packed.starts[i + 1] = start + read(points, i, packed.coordinates[start:], packed.values[start:])


@entry_point
def unpack(packed: Packed, points: Points) -> None:
    for i in range(len(packed.squared_norms)):
        start, end = packed.starts[i], packed.starts[i + 1]
        append(
            points, Vector(packed.coordinates[start:end], packed.values[start:end], packed.squared_norms[i])
        )
