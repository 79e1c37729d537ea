"""A basis in which a linear model is a sum of one free curve a field.

Equation 5's kernel is smooth, and slow to learn a threshold on a single field. Here each number is shared
between the two nearest of its field's knots, which lie closest together near the mean.
"""

import math

from mistakebound.features.moments import MAX_Z
from mistakebound.numerics.arrays import Floats, Ints
from mistakebound.numerics.compiler import compiled
from mistakebound.numerics.vectors import Buffer, Vector, vector_in

_STEPS = 10  # On each side of the mean.
_KNOTS = 2 * _STEPS + 1
CURVED_SLOTS = 1024  # A later name gets one weight, for being there.


def coordinates_for(slots: int, curved: int) -> int:
    return first_coordinate.py_func(slots, curved)  # type: ignore[attr-defined]


@compiled
def first_coordinate(slot: int, curved: int) -> int:
    return slot + (_KNOTS - 1) * min(slot, curved)


@compiled
def expand(slots: Ints, z_scores: Floats, curved: int, basis: Buffer) -> Vector:
    """The basis vector of a record whose features have these slots."""
    share = 1.0 / math.sqrt(max(len(slots), 1))
    basis.coordinates[0], basis.values[0], length = 0, 1.0, 1  # Slot 0 is the intercept's.
    for k in range(len(slots)):
        slot = abs(slots[k])
        if slot == 0:
            continue
        coordinate, z = first_coordinate(slot, curved), z_scores[slot]
        if math.isnan(z) or slot >= curved:
            basis.coordinates[length], basis.values[length] = coordinate, share
            length += 1
            continue
        position = _STEPS * (1.0 + (1.0 + 1.0 / MAX_Z) * z / (1.0 + abs(z)))
        knot = min(int(position), _KNOTS - 2)
        basis.coordinates[length], basis.values[length] = coordinate + knot, share * (knot + 1 - position)
        basis.coordinates[length + 1], basis.values[length + 1] = (
            coordinate + knot + 1,
            share * (position - knot),
        )
        length += 2
    return vector_in(basis, length, math.nan)
