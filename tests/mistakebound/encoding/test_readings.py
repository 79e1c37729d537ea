"""Ordinary values mean what people take them to."""

import datetime as dt

import numpy as np
import pandas as pd
import pytest

from mistakebound.encoding.encoder import Encoder
from mistakebound.rejection import Rejection
from mistakebound.settings import Settings
from tests.support.runs import served_ratio

FRIDAY = {"x=on Friday": None, "x": 14.5, "x#month=3": None, "x#date": 20527}


def read(value, **roles):
    features = Encoder(Settings(**roles)).features({"x": value})
    return {name: number if number == number else None for name, number in features.items()}


@pytest.mark.parametrize(
    ("number", "spellings"),
    [
        (
            12.5,
            [
                "$12.50",
                "12.50$",
                "€ 12,50",
                "12,50\u00a0€",
                "12.5%",
                "12,5 %",
                "R$ 12,50",
                "12.50 USD",
                "CHF 12.50",
            ],
        ),
        (12.5, ["12,50 zł", "kr 12,50", "￥１２．５", "£12.5", "+$12.50", "US$12.50"]),
        (-12.5, ["-$12.50", "$-12.50", "($12.50)", "(12.50)", "−12,5 €"]),
        (
            1234567.5,
            [
                "1,234,567.5",
                "1.234.567,5",
                "1 234 567,5",
                "1'234'567.5",
                "₹12,34,567.50",
                "1\u202f234\u202f567.5",
            ],
        ),
        (1234, ["1,234", "$1,234", "1 234", "1234円"]),
        (0.5, ["$.50", "0,500"]),
    ],
)
def test_numbers_as_people_write_them(number, spellings):
    assert [read(text)["x"] for text in spellings] == [number] * len(spellings)


@pytest.mark.parametrize(
    "text",
    [
        "192.168.100.200",
        "1.2.3",
        "A12",
        "$",
        "%",
        "555 12 34",
        "(555)",
        "2024-13-45",
        "3-4",
    ],
)
def test_other_text_stays_a_category(text):
    assert read(text)[f"x={text.lower()}"] is None and "x" not in read(text)


@pytest.mark.parametrize(
    "value",
    [
        *(
            "2026-03-06T14:30:00Z",
            "2026-03-06 14:30",
            "2026-03-06T14:30:59.123456789+09:00",
            "20260306T143000",
        ),
        *("2026/03/06 14:30:00", "2026-03-06 14:30:00 UTC", dt.datetime(2026, 3, 6, 14, 30)),
        *(pd.Timestamp("2026-03-06 14:30", tz="Asia/Tokyo"), np.datetime64("2026-03-06T14:30", "ns")),
    ],
    ids=repr,
)
def test_a_time_is_its_weekday_and_its_hour(value):
    assert read(value) == read(value, time=("x",)) == FRIDAY


def test_epoch_times_dates_and_clocks():
    seconds = dt.datetime(2026, 3, 6, 14, 30, tzinfo=dt.UTC).timestamp()
    for value in (seconds, int(seconds) * 1000, str(int(seconds) * 10**6), seconds * 1e9):
        assert read(value, time=("x",)) == FRIDAY
    assert (
        read("2026-03-06")
        == read(dt.date(2026, 3, 6))
        == {"x=on Friday": None, "x#month=3": None, "x#date": 20518}
    )
    assert (read("14:30:00"), read(pd.NaT), read(None, time=("x",))) == ({"x": 14.5}, {}, {})
    assert read(dt.date(2026, 3, 6), categorical=("x",)) == {"x=2026-03-06": None}
    with pytest.raises(Rejection, match="'x' is 'last week'"):
        read("last week", time=("x",))


def test_strings_in_a_list_are_tags_and_numbers_keep_their_places():
    assert read(["b", "a", None, "b", "17"]) == dict.fromkeys(["x=b", "x=a", "x=17"])
    assert read(["Free gift", "gift card"], text=("x",)) == dict.fromkeys(["x:free", "x:gift", "x:card"])
    assert read([3, 4]) == read(["3", "4.0"]) == {"x.0": 3, "x.1": 4}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("यह दिल है", ["यह", "दिल", "है"]),
        ("مَرْحَبًا بك", ["مَرْحَبًا", "بك"]),
        ("STRASSE Straße 🎁", ["strasse", "🎁"]),
        ("免费iPhone。好", ["免", "费", "免费", "iphone", "好"]),
        ("コーヒー", ["コ", "ー", "ヒ", "コー", "ーヒ", "ヒー"]),
        ("ดีมาก", ["ดี", "ม", "า", "ก", "ดีม", "มา", "าก"]),
        ("안녕 하세요", ["안녕", "하세요"]),
    ],
)
def test_words_in_every_script(text, words):
    assert list(read(text, text=("x",))) == [f"x:{word}" for word in words]


def test_money_is_learned_as_well_as_plain_numbers():
    cents = np.random.default_rng(0).integers(1000, 11_000, 1000).tolist()
    ratios = {
        served_ratio([{"amount": form.format(c / 100), "label": c > 6000} for c in cents])
        for form in ("{:.2f}", "${:.2f}", "{:.2f} %")
    }
    assert max(ratios) < 0.02


def test_tags_are_learned_as_well_as_words():
    rng = np.random.default_rng(0)
    effects, bags = (
        rng.normal(size=100),
        [rng.choice(100, rng.integers(2, 9), replace=False) for _ in range(2000)],
    )
    records = [{"tags": [f"t{i}" for i in bag], "label": bool(effects[bag].sum() > 0)} for bag in bags]
    as_words = served_ratio(
        [record | {"tags": " ".join(record["tags"])} for record in records], text=("tags",)
    )
    assert served_ratio(records, text=("tags",)) == as_words < 0.14
    assert served_ratio(records) < as_words + 0.01


@pytest.mark.parametrize(
    ("common", "telling", "space"),
    [("今天 我们 你好 明天 可以", ("中奖", "开会"), ""), ("यह है और वह में", ("दिल", "दाल"), " ")],
)
def test_text_is_learned_in_other_scripts(common, telling, space):
    rng, labels = np.random.default_rng(0), [0, 1, 1, 0, 1, 0, 0] * 60
    notes = [space.join(rng.permutation([*rng.choice(common.split(), 3), telling[y]])) for y in labels]
    records = [{"note": note, "label": y} for note, y in zip(notes, labels, strict=True)]
    assert served_ratio(records, text=("note",)) < 0.05


def test_a_code_is_learned_though_it_is_a_number():
    rng = np.random.default_rng(0)
    codes, risky = rng.choice(9000, 60, replace=False) + 1000, rng.random(60) < 0.5
    records = [{"merchant": int(codes[i]), "label": bool(risky[i])} for i in rng.integers(60, size=2000)]
    assert served_ratio(records) < served_ratio(records, categorical=("merchant",)) + 0.015
