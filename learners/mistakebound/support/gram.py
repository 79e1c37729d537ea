"""Kernel values among sets of points. Several rows share a pass, since wide points outgrow the cache."""

from mistakebound import kernels
from mistakebound.kernels import Kernel
from mistakebound.numerics import vectors
from mistakebound.numerics.arrays import Floats, zeros
from mistakebound.numerics.compiler import compiled, entry_point, never_inline
from mistakebound.support import points
from mistakebound.support.points import Points

_ROWS_A_PASS = 16


@compiled
def write_rows(at: Points, first: int, others: Points, kernel: Kernel, rows: Floats) -> None:
    """rows[j, i] = K(at[first + j], others[i]). The two sets must have the same dense coordinates."""
    never_inline()
    size, count = others.counts.points, min(len(rows), at.counts.points - first)
    for j in range(count):
        vectors.clear(rows[j])
    for coordinate in range(at.counts.dense_used):
        place = points.dense_row(at.dense, coordinate)
        for j in range(count * at.is_used[place]):
            if at.dense[place, first + j] != 0.0:
                vectors.add_scaled(rows[j], at.dense[place, first + j], others.dense[place], size)
    for j in range(count):
        entry = at.first_in_point[first + j]
        while entry:
            points.add_listed(others, at.entries[entry].coordinate, at.entries[entry].value, rows[j])
            entry = at.entries[entry].next_in_point
        kernels.apply(kernel, rows[j], size, at.squared_norms[first + j], others.squared_norms)


def values(at: Points, others: Points, kernel: Kernel, functions: Floats) -> Floats:
    """Of each function Σᵢ cᵢ K(others[i], ·), at each point. Any thread may call it."""
    capacity, found = functions.shape[-1], zeros(*functions.shape)
    rows = zeros(_ROWS_A_PASS, capacity)
    _evaluate(at, others, kernel, functions.reshape(-1, capacity), rows, found.reshape(-1, capacity))
    return found


@entry_point
def _evaluate(
    at: Points, others: Points, kernel: Kernel, functions: Floats, rows: Floats, found: Floats
) -> None:
    for i in range(at.counts.points):
        if i % len(rows) == 0:
            write_rows(at, i, others, kernel, rows)
        for j in range(len(functions)):
            found[j, i] = vectors.dot(functions[j], rows[i % len(rows)], others.counts.points)
