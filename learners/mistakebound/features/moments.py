"""A numeric field's running mean and variance, which shrug off an outlier and follow a change that lasts.

Beside the moments runs a trial: the moments of the latest values alone. It starts again whenever it
agrees with them, and replaces them if it has disagreed for long enough.
"""

import math

import numpy as np

from mistakebound.numerics.arrays import Record, layout
from mistakebound.numerics.compiler import compiled

MEMORY = 1_000_000  # Values that the moments remember.
MAX_Z = 5.0
MAX_VALUE = 1e150  # Its square is finite.
_OUTLIER_Z = 30.0  # No value enters the moments from further out.
_SETTLED = 16  # Fewer values cannot tell an outlier. The trial mends one among them.
_STRAY_Z = 3.0
_NARROWER = 8.0  # A trial disagrees if most of its values stray, or its spread is this many times less.
_TRIAL_CHECK = 32
_TRIAL_LENGTH = 1024

MOMENTS = layout(
    records=np.int64,
    weight=np.int32,
    trial_weight=np.int32,
    trial_strays=np.int32,
    fence=np.int32,  # Its place among the fences, or 0.
    mean=np.float64,
    variance=np.float64,
    trial_mean=np.float64,
    trial_variance=np.float64,
)


@compiled
def _welford(mean: float, variance: float, weight: int, value: float) -> tuple[float, float]:
    share, gap = 1.0 / weight, value - mean
    return mean + share * gap, (1.0 - share) * (variance + share * gap * gap)


@compiled
def standardise(moments: Record, value: float, learn: bool) -> float:
    """The value's z-score under the moments with itself included. They keep it only if `learn`."""
    entering, gap = value, value - moments.mean
    if moments.weight >= _SETTLED and gap * gap > _OUTLIER_Z**2 * moments.variance > 0.0:
        entering = moments.mean + math.copysign(_OUTLIER_Z * math.sqrt(moments.variance), gap)
    weight = min(moments.weight + 1, MEMORY)
    mean, variance = _welford(moments.mean, moments.variance, weight, entering)
    z = (value - mean) / math.sqrt(variance) if variance > 0.0 else 0.0
    if learn:
        moments.records += 1
        moments.weight, moments.mean, moments.variance = weight, mean, variance
        _extend_trial(moments, value, abs(z) > _STRAY_Z)
    return min(max(z, -MAX_Z), MAX_Z)


@compiled
def _extend_trial(moments: Record, value: float, strays: bool) -> None:
    weight = moments.trial_weight = moments.trial_weight + 1
    moments.trial_strays += strays
    mean, variance = _welford(moments.trial_mean, moments.trial_variance, weight, value)
    moments.trial_mean, moments.trial_variance = mean, variance
    if weight % _TRIAL_CHECK:
        return
    moved = 2 * moments.trial_strays > weight
    if moved or variance * _NARROWER**2 < moments.variance:
        # A run of equal values, as in a field that is mostly 0, says nothing of the spread.
        telling = moved or variance > 0.0 or weight >= MEMORY
        if not telling or weight < min(_TRIAL_LENGTH, moments.weight // 2):
            return
        moments.weight, moments.mean, moments.variance = weight, mean, variance
    _end_trial(moments)


@compiled
def _end_trial(moments: Record) -> None:
    moments.trial_weight = moments.trial_strays = 0
    moments.trial_mean = moments.trial_variance = 0.0


@compiled
def start_from(moments: Record, mean: float, variance: float) -> None:
    moments.weight, moments.mean, moments.variance = min(moments.weight, 3), mean, variance
    _end_trial(moments)


@compiled
def forget(moments: Record) -> None:
    moments.records = moments.weight = 0
    moments.mean = moments.variance = 0.0
    _end_trial(moments)
