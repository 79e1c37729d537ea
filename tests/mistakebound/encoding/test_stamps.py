"""Durations, and the time that each message is given."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest

from mistakebound import Rejection
from mistakebound.encoding.events import EITHER, ONLY_LABEL, UNDATED
from mistakebound.encoding.roles import LabelOnly
from mistakebound.encoding.times import instant
from mistakebound.model.model import Model
from mistakebound.settings import Settings, read_duration

NINE = 1_769_850_000_000  # 2026-01-31T09:00:00Z


@pytest.mark.parametrize(
    ("given", "seconds"),
    [
        ("90s", 90),
        ("15m", 900),
        ("1.5h", 5400),
        ("3d", 259_200),
        ("600", 600),
        (0.5, 0.5),
        (dt.timedelta(1), 86_400),
    ],
)
def test_a_duration(given, seconds):
    assert read_duration(given) == seconds


@pytest.mark.parametrize("given", ["", "0s", "-3d", "3M", "3 days", "nan", "1e999", True, dt.timedelta(0)])
def test_what_is_no_duration(given):
    with pytest.raises(ValueError, match="90s, 15m"):
        read_duration(given)


@pytest.mark.parametrize(
    "value",
    [
        *(
            "2026-01-31T09:00:00Z",
            " 2026-01-31 09:00 ",
            "2026-01-31T10:00:00+01:00",
            "2026/01/31 09:00:00 UTC",
        ),
        *(NINE, NINE // 1000, NINE / 1000, str(NINE), NINE * 10**6, np.int64(NINE)),
        *(dt.datetime(2026, 1, 31, 9), pd.Timestamp("2026-01-31 04:00", tz="America/New_York")),
        np.datetime64("2026-01-31T09:00:00.000000000"),
    ],
)
def test_every_spelling_gives_the_one_time(value):
    assert instant("ts", value) == NINE


def test_missing_and_bad_times():
    assert {instant("ts", value) for value in (None, "", "NA", pd.NaT, np.datetime64("NaT"), np.nan)} == {
        None
    }
    for value in ("soon", "2026-02-30", "09:00:00", True, 1e30, "1969-12-31", [1]):
        with pytest.raises(Rejection, match="field 'ts'"):
            instant("ts", value)


def encoded(messages, stamps=(), **settings):
    [events] = Model(Settings(id="id", **settings)).encode([messages], times=stamps)
    assert not events.rejections
    return events


@pytest.mark.parametrize("copies", [1, 20])
@pytest.mark.parametrize(
    ("message", "kind", "time"),
    [
        ({"x": 1, "ts": NINE}, EITHER, NINE),
        ({"x": 1}, EITHER, 0),
        ({"x": 1, "ts": NINE, "cb": "never", "label": 1}, EITHER, NINE),
        ({"cb": NINE, "label": 1}, ONLY_LABEL, NINE),
        ({"cb": NINE, "label": None}, ONLY_LABEL, NINE),
        ({"cb": NINE, "by": "Ann", "label": 1}, ONLY_LABEL, NINE),
        ({"ts": "2026-01-31T09:00Z", "x": "", "label": 1}, ONLY_LABEL, NINE),
        ({"ts": NINE, "label": None}, ONLY_LABEL, NINE),
        ({"ts": 5, "cb": NINE, "label": 1}, ONLY_LABEL, NINE),
        ({"label": 1}, ONLY_LABEL, UNDATED),
        (LabelOnly(x=1, ts=5, cb=NINE, label=1), ONLY_LABEL, NINE),
    ],
)
def test_a_labels_time_never_makes_it_a_record(message, kind, time, copies):
    messages = [type(message)(message, id=n) for n in range(copies)]
    events = encoded(messages, [7] * copies, event_time="ts", label_time="cb", label_wait=9)
    assert (set(events.kinds), set(events.times)) == ({kind}, {time})
    assert not any(name.startswith("cb") for name in events.examples.names)


@pytest.mark.parametrize("copies", [1, 20])
def test_every_event_has_its_time_with_no_waiting_too(copies):
    records = [{"id": n, "at": {"ts": NINE + n}, "x": n, "label": 1} for n in range(copies)]
    events = encoded(records, event_time="at.ts")
    assert events.times.tolist() == [NINE + n for n in range(copies)] and "at.ts" in events.examples.names
    assert encoded(records, event_time="at.ts", ignore=("at",)).times.tolist() == events.times.tolist()
    assert (
        set(encoded(records, [7] * copies).times)
        == set(encoded(records, [7] * copies, label_time="cb").times)
        == {7}
    )
