"""Counts each field's values in windows of records, and compares each with the usual. It needs no labels."""

import math

import numpy as np

from mistakebound.encoding.examples import KIND_BITS, NUMBER, WEEKDAY, Rows
from mistakebound.monitoring.state import (
    EDGES,
    ENOUGH_TO_NAME,
    FEWEST_TO_NAME,
    MAX_FIELDS,
    MISSING,
    NAME_BINS,
    NUMBER_BINS,
    SAMPLE_FEATURES,
    SAMPLE_ROWS,
    SHIFTED,
    WANTS_NAME,
    State,
    bucket_of,
    owner_of,
)
from mistakebound.numerics.arrays import Ints, Record, Records
from mistakebound.numerics.compiler import compiled, entry_point, never_inline

WINDOW = 200  # Watched records.
_ALL_WATCHED = 1200  # After so many records, one in four is.
_LEAST_VALUES = 50  # Fewer are added to the next window's.
_SETTLED = 4  # Windows, or comparisons, before a field can be warned of.
_MEMORY = 64  # Windows.
_LONGEST_WARNING = 1250  # Windows: a million records.
_LEAST_MISSING, _LEAST_SHIFT = 0.1, 0.25
_GROSS_SHIFT = 0.75
# Where one value, such as 0, has nearly all the records, the others are also compared among themselves.
_FEWEST_OTHERS, _MOST_OTHERS = 0.01, 0.25  # Their usual share.
_LEAST_OTHERS = 20  # Fewer are added to the next window's.
_UNLIKELY = 14.0  # What chance would give once in a million times, in nats.
_STEADY = 0.05  # A usual shift. A field with more comes in bursts, so its rarer values prove nothing.
_RARE = 0.98  # In a full table, a field that is missing more often gives up its place.


@entry_point
def run(
    state: State, rows: Rows, name_numbers: Ints, owners: Ints, steps: Records, first: int, end: int
) -> bool:
    """Watch the stream's records. Returns whether a field is yet to be named."""
    status, unnamed = state.status, False
    for i in range(first, end):
        if rows.labels[i] > 0:
            status.positives += 1
            if _is_picked(status.positives):
                _add_to_sample(state, 1, rows, name_numbers, owners, i)
        status.records += steps[i].serves
        if not (steps[i].serves and _is_picked(status.records)):
            continue
        status.watched += 1
        status.in_window += 1
        _add_to_sample(state, 0, rows, name_numbers, owners, i)
        for k in range(rows.starts[i], rows.starts[i + 1]):
            owner = owner_of(rows.keys[k], rows.values[k], owners[name_numbers[k]])
            unnamed |= _count(state, owner, rows.keys[k], rows.values[k], k)
        if status.in_window >= WINDOW:
            _close_window(state)
    return unnamed


@compiled
def _is_picked(number: int) -> bool:
    """By the golden ratio, so that no period in the stream can hide."""
    return number <= _ALL_WATCHED or not np.uint64(number) * np.uint64(0x9E3779B97F4A7C15) >> np.uint64(62)


@compiled
def _add_to_sample(state: State, ring: int, rows: Rows, name_numbers: Ints, owners: Ints, i: int) -> None:
    """A row that is wider than any before starts the sample again, with fewer rows."""
    never_inline()
    status, sample, start, width = (
        state.status,
        state.sample,
        rows.starts[i],
        rows.starts[i + 1] - rows.starts[i],
    )
    if width > SAMPLE_FEATURES // 2:
        return
    while max(width, 1) > status.row_room:
        status.row_room = min(max(2 * status.row_room, 16), SAMPLE_FEATURES // 2)
        status.sampled[0] = status.sampled[1] = 0
    row = 2 * (status.sampled[ring] % (min(SAMPLE_FEATURES // status.row_room, SAMPLE_ROWS) // 2)) + ring
    status.sampled[ring] += 1
    sample.widths[row] = width
    for k in range(start, start + width):
        at = row * status.row_room + k - start
        sample.keys[at], sample.values[at] = rows.keys[k], rows.values[k]
        sample.owners[at] = owner_of(rows.keys[k], rows.values[k], owners[name_numbers[k]])


@compiled
def _count(state: State, owner: np.uint64, key: np.uint64, value: float, feature: int) -> bool:
    status, bucket, kind = state.status, bucket_of(state, owner), np.int64(owner & KIND_BITS)
    is_new = not state.buckets[bucket]
    if is_new:
        if status.fields >= MAX_FIELDS and not status.free:
            return False
        state.buckets[bucket] = _free_place(state)
    field = state.fields[state.buckets[bucket]]
    for each in range(len(field.by_kind) * is_new):
        field.by_kind[each] = 0
    is_new = is_new or field.named_by == WANTS_NAME
    if is_new:
        field.key, field.named_by = owner | KIND_BITS, feature + 1
    if field.last_record != status.watched:
        field.last_record, field.in_record = status.watched, 0
        field.seen += 1
        if not field.common:
            field.to_name += 1
            field.common = field.to_name >= min(max(status.watched // 10, FEWEST_TO_NAME), ENOUGH_TO_NAME)
    field.kinds |= 1 << kind
    field.by_kind[kind] += 1
    if kind == NUMBER:
        _count_number(field, value)
    else:
        place = np.int64(key >> np.uint64(58))
        field.now[NUMBER_BINS + place] += 1
        field.last_name[place] = key
        field.in_record += 1
        field.most_in_record = max(field.most_in_record, field.in_record)
    return is_new


@compiled
def _free_place(state: State) -> int:
    if state.status.fields < MAX_FIELDS:
        state.status.fields += 1
        return state.status.fields
    state.status.free -= 1
    place = 1
    while state.fields[place].key:
        place += 1
    return place


@compiled
def _count_number(field: Record, value: float) -> None:
    """The first few give the edges."""
    below = 0
    for j in range(field.edge_count):
        below += field.edges[j] < value
    on_edge = below < field.edge_count and field.edges[below] == value
    if field.numbers >= 2 * EDGES:
        if not on_edge and field.edge_count < EDGES and field.comparisons < _SETTLED:
            on_edge = _split(field, below, value)
        field.now[2 * below + on_edge] += 1
        field.last_number[2 * below + on_edge] = value
        return
    field.numbers += 1
    if not on_edge and 2 * field.edge_count < field.numbers:
        for j in range(field.edge_count, below, -1):
            field.edges[j] = field.edges[j - 1]
        field.edges[below] = value
        field.edge_count += 1


@compiled
def _split(field: Record, below: int, value: float) -> bool:
    """A field that is mostly one value shows its others late. An empty bin can still take an edge."""
    if field.now[2 * below] or field.usual[2 * below]:
        return False
    for b in range(2 * field.edge_count, 2 * below - 1, -1):
        field.now[b + 2], field.usual[b + 2] = field.now[b], field.usual[b]
        field.last_number[b + 2] = field.last_number[b]
    field.now[2 * below + 1] = field.usual[2 * below + 1] = 0.0
    for j in range(field.edge_count, below, -1):
        field.edges[j] = field.edges[j - 1]
    field.edges[below] = value
    field.edge_count += 1
    return True


@compiled
def _close_window(state: State) -> None:
    never_inline()
    status = state.status
    crowded = status.fields >= MAX_FIELDS and not status.free
    for place in range(1, status.fields + 1):
        field = state.fields[place]
        if not field.key:
            continue
        _judge_missing(field, 1.0 - field.seen / status.in_window)
        _judge_shift(field)
        field.seen, field.odd_windows = 0, field.odd_windows + 1 if field.warned else 0
        # A change that has lasted as long as what went before has become the usual.
        if field.odd_windows > min(max(field.windows, 4 * _SETTLED), _LONGEST_WARNING):
            _relearn(field)
        elif crowded and field.windows > 1 and min(field.missing, field.usual_missing) > _RARE:
            _relearn(field)
            field.key = field.kinds = field.most_in_record = field.named_by = field.to_name = field.common = 0
            status.free += 1
    status.in_window = 0
    if crowded:
        _index(state)


@compiled
def _judge_missing(field: Record, missing: float) -> None:
    field.missing, rise = missing, missing - field.usual_missing
    chance = math.sqrt(max(field.usual_missing * (1.0 - field.usual_missing), 0.0) / WINDOW)
    is_gone = missing == 1.0 and rise > max(_UNLIKELY / WINDOW, 3.0 * field.missing_swing)
    is_rarer = rise > max(_LEAST_MISSING, 6.0 * chance, 6.0 * field.missing_swing)
    if field.windows > _SETTLED and (is_gone or is_rarer):
        field.warned |= MISSING
        return
    field.warned &= ~MISSING
    field.windows += not field.warned
    field.usual_missing += rise / min(
        max(field.windows - 1, 1), _MEMORY
    )  # It may have begun within its first.
    if field.windows > 2 and not field.warned:
        field.missing_swing += (abs(rise) - field.missing_swing) / min(field.windows - 2, _MEMORY)


@compiled
def _judge_shift(field: Record) -> None:
    """The total variation between the window and the usual, less what chance would give."""
    count = distance = chance = 0.0
    commonest = 0
    for b in range(NUMBER_BINS + NAME_BINS):
        count += field.now[b]
        commonest = b if field.usual[b] > field.usual[commonest] else commonest
    others, usual_others = count - field.now[commonest], 1.0 - field.usual[commonest]
    is_lopsided = (
        _FEWEST_OTHERS <= usual_others <= _MOST_OTHERS
        and field.comparisons >= _SETTLED
        and field.usual_shift < _STEADY
    )
    if count < _LEAST_VALUES or (is_lopsided and max(others, usual_others * count) < _LEAST_OTHERS):
        return
    if field.usual_count and not field.kinds >> WEEKDAY:  # The hour and the day always move on.
        for b in range(NUMBER_BINS + NAME_BINS):
            usual = min(field.usual[b], 1.0)
            distance += 0.5 * abs(field.now[b] / count - usual)
            chance += 0.4 * math.sqrt(usual * (1.0 - usual) * (1.0 / count + 1.0 / field.usual_count))
        field.shift = min(max((distance - chance) / max(1.0 - chance, 0.1), 0.0), 1.0)
        if is_lopsided:
            field.shift = max(field.shift, _shift_of_others(field, commonest, others, count))
        if field.comparisons >= _SETTLED and field.shift > _LEAST_SHIFT + 2.0 * field.usual_shift:
            field.warned |= SHIFTED
            if field.shift < _GROSS_SHIFT:  # A field that keeps wandering is given more room.
                field.usual_shift += (field.shift - field.usual_shift) / _MEMORY
        else:
            field.warned &= ~SHIFTED
            field.comparisons += 1
            field.usual_shift += (field.shift - field.usual_shift) / min(field.comparisons, _MEMORY)
    share = 0.0
    if not field.warned & SHIFTED:
        field.usual_count = min(field.usual_count + count, _MEMORY * count)
        share = count / field.usual_count
    for b in range(NUMBER_BINS + NAME_BINS):
        usual = field.usual[b] + share * (field.now[b] / count - field.usual[b])
        field.usual[b], field.now[b] = usual if usual > 1e-9 else 0.0, 0.0
    beyond = field.usual[0] + field.usual[2 * field.edge_count]
    if beyond > 0.75 and field.comparisons > _MEMORY and not field.warned:  # It has crept past its edges.
        _relearn_values(field)


@compiled
def _shift_of_others(field: Record, commonest: int, seen: float, count: float) -> float:
    """How nearly they have vanished, or else moved. They are few, so only what is gross and sure counts."""
    # A warning that stands needs less evidence, or it would come and go.
    unlikely = _UNLIKELY / 4 if field.warned & SHIFTED else _UNLIKELY
    share = 1.0 - field.usual[commonest]
    before = share * field.usual_count
    if seen < share * count / 4:
        pooled = (seen + before) / (count + field.usual_count)
        evidence = before * math.log(share / pooled) + seen * math.log(max(seen, 1.0) / (pooled * count))
        return 1.0 - seen / (share * count) if evidence > unlikely else 0.0  # A likelihood ratio.
    gap = widest = 0.0
    for b in range(NUMBER_BINS + NAME_BINS):
        if b != commonest:
            gap += field.now[b] / seen - field.usual[b] / share
            widest = max(widest, abs(gap))
    evidence = 2.0 * widest**2 * seen * before / (seen + before)  # Smirnov's test.
    return min(widest, 1.0) if widest > 0.5 and evidence > unlikely else 0.0


@compiled
def _relearn(field: Record) -> None:
    field.windows = field.odd_windows = field.warned = 0
    field.usual_missing, field.missing_swing = field.missing, 0.0
    _relearn_values(field)


@compiled
def _relearn_values(field: Record) -> None:
    field.numbers = field.edge_count = field.comparisons = 0
    field.shift = field.usual_shift = field.usual_count = 0.0
    for b in range(NUMBER_BINS + NAME_BINS):
        field.now[b] = field.usual[b] = 0.0


@entry_point
def index(state: State) -> None:
    _index(state)


@compiled
def _index(state: State) -> None:
    for bucket in range(len(state.buckets)):
        state.buckets[bucket] = 0
    for place in range(1, state.status.fields + 1):
        if state.fields[place].key:
            state.buckets[bucket_of(state, state.fields[place].key)] = place
