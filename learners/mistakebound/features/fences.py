"""Fences around a numeric field's ordinary values. Beyond them, distance counts only by its log's log.

They come from the median and the median deviation of a sample of distinct values. So a sentinel such as −999
is one value among many, however often it comes, and so is the 0 of a field that is mostly 0.
"""

import math

import numpy as np

from mistakebound.numerics.arrays import Record, layout
from mistakebound.numerics.compiler import compiled, never_inline

MAX_FENCED = 4096  # Numeric fields. Any later one has only its moments' defences.
YOUTH = 64  # Values.
_SAMPLE = 32
_REACH, _UNIT = (
    8.0,
    4.0,
)  # In median deviations. The first is over five standard deviations of a normal field.
_LONGEST_STRIDE = 1024

FENCE = layout(
    taken=np.int64, due=np.int64, centre=np.float64, spread=np.float64, sample=(np.float64, _SAMPLE)
)


@compiled
def pulled_in(fence: Record, value: float) -> float:
    """It keeps the order of values, so fences that are out of date lose little."""
    gap, reach = value - fence.centre, _REACH * fence.spread
    if fence.spread < 1e-150 or abs(gap) <= reach:
        return value
    unit = _UNIT * fence.spread
    return fence.centre + math.copysign(reach + unit * math.log1p(math.log1p((abs(gap) - reach) / unit)), gap)


@compiled
def rules_out(fence: Record, variance: float) -> bool:
    """Whether values that have been pulled in could not vary so much."""
    return 0.0 < (4.0 * _REACH * fence.spread) ** 2 < variance


@compiled
def offer(fence: Record, value: float, earlier: int) -> None:
    """Show it a field's value, after so many earlier ones. The sample spans about the latest half of them."""
    if not earlier:
        fence.taken = fence.due = 0
        fence.centre = fence.spread = 0.0
    if earlier >= fence.due:
        _take(fence, value, earlier)


@compiled
def _take(fence: Record, value: float, earlier: int) -> None:
    never_inline()
    stride, repeats = min(earlier // (2 * _SAMPLE), _LONGEST_STRIDE), 0
    for i in range(min(fence.taken, _SAMPLE)):
        repeats += fence.sample[i] == value
    # A value beyond the fences may be the first of a lasting change, so it looks again soon.
    hurried = repeats or abs(value - fence.centre) > _REACH * fence.spread
    fence.due = earlier + 1 + (stride // 32 if hurried else stride)
    if repeats:
        return
    fence.sample[fence.taken % _SAMPLE] = value
    fence.taken += 1
    if fence.taken >= 3:
        fence.centre = _median(fence, False)
        fence.spread = _median(fence, True)


@compiled
def _median(fence: Record, of_deviations: bool) -> float:
    size, median = min(fence.taken, _SAMPLE), math.inf
    for i in range(size):
        candidate, at_most = _item(fence, i, of_deviations), 0
        if candidate < median:
            for j in range(size):
                at_most += _item(fence, j, of_deviations) <= candidate
            median = candidate if 2 * at_most > size else median
    return median


@compiled
def _item(fence: Record, i: int, deviation: bool) -> float:
    return abs(fence.sample[i] - fence.centre) if deviation else fence.sample[i]
