"""An entity's three steps: a record reads its past, is then seen, and is learned when its label is known."""

import math
from typing import NamedTuple

import numpy as np

from mistakebound.encoding.examples import Rows
from mistakebound.history import table as tables
from mistakebound.history.table import DOUBT, MAX_NUMBERS, NOBODY, Table
from mistakebound.numerics.arrays import Floats, Ints, Record, Records, layout
from mistakebound.numerics.compiler import compiled, entry_point

# The columns of one reading of an entity. After all the readings comes one more, the odds.
COUNT, GAP, LAST, RECENT, RATING, CHANGES = range(6)
COLUMNS = CHANGES + MAX_NUMBERS

_KEEP = 0.6  # What each new label leaves of the older ones.
_USUAL_MEMORY, _BASE_MEMORY = 32, 100_000
_DRIFT = 0.003  # What a label gives back to a rating's variance.

# A decision that has been given, and whose record may not have come round yet.
DECIDED = layout(key=np.uint64, time=np.float64)


class Batch(NamedTuple):
    rows: Rows
    steps: Records
    times: Ints  # By step, in milliseconds. 0 or less for none.
    keys: Ints  # By step and reading, the entity's key or 0. The first readings are of the fields' own.
    followable: Ints  # By feature, where more numbers may yet be followed. Otherwise empty.
    decided: Records
    found: Floats  # By step and column. It stays NaN for a number that there is not.


class Rules(NamedTuple):
    fields: int
    limit: int
    binary: bool


@entry_point
def run(table: Table, rules: Rules, batch: Batch, first: int, values: Floats, places: Ints) -> int:
    """Take steps until the table is full or over its limit, and return the next. The last two are scratch."""
    status = table.status
    for i in range(first, len(batch.steps)):
        step, keys = batch.steps[i], batch.keys[i]
        sees = step.serves and not step.repeats
        if sees and status.entities + rules.fields > len(table.entities):
            return i
        if step.served == i:
            now = (
                batch.times[i] / 1000
                if batch.times[i] > 0
                else status.now
                if status.timed
                else status.records
            )
            _numbers(status, batch, i, sees, values)
            _read(table, rules, keys, batch.decided, now, values, batch.found[i])
            if sees:
                status.records, status.now = status.records + 1, now
                status.timed |= batch.times[i] > 0
                for field in range(rules.fields):
                    if keys[field]:
                        _see(table, tables.found_or_added(table, keys[field]), now, values)
        if step.notes:
            for field in range(rules.fields):
                places[field] = tables.find(table, keys[field]) if keys[field] else NOBODY
            _learn(table, rules, places, step.label, step.noted)
        if sees and status.entities > rules.limit:
            return i + 1
    return len(batch.steps)


@compiled
def _numbers(status: Record, batch: Batch, i: int, sees: bool, values: Floats) -> None:
    """The record's followed numbers, on a scale of logarithms. The first that prove common are followed."""
    rows = batch.rows
    for j in range(MAX_NUMBERS):
        values[j] = math.nan
    for place in range(len(status.credits) if sees else 0):
        status.credits[place] = max(status.credits[place] - 1, 0)
    for k in range(rows.starts[i], rows.starts[i + 1]):
        j = 0
        while j < status.followed and status.numbers[j] != rows.keys[k]:
            j += 1
        may_follow = j == status.followed < MAX_NUMBERS and sees and len(batch.followable) > 0
        if may_follow and batch.followable[k] and _is_common(status, rows.keys[k]):
            status.numbers[j], status.followed = rows.keys[k], j + 1
        if j < status.followed:
            values[j] = math.copysign(math.log1p(abs(rows.values[k])), rows.values[k])


@compiled
def _is_common(status: Record, key: np.uint64) -> bool:
    """It must have come 30 times, and in over a tenth of the records, as a map's keys do not."""
    place = -1
    for other in range(len(status.credits)):
        if status.credits[other] and status.candidates[other] == key:
            place = other
            break
        if place < 0 and not status.credits[other]:
            place = other
    if place < 0:
        return False
    status.candidates[place] = key
    status.credits[place] += 10
    return status.credits[place] > 270


@compiled
def _read(
    table: Table, rules: Rules, keys: Ints, decided: Records, now: float, values: Floats, found: Floats
) -> None:
    odds = table.status.rating
    for reading in range(len(keys)):
        if not keys[reading]:
            continue
        at, own = tables.find(table, keys[reading]), found[reading * COLUMNS :]
        entity = table.entities[max(at, 0)]
        count, seen = (int(entity.count), entity.seen) if at != NOBODY else (0, -math.inf)
        latest = seen
        for k in range(len(decided)):
            if decided[k].key == keys[reading] and decided[k].time > seen:
                count, latest = count + 1, max(latest, decided[k].time)
        own[COUNT] = math.log1p(count)
        if count:
            own[GAP] = math.log1p(abs(now - latest))
        if at == NOBODY:
            continue
        own[LAST] = entity.last
        if rules.binary:
            own[RECENT] = (entity.hits - table.status.base * entity.labels) / (entity.labels + 1.0)
        if reading < rules.fields:
            odds += entity.rating
            for j in range(table.status.followed):
                if entity.has >> j & 1:
                    own[CHANGES + j] = values[j] - table.usual[j, at]
        elif rules.binary:
            own[RATING] = entity.rating
    if rules.binary:
        found[len(found) - 1] = odds


@compiled
def _see(table: Table, at: int, now: float, values: Floats) -> None:
    status, entity = table.status, table.entities[at]
    status.sightings += 1
    is_late = status.evicted and entity.count and 2 * entity.sighting < status.sightings + status.evicted
    status.late_returns += ((1.0 if is_late else 0.0) - status.late_returns) / 1000 if status.evicted else 0.0
    entity.sighting, entity.seen, entity.changed = status.sightings, now, True
    entity.count = min(entity.count + 1, 1 << 30)
    for j in range(status.followed):
        if values[j] == values[j]:
            usual = table.usual[j, at] if entity.has >> j & 1 else values[j]
            table.usual[j, at] = usual + (values[j] - usual) / min(entity.count, _USUAL_MEMORY)
            entity.has |= 1 << j


@compiled
def _learn(table: Table, rules: Rules, places: Ints, label: int, earlier: int) -> None:
    """A label that replaces an earlier one, or withdraws it, moves things by the difference."""
    status, y, y_before = table.status, 1.0 * (label > 0), 1.0 * (earlier > 0)
    counted = int(label != 0) - int(earlier != 0)
    odds, doubt = status.rating, status.doubt
    for at in places:
        if at != NOBODY:
            entity = table.entities[at]
            odds, doubt = odds + entity.rating, doubt + entity.doubt
            entity.last, entity.changed = label if label or entity.last == earlier else entity.last, True
    if not rules.binary:
        return
    status.labelled = max(status.labelled + counted, 0)
    gain = (y - y_before - counted * status.base) / min(status.labelled + 1, _BASE_MEMORY)
    status.base = min(max(status.base + gain, 0.0), 1.0)
    p = 1.0 / (1.0 + math.exp(-max(-30.0, min(30.0, odds / math.sqrt(1.0 + 0.39 * doubt)))))
    step = 1.0 / (1.0 + p * (1.0 - p) * doubt)
    pull, shrink = (y - y_before - counted * p) * step, p * (1.0 - p) * step * (counted > 0)
    status.rating += status.doubt * pull
    status.doubt += 1e-5 * (counted > 0) - status.doubt**2 * shrink
    for at in places:
        if at != NOBODY:
            entity, kept = table.entities[at], _KEEP if counted > 0 else 1.0
            entity.rating += entity.doubt * pull
            left = entity.doubt - entity.doubt**2 * shrink
            entity.doubt = left + _DRIFT * (1.0 - left / DOUBT) * (counted > 0)
            entity.labels = max(kept * entity.labels + counted, 0.0)
            entity.hits = min(max(kept * entity.hits + y - y_before, 0.0), entity.labels)


@entry_point
def own_keys(rows: Rows, name_numbers: Ints, owners: Ints, fields: Ints, keys: Ints, names: Ints) -> None:
    """By example and entity field, its category's key and the place of its name."""
    for i in range(len(keys)):
        for k in range(rows.starts[i], rows.starts[i + 1]):
            for field in range(len(fields)):
                if owners[name_numbers[k]] == fields[field] and rows.values[k] != rows.values[k]:
                    keys[i, field], names[i, field] = rows.keys[k], name_numbers[k]
