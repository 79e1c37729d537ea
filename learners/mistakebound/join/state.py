"""What the join knows: an entry for each id, in the order of arrival, and what it has counted."""

from typing import NamedTuple

import numpy as np

from mistakebound.numerics.arrays import Ints, Record, Records, layout

# An entry's states. A record is kept while it is WAITING or ANSWERED, and once CLOSED only its id is.
GONE, WAITING, ANSWERED, CLOSED, EARLY = range(5)
# What a record with no label is taken for. While UNDECIDED, it holds up the records behind it.
DROPPED, NEGATIVE, UNDECIDED = range(3)
MODES = ("dropped", "negative", "undecided")
UNKNOWN = -2  # The label of an id that an older format remembers.
RESULTS = ("matched", "expired", "repeated", "unmatched", "corrected", "withdrawn")
STAMPS, DELAYS, LAGS = 17, 512, 255

ENTRY = layout(
    key=np.uint64,  # Of its id, or 0 if it has none.
    number=np.int64,  # The records that came before it.
    time=np.int64,
    fields=np.uint64,  # Two bits for each of the record's fields.
    values=np.uint64,  # Four bits for each sixteenth of them.
    round=np.int64,
    settled=np.int64,  # Its place, from 1, among those that wait no more.
    content=np.uint32,  # A hash of the record's features.
    size=np.int32,
    label=np.int16,  # The latest that came. It is 0 after a withdrawal.
    judged=np.int16,  # What the figures take it for, and what the predictors do.
    taught=np.int16,
    shown=np.int16,  # And the decisions' precision and recall.
    state=np.int8,
    source=np.int8,
)
NOT_YET, LATE, OWN = range(3)  # An entry's source: how its first label came.

MESSAGE = layout(
    key=np.uint64,
    stamp=np.int64,
    fields=np.uint64,
    values=np.uint64,
    content=np.uint32,
    size=np.int32,
    label=np.int16,
    kind=np.int8,
    answered=np.bool_,  # By a copy of the model.
    skipped=np.bool_,  # It had a label, which now withdraws its record.
    rejected=np.bool_,  # The join's answer.
)
# A label that begins to wait for its record. In place of an event: that one will never meet it, or has.
LOST, USED = -1, -2
NOTE = layout(key=np.uint64, event=np.int64)

STATUS = layout(
    **dict.fromkeys(RESULTS, np.int64),
    arrivals=np.int64,
    waiting=np.int64,
    settlings=np.int64,
    turn=np.int64,  # The first record whose turn has yet to come.
    mode=np.int64,
    # The clock: see there.
    now=np.int64,
    since=np.int64,
    wrong_clocks=np.int64,
    stamp_count=np.int64,
    stamps=(np.int64, STAMPS),
    sorted_stamps=(np.int64, STAMPS),
    stamped=(np.uint64, STAMPS),
    # The turns: see there.
    last_turn=np.int64,  # The arrivals by which the turns so far would have come, at half their pace.
    delay_count=np.int64,
    delays=(np.int64, DELAYS),
    sorted_delays=(np.int64, DELAYS),
    corrections=np.float64,
    by_label=(np.float64, 2),
    # The delays that are shown: see there.
    lag_count=np.int64,
    record_lags=(np.int64, LAGS),
    time_lags=(np.int64, LAGS),
    # The latest run of equal first labels.
    **dict.fromkeys(("run", "run_label", "run_first", "run_last"), np.int64),
    negatives_lately=np.float64,
    # For warnings: fading counts, and how many more messages a cause stands for.
    labels=np.float64,
    matches=np.float64,
    records=np.float64,
    reused=np.float64,
    clock_suspect_for=np.int64,
    crowded_for=np.int64,
)
# All of this follows from the entries, or lasts for one call.
CURSORS = layout(
    **dict.fromkeys(("entries", "early", "remembered", "kept_size"), np.int64),
    **dict.fromkeys(("first_waiting", "first_early", "first_kept", "turn"), np.int64),
    **dict.fromkeys(("first_settled", "settled"), np.int64),
    **dict.fromkeys(("steps", "notes", "revived_size", "rounds"), np.int64),
)
RULES = layout(
    most_waiting=np.int64,
    most_remembered=np.int64,
    most_kept_size=np.int64,
    timeout=np.float64,  # In milliseconds.
    mode=np.int64,  # UNDECIDED leaves it to the stream.
    binary=np.bool_,
    promises=np.bool_,
    has_history=np.bool_,
    shares_labels=np.bool_,  # Other models read them too, so one with no record here may have one there.
    giving_up=np.bool_,  # Every wait ends now, and nothing is assumed.
)


class State(NamedTuple):
    rules: Record
    status: Record
    cursors: Record
    entries: Records
    buckets: Ints  # A hash table: 1 more than each id's latest entry.
    settled: Ints  # Entries, in the order in which they ceased to wait.
    steps: Records
    notes: Records
