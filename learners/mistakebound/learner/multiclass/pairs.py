"""Weights for pairs of a coordinate and a class, in bounded memory. A pair that is not kept weighs 0.

Each coordinate has a run of pairs in one pool, in the order of their classes. A run that fills up moves to
the end, and when the pool is nearly full, a sweep closes the gaps and drops the pairs of least merit. So no
name or class is shut out by when it came.
"""

from typing import Any, NamedTuple

import numpy as np

from mistakebound.numerics.arrays import Arrays, Ints, Record, Records, layout, record, zeros
from mistakebound.numerics.compiler import compiled, never_inline
from mistakebound.numerics.storage import require, stored
from mistakebound.predictors.linear import PRIOR

NONE = -1
_ONE = np.uint64(1)  # An unsigned index needs no test for being negative.
_LEAST_POOL = 1 << 15
_MOST_POOL = 1 << 25  # A migrated model has all its weights until its first sweep.
_POOL_PER_PAIR = 3  # A run has room for a power of two, so after a sweep a third is always free.
_FADING = 0.9  # Of the uses, at a sweep that drops pairs.
_POOL = layout(end=np.int64)
_RUN = layout(start=np.int32, count=np.int32, uses=np.float32)


class Pairs(NamedTuple):
    pool: Record
    runs: Records  # By coordinate.
    classes: Ints  # By pair, as are the rest.
    mean: Any
    certainty: Any  # The variance is the prior less this.


class Packed(NamedTuple):
    """With no gaps."""

    counts: Ints
    uses: Any
    classes: Ints
    mean: Any
    certainty: Any


_KINDS = Packed("i2", "f4", "i2", "f4", "f4")  # type: ignore[arg-type]


def new_pairs(coordinates: int, size: int = _LEAST_POOL) -> Pairs:
    return Pairs(record(_POOL), zeros(coordinates, dtype=_RUN), *(zeros(size, dtype=k) for k in _KINDS[2:]))


@compiled
def find(pairs: Pairs, coordinate: int, j: int) -> int:
    """Where class j's pair is, or ~(where it would go)."""
    run = pairs.runs[coordinate]
    at, among = np.uint64(run.start), np.uint64(run.count)
    if j < run.count and pairs.classes[at + np.uint64(j)] == j:  # It lacks no earlier class.
        return int(run.start) + j
    while among > _ONE:
        half = among >> _ONE
        at, among = at + half * np.uint64(pairs.classes[at + half] <= j), among - half
    found = pairs.classes[at] if among else j + 1
    return int(np.int64(at)) if found == j else ~int(np.int64(at) + (found < j))


@compiled
def insert(pairs: Pairs, coordinate: int, j: int, at: int) -> int:
    """Returns the new pair's place, or NONE if one record has used up the pool."""
    never_inline()
    run = pairs.runs[coordinate]
    old, count = int(run.start), int(run.count)
    if not count & (count - 1):
        if pairs.pool.end + max(2 * count, 1) > len(pairs.mean):
            return NONE
        run.start = pairs.pool.end
        pairs.pool.end += max(2 * count, 1)
    for k in range(count - 1, at - old - 1 if run.start == old else -1, -1):
        to = run.start + k + (old + k >= at)
        pairs.classes[to], pairs.mean[to] = pairs.classes[old + k], pairs.mean[old + k]
        pairs.certainty[to] = pairs.certainty[old + k]
    at, run.count = at - old + run.start, count + 1
    pairs.classes[at], pairs.mean[at], pairs.certainty[at] = j, 0.0, 0.0
    return at


@compiled
def forget(pairs: Pairs, start: int, end: int) -> None:
    never_inline()
    for coordinate in range(start, end):
        pairs.runs[coordinate].count, pairs.runs[coordinate].uses = 0, 0.0


@compiled
def is_crowded(pairs: Pairs) -> bool:
    return 8 * pairs.pool.end > 7 * len(pairs.mean)


def swept(pairs: Pairs, most: int) -> Pairs:
    """The best `most` pairs, in a pool that suits their number. One that has room is left as it is."""
    if not is_crowded.py_func(pairs):  # type: ignore[attr-defined]
        return pairs
    packed = _packed(pairs)
    if len(packed.mean) > most:
        # A name's uses are shared among its pairs: a rare word's one class outweighs a common word's many.
        merits = abs(packed.mean) * np.repeat(packed.uses / packed.counts.clip(1), packed.counts)
        kept = merits > np.partition(merits, -most - 1)[-most - 1]
        owners = np.repeat(np.arange(len(packed.counts), dtype=np.int32), packed.counts)[kept]
        counts = np.bincount(owners, minlength=len(packed.counts))
        packed = Packed(counts, packed.uses * _FADING, *(part[kept] for part in packed[2:]))
    room = min(max(2 * len(packed.mean), _LEAST_POOL), most)
    return _unpacked(packed, len(pairs.runs), _POOL_PER_PAIR * room)


def _places(runs: Records) -> Ints:
    counts = runs["count"]
    places = np.repeat(runs["start"] - counts.cumsum(dtype=np.int32) + counts, counts)
    places += np.arange(len(places), dtype=np.int32)
    return places


def _packed(pairs: Pairs) -> Packed:
    runs = pairs.runs[: len(np.trim_zeros(pairs.runs["count"] + pairs.runs["uses"], "b"))]
    places = _places(runs)
    return Packed(runs["count"].astype(np.int16), runs["uses"].copy(), *(part[places] for part in pairs[2:]))


def _unpacked(packed: Packed, coordinates: int, size: int) -> Pairs:
    rooms = np.where(packed.counts, 1 << np.frexp(packed.counts - 1)[1], 0)
    pairs = new_pairs(coordinates, max(size, int(rooms.sum())))
    runs, pairs.pool.end = pairs.runs[: len(rooms)], rooms.sum()
    runs["start"], runs["count"], runs["uses"] = rooms.cumsum() - rooms, packed.counts, packed.uses
    places = _places(runs)
    for part, values in zip(pairs[2:], packed[2:], strict=True):
        part[places] = values
    return pairs


def for_scoring(pairs: Pairs) -> Pairs:
    """A view of all that scoring reads."""
    end = pairs.pool.end
    return pairs._replace(classes=pairs.classes[:end], mean=pairs.mean[:end], certainty=pairs.certainty[:0])


def save(pairs: Pairs, prefix: str) -> Arrays:
    """The pool's use and size are kept, so that a load does not put off the next sweep."""
    arrays = _packed(pairs)._asdict() | {"pool": np.array([pairs.pool.end, len(pairs.mean)])}
    return {f"{prefix}.{name}": array for name, array in arrays.items()}


def load(saved: Arrays, prefix: str, coordinates: int, width: int) -> Pairs:
    packed = Packed(*(stored(saved, f"{prefix}.{n}", kind) for n, kind in _KINDS._asdict().items()))
    (counts, uses, classes, mean, certainty), pool = packed, stored(saved, f"{prefix}.pool", "i8")
    sound = (
        len(counts) == len(uses) <= coordinates
        and counts.min(initial=0) >= 0
        and counts.sum(dtype=int) == len(classes) == len(mean) == len(certainty)
        and len(pool) == 2
        and 0 <= pool[0] <= pool[1] <= _MOST_POOL
        and ((classes >= 0) & (classes < width)).all()
        and np.isin(np.flatnonzero(np.diff(classes) <= 0) + 1, counts.cumsum(dtype=int)).all()
        and (abs(mean) < 1e18).all()
        and ((certainty >= 0) & (certainty <= PRIOR + 1e-5)).all()
        and ((uses >= 0) & (uses < 1e18)).all()
    )
    require(sound, prefix, "disagrees with the rest of the model")
    pairs = _unpacked(packed, coordinates, int(pool[1]) or max(_POOL_PER_PAIR * len(mean), _LEAST_POOL))
    pairs.pool.end = max(pairs.pool.end, pool[0])
    return pairs
