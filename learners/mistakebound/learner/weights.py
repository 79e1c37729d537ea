"""Records' weights, limited as they arrive, so that no one record outweighs the stream.

A weight counts for at most some times the mean, or twice the heaviest that has counted of late. So a heavy
weight that recurs is soon taken in full, and one that stands alone never is.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from mistakebound.encoding.examples import Examples
from mistakebound.numerics.arrays import Arrays, Floats, Record, Records, layout, record
from mistakebound.numerics.compiler import compiled, entry_point
from mistakebound.numerics.pinning import Pin
from mistakebound.numerics.storage import Listing, Ranges, load_listed, save_listed

_YOUTH = 512  # Records. By then a stream has shown its ordinary weights.
_TIMES_WHEN_YOUNG, _TIMES_LATER = 128.0, 16.0
_REMEMBERED = 1 << 14
_KEPT = 1 - 2.0**-17
_LEAST_UNIT, _MOST = 2.0**-30, 1e30

_STATE = layout(count=np.int64, unit=np.float64, mean=np.float64, heaviest=np.float64)
_LISTING: Listing = {"weights": {"i8": "count", "f8": "unit mean heaviest"}}
_RANGES: Ranges = {"unit": (_LEAST_UNIT, _MOST), "mean": (0, 10 * _MOST), "heaviest": (0, 10 * _MOST)}


class _Group(NamedTuple):
    state: Record


class Weights:
    def __init__(self) -> None:
        self.weights = record(_STATE)
        self.weights.unit = 1.0
        self._group, self._limit = _Group(self.weights), Pin(_limit)

    def limited(self, examples: Examples, steps: Records) -> Examples:
        """A kept record's weight was limited when it came."""
        examples = examples.with_weights(examples.rows.weights)
        self.limit(examples.rows.weights, steps)
        return examples

    def limit(self, weights: Floats, steps: Records) -> None:
        self._limit(self._group, weights, steps)

    def save(self) -> Arrays:
        return save_listed(self, _LISTING)

    @classmethod
    def load(cls, saved: Arrays | None, status: Record) -> Self:
        """A model that was saved without this goes on in the units of its own mean weight."""
        self = cls()
        if saved and any(name.startswith("weights.") for name in saved):
            load_listed(self, saved, _RANGES, _LISTING)
        elif saved:
            self.weights.count, self.weights.mean = 2, status.mean_weight or 1.0
        return self


@entry_point
def _limit(group: _Group, weights: Floats, steps: Records) -> None:
    for i in range(len(steps)):
        if not steps[i].serves:
            weights[i] = weights[steps[i].served if steps[i].served < len(steps) else i]
        elif weights[i] > 0.0 and (steps[i].label or steps[i].waits):  # Not one that is only scored.
            weights[i] = _limited(group.state, min(weights[i], _MOST))


@compiled
def _limited(state: Record, weight: float) -> float:
    # Nothing can limit the first. If the second shows it to be outsize, all that follow count for more.
    if state.count == 0:
        state.unit = _power_of_two(weight)
    elif state.count == 1:
        state.unit = min(state.unit, _power_of_two(2.0 * _TIMES_WHEN_YOUNG * weight))
    times = _TIMES_WHEN_YOUNG if state.count < _YOUTH else _TIMES_LATER
    most = max(times * state.mean, 2.0 * state.heaviest, 2.0)
    weight = min(weight / state.unit, most, _MOST)
    state.count += 1
    state.mean += (weight - state.mean) / min(state.count, _REMEMBERED)
    state.heaviest = max(state.heaviest * _KEPT, weight)
    return weight


@compiled
def _power_of_two(weight: float) -> float:
    """Dividing by one changes no ratio, to the last bit."""
    return max(math.ldexp(0.5, math.frexp(weight)[1]), _LEAST_UNIT)
