"""Numbers and categories into the unit ball.

Slot s has two coordinates. At 2s is a number's z-score, or 1 for a category or a word. At 2s + 1 is how
unusual it is for a record to have that number at all. Coordinate 0 is the bias.
"""

import math
from typing import NamedTuple

import numpy as np

from mistakebound.encoding.examples import UNLABELLED, Rows
from mistakebound.features import fences, moments, vocabulary
from mistakebound.features.vocabulary import Index, Vocabulary
from mistakebound.numerics.arrays import Ints, Record, Records, layout, record, zeros
from mistakebound.numerics.compiler import compiled
from mistakebound.numerics.vectors import Buffer
from mistakebound.support.points import Points

BIAS = 0
_TOTALS = layout(records=np.int64, mean_squared_norm=np.float64, fenced=np.int64)


class Features(NamedTuple):
    totals: Record
    vocabulary: Vocabulary
    moments: Records  # By slot. Slot 0's stay empty, for a name that is scored but has never been learned.
    fences: Records


def new_features(slots: int) -> Features:
    by_slot = vocabulary.new_vocabulary(slots), zeros(slots, dtype=moments.MOMENTS)
    return Features(record(_TOTALS), *by_slot, zeros(min(slots, fences.MAX_FENCED), dtype=fences.FENCE))


@compiled
def find_slots(features: Features, index: Index, support: Points, rows: Rows, i: int, slots: Ints) -> int:
    """Note the slot of each feature of example i: 0 if it has none, and negated if it was given just now.

    Returns how many had one already.
    """
    known, round_number = features.vocabulary, features.totals.records + 1
    learn, width = rows.labels[i] != UNLABELLED, rows.starts[i + 1] - rows.starts[i]
    for k in range(rows.starts[i], rows.starts[i + 1]):
        slot = vocabulary.find(known, index, rows.keys[k])
        # Of two names with one key, the second is unknown: sharing a coordinate would take x out of the ball.
        slots[k] = 0 if index.in_record[slot] else slot
        index.in_record[slot] = 1
    index.in_record[0] = found = 0
    for k in range(rows.starts[i], rows.starts[i + 1]):
        index.in_record[slots[k]] = 0
        found += slots[k] != 0
        if learn and slots[k]:
            vocabulary.use(known, slots[k], round_number)
    if learn:  # Last, so that a new name cannot take the slot of one later in the record.
        for k in range(rows.starts[i], rows.starts[i + 1]):
            if slots[k] == 0:
                slots[k] = -vocabulary.add(known, index, support, rows.keys[k], round_number, width)
                moments.forget(features.moments[-slots[k]])
    return found


@compiled
def embed(
    features: Features, standard: bool, fenced: bool, rows: Rows, i: int, slots: Ints, buffer: Buffer
) -> tuple[int, float]:
    """Write example i's vector, and return its length and squared norm. An unlabelled one changes nothing."""
    totals, learn = features.totals, rows.labels[i] != UNLABELLED
    records = totals.records + 1
    length, squared_norm = 0, 0.0
    for k in range(rows.starts[i], rows.starts[i + 1]):
        slot, value, rarity, z = abs(slots[k]), 1.0, 0.0, math.nan
        if not math.isnan(rows.values[k]):
            share = (features.moments[slot].records + 1) / records
            number = min(max(rows.values[k], -moments.MAX_VALUE), moments.MAX_VALUE)
            if fenced:
                number = _fenced(features, features.moments[slot], number, learn)
            z = moments.standardise(features.moments[slot], number, learn)
            value, rarity = (z, 1.0 - share) if standard else (rows.values[k], 0.0)
        squared_norm += value * value + rarity * rarity
        if slot:
            buffer.z_scores[slot] = z
            length = _put(buffer, length, 2 * slot, value)
            length = _put(buffer, length, 2 * slot + 1, rarity)
    mean = totals.mean_squared_norm + (squared_norm - totals.mean_squared_norm) / min(records, moments.MEMORY)
    if learn:
        totals.records, totals.mean_squared_norm = records, mean
    if not standard:
        return length, squared_norm
    bias = 0.5 * math.sqrt(mean) if mean > 1e-200 else 1.0
    length = _put(buffer, length, BIAS, bias)
    shrink = 1.0 / math.sqrt(squared_norm + bias * bias)
    for k in range(length):
        buffer.values[k] *= shrink
    return length, 1.0


@compiled
def _fenced(features: Features, field: Record, number: float, learn: bool) -> float:
    if learn and not field.fence and not field.records and features.totals.fenced + 1 < len(features.fences):
        field.fence = features.totals.fenced = features.totals.fenced + 1
    # Until its first value, a name that has taken over a slot still has the last holder's fences.
    within = fences.pulled_in(features.fences[field.fence], number) if field.records else number
    if learn and field.fence:
        fence = features.fences[field.fence]
        fences.offer(fence, number, field.records)
        if field.records < fences.YOUTH and fences.rules_out(fence, field.variance):
            moments.start_from(
                field, fence.centre, (1.5 * fence.spread) ** 2
            )  # They held a value from before.
    return within


@compiled
def _put(buffer: Buffer, length: int, coordinate: int, value: float) -> int:
    if abs(value) < 1e-300:  # Leave out what is, or would be shrunk to, 0.
        return length
    buffer.coordinates[length], buffer.values[length] = coordinate, value
    return length + 1
