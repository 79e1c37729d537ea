"""Each rule, by the names that it gives, and alike in columns and in rows."""

import datetime as dt
import json
import random

import numpy as np
import pytest

from mistakebound.encoding.encoder import Encoder
from mistakebound.encoding.times import instant
from mistakebound.rejection import Rejection
from mistakebound.settings import Settings


def read(value, **settings):
    features = Encoder(Settings(**settings)).features({"x": value})
    return {name: number if number == number else None for name, number in features.items()}


CLOCKS = ["%d.%m.%Y %H:%M", "%a, %d %b %Y %H:%M:%S GMT", "[%d/%b/%Y:%H:%M:%S +0000]", "%Y%m%dT%H%M%SZ"]
CLOCKS += ["%B %-d, %Y at %-I:%M %p", "%a %b %d %H:%M:%S UTC %Y", "%d-%b-%y %H:%M", "%Y-%m-%d %H:%M:%S,000"]
CLOCKS += [
    "%d%b%Y:%H:%M:%S",
    "%Y年%-m月%-d日 %H:%M",
    "%Y-%m-%dT%H:%M:%S+00:00[Europe/London]",
    "%Y/%-m/%-d %-H:%M",
]
CLOCKS += [
    "%a %b %d %Y %H:%M:%S GMT+0000 (Coordinated Universal Time)",
    "%A, %d %B %Y %Hh%M",
    "%Y-%m-%d %H:%M:%S+00",
]
DATES = ["%-d %B %Y", "%b %d, %Y", "%d-%b-%y", "%d.%m.%y", "%-d.%-m.%Y", "%Y.%m.%d", "%B %-dth, %Y"]
ORDERED = {"%d/%m/%Y %H:%M": "dmy", "%-m/%-d/%y %-I:%M:%S %p": "mdy", "%m-%d-%Y %H:%M": "mdy"}


@pytest.mark.parametrize("spelling", [*CLOCKS, *DATES, *ORDERED])
def test_a_time_means_the_same_in_each_spelling(spelling):
    draw, order = random.Random(0), ORDERED.get(spelling)
    for _ in range(60):
        when = dt.datetime(1990, 1, 1) + dt.timedelta(minutes=draw.randrange(20_000_000))
        text, meant = when.strftime(spelling), when.date() if spelling in DATES else when
        assert read(text, date_order=order) == read(text.upper(), date_order=order) == read(meant), text
        assert instant("x", text, order) == instant("x", meant)


def test_zones_move_the_instant():
    spelled = ["2026-07-01T14:00+02:00", "Wed, 01 Jul 2026 08:00:00 EDT", "2026-07-01 21:00 Asia/Tokyo"]
    assert {instant("x", text) for text in spelled} == {instant("x", "2026-07-01T12:00:00.000Z")}


def test_a_date_in_doubt_gives_its_hour_and_is_no_event_time():
    assert read("03/04/2026 14:30").keys() == {"x", "x#month=unknown", "x#date"}
    assert read("25/04/2026") == read("04/25/2026") == read("2026-04-25")
    assert read("13:08") == read("1:08 pm") == {"x": 13 + 8 / 60}
    with pytest.raises(Rejection, match="date_order"):
        instant("x", "03/04/2026")


def test_a_date_is_an_age_where_the_record_has_a_time():
    features = Encoder(Settings(event_time="at")).features({"at": "11 Mar 2026 12:00", "born": "2026-03-01"})
    assert features["born#age"] == 10.5 and not {"at#age", "at#date", "born#date"} & features.keys()


def test_an_epoch_time_needs_no_flag():
    for ticks in (1772807400, 1772807400_000):
        assert read(ticks) == {"x": ticks, "x=on Friday": None, "x#hour": 14.5, "x#month=3": None}
    assert read(5e9) == {"x": 5e9}


@pytest.mark.parametrize(
    ("value", "names"),
    [
        ("New YORK", ["x=new york", "x:new", "x:york"]),
        ("it came late and broken", ["x:it", "x:came", "x:late", "x:and", "x:broken"]),
        ("Drama|Sci-Fi", ["x=drama", "x=sci-fi"]),
        ("['A', \"b's\"]", ["x=a", "x=b's"]),
        *((text, [f"x={text.lower()}"]) for text in ("Self-emp", "Infinity", "12e4567", "1.2.10", "11th")),
    ],
)
def test_strings(value, names):
    assert read(value) == dict.fromkeys(names)


@pytest.mark.parametrize(
    ("text", "number", "unit"),
    [("6.9 kg", 6.9, "kg"), ("-3°C", -3, "°c"), ("80 km/h", 80, "km/h"), ("¥12", 12, "¥"), ("<5", 5, "<")],
)
def test_units(text, number, unit):
    assert read(text) == {"x": number, f"x#unit={unit}": None}


def test_structures_in_strings_and_their_limits():
    inner = {"risk": 0.5, "device": {"os": "iOS", "new": True}, "gone": None}
    assert read(json.dumps(inner)) == read(repr(inner)) == read(inner)
    assert read("[1.5 -2.\n 3e0]") == read("{1.5,-2,3}") == read("(1.5, -2, 3)") == read([1.5, -2, 3])
    assert read('{"a": 1, "b": 2}', ignore=("x.b",)) == {"x.a": 1}
    for text, reason in [("[" * n + "1" + "]" * n, "too_deep") for n in (40, 50_000)] + [
        (str([0] * 100_001), "too_many_fields")
    ]:
        with pytest.raises(Rejection) as raised:
            read(text)
        assert raised.value.reason == reason


def test_bags():
    items = [{"sku": "A", "kg": 0.5}, {"sku": "B", "kg": 1.5}]
    bag = {"x.kg": 1, "x.kg#most": 1.5, "x.kg#sum": 2, "x.sku=a": None, "x.sku=b": None}
    assert read(items) == read(items[::-1]) == bag
    assert read([7, 9], categorical=("x",)) == {"x=7": None, "x=9": None}
    assert "x.1.kg" in read(items, ignore=("x.0.kg",))


VALUES = ["a b", "A", "x;y", "6 kg", "03/04/2026", "2026-03-06 14:30", 1.7e9, 3, "", None, "inf", '{"k": 1}']
VALUES += ["[1, 2]", "['a']", [{"k": "v"}], [], "[oops]"]


@pytest.mark.parametrize("settings", [{}, {"event_time": "at"}, {"categorical": ("x",)}])
def test_columns_give_what_rows_do(settings):
    draw = random.Random(0)
    for _ in range(200):
        some = draw.sample(VALUES, draw.randint(1, 3))
        records = [{"x": draw.choice(some), "at": draw.choice(["2026-05-01", None])} for _ in range(20)]
        fast, slow = (
            next(Encoder(Settings(**settings)).encode(blocks)).examples.rows
            for blocks in ([records], [[record] for record in records])
        )
        for one, other in zip(fast, slow, strict=True):
            np.testing.assert_array_equal(one, other, str(some))
