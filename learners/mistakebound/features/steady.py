"""Stand-ins for a category that is new only because the labels lag, such as today's weekday.

A category that every recent example had carries a part of the intercept. Without it, and until their labels
come, days of records would all be scored near one half, however rare the positives are.
"""

import numpy as np

from mistakebound.encoding.examples import UNLABELLED, Rows
from mistakebound.features import vocabulary
from mistakebound.features.vocabulary import Index, Vocabulary
from mistakebound.numerics.arrays import Ints, Records, layout, zeros
from mistakebound.numerics.compiler import compiled

_LEAST_STREAK = 32
_STEADY = layout(field=np.uint64, key=np.uint64, streak=np.int64)  # A field's latest learned category.


def new_steady() -> Records:
    return zeros(256, dtype=_STEADY)


@compiled
def stand_in(
    steady: Records, known: Vocabulary, index: Index, rows: Rows, i: int, fields: Ints, slots: Ints
) -> None:
    """Note example i's categories if it is learned. If not, give each unknown one its field's steady one."""
    for k in range(rows.starts[i], rows.starts[i + 1]):
        if rows.values[k] == rows.values[k]:
            continue
        last = steady[fields[k] >> np.uint64(56)]
        if rows.labels[i] != UNLABELLED:
            last.streak = last.streak * (last.key == rows.keys[k]) + 1
            last.field, last.key = fields[k], rows.keys[k]
        elif not slots[k] and last.field == fields[k] and last.streak >= _LEAST_STREAK:
            slot = vocabulary.find(known, index, last.key)
            for other in range(rows.starts[i], rows.starts[i + 1]):
                slot *= slots[other] != slot
            slots[k] = slot
