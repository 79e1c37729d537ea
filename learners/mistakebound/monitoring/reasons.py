"""What each field did to a prediction: the fall in its log-odds when the field has its usual values instead.

Scoring again covers every predictor. A field is not simply left out, since each carries a part of the base
rate, and a gap may itself mean something. Only words and tags are.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from mistakebound.encoding.examples import KIND_BITS, WORD, Rows
from mistakebound.monitoring.state import NAME_BINS, NUMBER_BINS, State, bucket_of
from mistakebound.numerics.arrays import Floats, Ints, Record, Records, layout
from mistakebound.numerics.compiler import compiled, entry_point

Reasons = list[tuple[str, float, list[str]]]  # Fields, their effects and their words, the largest first.
LogOdds = Callable[[Rows, Ints], Floats]  # Of rows, each towards what is predicted for the row named.

_STAND_INS = 3  # The field's values at 1/6, 1/2 and 5/6 of the way through the usual ones.
MOST_FEATURES = 1 << 18  # Scored for one record. Past that, its further fields get no reason.
# Work is features scored, times support points. Each example and each feature also has a cost of its own.
_WORK_A_STEP, _FEATURES_AN_EXAMPLE, _LEAST_POINTS = 1 << 30, 4096, 256

_VARIANT = layout(example=np.int64, feature=np.int64, original=np.int64, share=np.float64)


class Variants(NamedTuple):
    rows: Rows
    about: Records  # `feature` is the first of the field that was changed.


class Effects(NamedTuple):
    examples: Ints
    features: Ints  # The first of each field.
    effects: Floats


def steps_for(widths: Ints, points: int) -> list[int]:
    """The examples that begin a new step, if each step's reasons are to take some tenths of a second."""
    scored = np.minimum(_STAND_INS * widths**2, MOST_FEATURES) + _FEATURES_AN_EXAMPLE
    work = (scored * max(points, _LEAST_POINTS)).cumsum()
    return (np.flatnonzero(np.diff(work // _WORK_A_STEP)) + 1).tolist()


def effects(
    state: State, rows: Rows, owners: Ints, first: int, end: int, log_odds: LogOdds
) -> Iterator[Effects]:
    """Of these examples' fields, some examples at a time. `owners` is by feature."""
    while first < end:
        widths = rows.starts[first + 1 : end + 1] - rows.starts[first:end]
        count = int(_STAND_INS * widths.sum()) + len(widths)
        room = min(count * int(widths.max()), MOST_FEATURES + int(widths.max()))
        count = min(count, MOST_FEATURES)
        out = Rows(
            np.zeros(count + 1, np.int64),
            np.empty(room, np.uint64),
            np.empty(room),
            np.zeros(count, np.int32),
            np.empty(count),
        )
        variants = Variants(out, np.empty(count, _VARIANT))
        first, count = _vary(state, rows, owners, first, end, variants)
        about, size = variants.about[:count], out.starts[count]
        asked = Rows(
            out.starts[: count + 1],
            out.keys[:size],
            out.values[:size],
            out.labels[:count],
            out.weights[:count],
        )
        odds = log_odds(asked, about["original"])
        falls = about["share"] * (odds[about["original"]] - odds)
        features = about["feature"]
        starts = np.flatnonzero(features != np.concatenate([[-2], features[:-1]]))
        changed = features[starts] >= 0
        yield Effects(
            about["example"][starts][changed],
            features[starts][changed],
            np.add.reduceat(falls, starts)[changed],
        )


@entry_point
def _vary(state: State, rows: Rows, owners: Ints, first: int, end: int, out: Variants) -> tuple[int, int]:
    """Write each example and its variants, while whole ones fit. Returns the next example and the count."""
    count = 0
    for i in range(first, end):
        start, stop, original = rows.starts[i], rows.starts[i + 1], count
        needed = 1 + _STAND_INS * (stop - start)
        if count and (
            count + needed > len(out.about)
            or out.rows.starts[count] + needed * (stop - start) > len(out.rows.keys)
        ):
            return i, count
        count = _copy(rows, i, stop, stop, out, count, original, -1, 0.0)
        while start < stop and count + _STAND_INS <= len(out.about):
            if out.rows.starts[count] + _STAND_INS * (stop - rows.starts[i]) > len(out.rows.keys):
                break
            after = start + 1
            while after < stop and owners[after] | KIND_BITS == owners[start] | KIND_BITS:
                after += 1
            count = _vary_field(state, rows, owners, i, start, after, out, count, original)
            start = after
    return end, count


@compiled
def _vary_field(
    state: State,
    rows: Rows,
    owners: Ints,
    i: int,
    start: int,
    after: int,
    out: Variants,
    count: int,
    original: int,
) -> int:
    field = state.fields[state.buckets[bucket_of(state, owners[start])]]
    if not field.key or field.most_in_record > 1 or field.kinds >> WORD & 1 or after - start > 2:
        return _copy(rows, i, start, after, out, count, original, start, 1.0)
    first = count
    for stand_in in range(_STAND_INS):
        at, repeats = out.rows.starts[count] - rows.starts[i], count > first
        count = _copy(rows, i, after, after, out, count, original, start, 1.0 / _STAND_INS)
        for k in range(start, after):
            _stand_in(field, (stand_in + 0.5) / _STAND_INS, out.rows, at + k)
            if repeats:
                last = at + k - (rows.starts[i + 1] - rows.starts[i])
                value, before = out.rows.values[at + k], out.rows.values[last]
                repeats = out.rows.keys[at + k] == out.rows.keys[last] and not (
                    value < before or value > before
                )
        if repeats:  # One score serves both.
            count -= 1
            out.about[count - 1].share += 1.0 / _STAND_INS
    return count


@compiled
def _copy(
    rows: Rows,
    i: int,
    gap: int,
    after: int,
    out: Variants,
    count: int,
    original: int,
    feature: int,
    share: float,
) -> int:
    """Add example i, without its features from `gap` to before `after`."""
    at, about = out.rows.starts[count], out.about[count]
    for k in range(rows.starts[i], rows.starts[i + 1]):
        if not gap <= k < after:
            out.rows.keys[at], out.rows.values[at] = rows.keys[k], rows.values[k]
            at += 1
    out.rows.starts[count + 1] = at
    about.example, about.feature, about.original, about.share = i, feature, original, share
    return count + 1


@compiled
def _stand_in(field: Record, quantile: float, rows: Rows, k: int) -> None:
    """Give feature k one of its field's usual values, if there are any yet."""
    is_number, counts = rows.values[k] == rows.values[k], field.usual if field.usual_count else field.now
    low, high, total = 0 if is_number else NUMBER_BINS, NUMBER_BINS + (0 if is_number else NAME_BINS), 0.0
    for b in range(low, high):
        total += counts[b]
    if not total:
        if is_number and field.edge_count:
            rows.values[k] = field.edges[int(quantile * field.edge_count)]
        return
    left, b = quantile * total - counts[low], low
    while left > 0.0 and b + 1 < high:
        b += 1
        left -= counts[b]
    if is_number:
        rows.values[k] = field.last_number[b]
    else:
        rows.keys[k] = field.last_name[b - NUMBER_BINS]
