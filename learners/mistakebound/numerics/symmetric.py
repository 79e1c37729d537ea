"""A symmetric matrix over the support points, changed by outer products: Q and Σ.

These n² operations are most of the learner's work, and memory traffic is their limit. So only the lower
triangle is kept, as 4 × 4 tiles in reading order, and outer products wait, to be added several in one pass.
A vector holds a tile's upper two rows, or its lower two.
"""

from typing import Any, NamedTuple

import numpy as np

from mistakebound.numerics import vectors
from mistakebound.numerics.arrays import Floats, Record, layout, record, zeros
from mistakebound.numerics.compiler import compiled, never_inline
from mistakebound.numerics.simd import (
    LANES,
    add,
    fma,
    fold,
    halves,
    load,
    load_twice,
    prefetch,
    splat,
    store,
    times,
    totals,
)

_SIDE = 4
_TILE = _SIDE * _SIDE
_DELAY = 24  # The most products that wait.
_AHEAD = 1024  # Numbers. What is asked for this early has come from memory in time.
_PENDING = layout(products=np.int64, size=np.int64, weights=(np.float64, _DELAY))


class Symmetric(NamedTuple):
    """The matrix is `tiles` + Σⱼ weights[j] · factors[j] factors[j]ᵀ."""

    tiles: Floats
    factors: Floats
    pending: Record


def new_symmetric(capacity: int) -> Symmetric:
    panels = capacity // _SIDE
    return Symmetric(zeros(panels * (panels + 1) // 2 * _TILE), zeros(_DELAY, capacity), record(_PENDING))


def diagonal(matrix: Symmetric, size: int) -> Floats:
    places = _place.py_func(np.arange(size), np.arange(size))  # type: ignore[attr-defined]
    return matrix.tiles[places] + matrix.pending["weights"] @ matrix.factors[:, :size] ** 2


@compiled
def multiply(matrix: Symmetric, v: Floats, size: int, product: Floats) -> None:
    """product = matrix · v"""
    never_inline()
    tiles, at = matrix.tiles, 0
    vectors.clear(product)
    for row in range(0, size, _SIDE):
        v_upper, v_lower = halves(v[row], v[row + 1]), halves(v[row + 2], v[row + 3])
        upper = lower = splat(0.0)  # More sums would not fit in sixteen registers of four lanes.
        for column in range(0, row, 2 * _SIDE):  # Two tiles at a time, the last perhaps on the diagonal.
            t0, t1, w = load(tiles, at), load(tiles, at + LANES), load_twice(v, column)
            upper, lower = fma(t0, w, upper), fma(t1, w, lower)
            across = fma(t1, v_lower, times(t0, v_upper))  # Transposed, it is the tile across the diagonal.
            t0, t1 = load(tiles, at + _TILE), load(tiles, at + _TILE + LANES)
            w = load_twice(v, column + _SIDE)
            upper, lower = fma(t0, w, upper), fma(t1, w, lower)
            across = fold(across, fma(t1, v_lower, times(t0, v_upper)))
            store(product, column, add(load(product, column), across))
            for line in range(0, 2 * _TILE, LANES):
                prefetch(tiles, at + _AHEAD + line)
            at += 2 * _TILE
        if row % (2 * _SIDE) == 0:
            w = load_twice(v, row)
            upper, lower = fma(load(tiles, at), w, upper), fma(load(tiles, at + LANES), w, lower)
            at += _TILE
        product[row], product[row + 1] = totals(upper)
        product[row + 2], product[row + 3] = totals(lower)
    for j in range(matrix.pending.products):
        factor = matrix.factors[j]
        vectors.add_scaled(product, matrix.pending.weights[j] * vectors.dot(factor, v, size), factor, size)


@compiled
def add_outer(matrix: Symmetric, weight: float, u: Floats, size: int) -> None:
    """matrix += weight · u uᵀ"""
    never_inline()
    pending = matrix.pending
    vectors.assign(matrix.factors[pending.products], 1.0, u)
    pending.weights[pending.products] = weight
    pending.products += 1
    pending.size = max(pending.size, size)
    # Each slows every multiplication a little, so many wait only where a pass would leave the cache.
    if pending.products >= min(6 + 3 * (len(u) // 320), _DELAY):
        settle(matrix)


@compiled
def settle(matrix: Symmetric) -> None:
    """Add the waiting outer products to the tiles."""
    never_inline()
    tiles, factors, pending = matrix
    pace = _TILE * 3 // max(pending.products, 3)
    for row in range(0, pending.size, _SIDE):  # A panel stays in the cache until it has taken them all.
        coming = _place(row + _SIDE, 0)  # Meanwhile the next one is fetched.
        for first in range(0, pending.products, 3):  # Three at a time keep their rows' factors in registers.
            a, b, c, at = factors[first], factors[first + 1], factors[first + 2], _place(row, 0)
            a_upper, a_lower = _by_row(pending.weights[first], a, row)
            b_upper, b_lower = _by_row(pending.weights[first + 1], b, row)
            c_upper, c_lower = _by_row(pending.weights[first + 2], c, row)
            for column in range(0, row + 1, _SIDE):
                ua, ub, uc = load_twice(a, column), load_twice(b, column), load_twice(c, column)
                upper, lower = load(tiles, at), load(tiles, at + LANES)
                store(tiles, at, fma(c_upper, uc, fma(b_upper, ub, fma(a_upper, ua, upper))))
                store(tiles, at + LANES, fma(c_lower, uc, fma(b_lower, ub, fma(a_lower, ua, lower))))
                prefetch(tiles, coming)
                at, coming = at + _TILE, coming + pace
    _forget_pending(matrix)


@compiled
def _by_row(weight: float, u: Floats, row: int) -> tuple[Any, Any]:
    return halves(weight * u[row], weight * u[row + 1]), halves(weight * u[row + 2], weight * u[row + 3])


@compiled
def _forget_pending(matrix: Symmetric) -> None:
    for j in range(matrix.pending.products):
        matrix.pending.weights[j] = 0.0
        vectors.clear(matrix.factors[j])
    matrix.pending.products = matrix.pending.size = 0


@compiled
def clear(matrix: Symmetric) -> None:
    vectors.clear(matrix.tiles)
    _forget_pending(matrix)


@compiled
def mix(matrix: Symmetric, kept: float, weight: float, other: Symmetric) -> None:
    """matrix = kept · matrix + weight · other. It leaves `other` unsettled, to keep its rounding."""
    settle(matrix)
    for at in range(len(matrix.tiles)):
        matrix.tiles[at] = kept * matrix.tiles[at] + weight * other.tiles[at]
    for j in range(other.pending.products):
        add_outer(matrix, weight * other.pending.weights[j], other.factors[j], other.pending.size)


@compiled
def _place(i: int, j: int) -> int:
    """Where entry (i, j) is, if j is before i or in its panel. Tiles on the diagonal hold both halves."""
    panel = i // _SIDE
    return (panel * (panel + 1) // 2 + j // _SIDE) * _TILE + i % _SIDE * _SIDE + j % _SIDE


@compiled
def _read_tiles(tiles: Floats, i: int, size: int, row: Floats) -> None:
    """Row i runs along its panel to the diagonal, and then down column i."""
    for j in range(i):
        row[j] = tiles[_place(i, j)]
    for j in range(i, size):
        row[j] = tiles[_place(j, i)]


@compiled
def _write_tiles(tiles: Floats, i: int, size: int, row: Floats) -> None:
    for j in range(i - i % _SIDE + _SIDE):
        tiles[_place(i, j)] = row[j]
    for j in range(i - i % _SIDE, size):
        tiles[_place(j, i)] = row[j]


@compiled
def read_row(matrix: Symmetric, i: int, size: int, row: Floats) -> None:
    never_inline()
    vectors.clear(row)
    _read_tiles(matrix.tiles, i, size, row)
    for j in range(matrix.pending.products):
        vectors.add_scaled(row, matrix.pending.weights[j] * matrix.factors[j, i], matrix.factors[j], size)


@compiled
def remove(matrix: Symmetric, i: int, last: int) -> None:
    """Close the gap at row and column i with the last."""
    never_inline()
    row = matrix.factors[matrix.pending.products]  # Free, and left as zeros again.
    _read_tiles(matrix.tiles, last, last + 1, row)
    vectors.remove(row, i, last)
    _write_tiles(matrix.tiles, i, last + 1, row)
    vectors.clear(row)
    _write_tiles(matrix.tiles, last, last + 1, row)
    for j in range(matrix.pending.products):
        vectors.remove(matrix.factors[j], i, last)
