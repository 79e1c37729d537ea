"""A batch of examples as arrays: what the encoder makes and the compiled loop reads."""

from typing import NamedTuple

from mistakebound.numerics.arrays import Floats, Ints

UNLABELLED = 0


class Rows(NamedTuple):
    """Example i has the features from starts[i] to starts[i + 1], in the order of their names."""

    starts: Ints
    keys: Ints
    values: Floats  # NaN for a category or a word, which has no number.
    labels: Ints  # ±1, or UNLABELLED to be scored and not learned.


class Examples(NamedTuple):
    rows: Rows
    name_numbers: Ints  # Each feature's place in `names`.
    names: list[str]
