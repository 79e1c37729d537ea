"""A symmetric matrix over the support points, changed by outer products: Q and Σ.

These n² operations are most of the learner's work, and memory traffic is their limit. So only the lower
triangle is kept, as 4 × 4 tiles in reading order, and outer products wait, to be added several in one pass.
"""

from typing import NamedTuple

import numpy as np

from mistakebound.numerics import vectors
from mistakebound.numerics.arrays import Floats, Record, layout, record, zeros
from mistakebound.numerics.compiler import compiled, never_inline
from mistakebound.numerics.simd import LANES, fma, load, splat, store, total

_TILE = LANES * LANES
_DELAY = 6
_PENDING = layout(products=np.int64, size=np.int64, weights=(np.float64, _DELAY))


class Symmetric(NamedTuple):
    """The matrix is `tiles` + Σⱼ weights[j] · factors[j] factors[j]ᵀ."""

    tiles: Floats
    factors: Floats
    pending: Record


def new_symmetric(capacity: int) -> Symmetric:
    panels = capacity // LANES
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
    for row in range(0, size, LANES):
        v0, v1, v2, v3 = splat(v[row]), splat(v[row + 1]), splat(v[row + 2]), splat(v[row + 3])
        sum0 = sum1 = sum2 = sum3 = splat(0.0)
        for column in range(0, row, LANES):
            t0, t1, t2, t3 = load(tiles, at), load(tiles, at + 4), load(tiles, at + 8), load(tiles, at + 12)
            w = load(v, column)
            sum0, sum1, sum2, sum3 = fma(t0, w, sum0), fma(t1, w, sum1), fma(t2, w, sum2), fma(t3, w, sum3)
            # The same tile, transposed, is the one across the diagonal.
            store(product, column, fma(t3, v3, fma(t2, v2, fma(t1, v1, fma(t0, v0, load(product, column))))))
            at += _TILE
        w = load(v, row)
        product[row] = total(fma(load(tiles, at), w, sum0))
        product[row + 1] = total(fma(load(tiles, at + 4), w, sum1))
        product[row + 2] = total(fma(load(tiles, at + 8), w, sum2))
        product[row + 3] = total(fma(load(tiles, at + 12), w, sum3))
        at += _TILE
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
    if pending.products == _DELAY:
        settle(matrix)


@compiled
def settle(matrix: Symmetric) -> None:
    """Add the waiting outer products to the tiles."""
    never_inline()
    tiles, factors, pending = matrix
    for first in range(0, pending.products, 3):  # Three at a time keep their rows' factors in registers.
        a, b, c = factors[first], factors[first + 1], factors[first + 2]
        wa, wb, wc = pending.weights[first], pending.weights[first + 1], pending.weights[first + 2]
        at = 0
        for row in range(0, pending.size, LANES):
            a0, a1, a2, a3 = (
                splat(wa * a[row]),
                splat(wa * a[row + 1]),
                splat(wa * a[row + 2]),
                splat(wa * a[row + 3]),
            )
            b0, b1, b2, b3 = (
                splat(wb * b[row]),
                splat(wb * b[row + 1]),
                splat(wb * b[row + 2]),
                splat(wb * b[row + 3]),
            )
            c0, c1, c2, c3 = (
                splat(wc * c[row]),
                splat(wc * c[row + 1]),
                splat(wc * c[row + 2]),
                splat(wc * c[row + 3]),
            )
            for column in range(0, row + 1, LANES):
                ua, ub, uc = load(a, column), load(b, column), load(c, column)
                store(tiles, at, fma(c0, uc, fma(b0, ub, fma(a0, ua, load(tiles, at)))))
                store(tiles, at + 4, fma(c1, uc, fma(b1, ub, fma(a1, ua, load(tiles, at + 4)))))
                store(tiles, at + 8, fma(c2, uc, fma(b2, ub, fma(a2, ua, load(tiles, at + 8)))))
                store(tiles, at + 12, fma(c3, uc, fma(b3, ub, fma(a3, ua, load(tiles, at + 12)))))
                at += _TILE
    _forget_pending(matrix)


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
    panel = i // LANES
    return (panel * (panel + 1) // 2 + j // LANES) * _TILE + i % LANES * LANES + j % LANES


@compiled
def _read_tiles(tiles: Floats, i: int, size: int, row: Floats) -> None:
    """Row i runs along its panel to the diagonal, and then down column i."""
    for j in range(0, i + 1, LANES):
        store(row, j, load(tiles, _place(i, j)))
    for j in range(i - i % LANES + LANES, size):
        row[j] = tiles[_place(j, i)]


@compiled
def _write_tiles(tiles: Floats, i: int, size: int, row: Floats) -> None:
    for j in range(0, i + 1, LANES):
        store(tiles, _place(i, j), load(row, j))
    for j in range(i - i % LANES, size):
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
