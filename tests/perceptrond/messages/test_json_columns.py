"""Reading by columns must give exactly what reading one record at a time gives."""

import copy
import random

import pytest

from mistakebound.encoding.encoder import Table
from mistakebound.encoding.examples import Builder
from mistakebound.settings import Settings
from perceptrond.messages.json_columns import JsonRuns
from perceptrond.pipeline import Pipeline
from tests.support.streams import learned_state, messages

ODD = [
    None,
    "",
    "NA",
    "nan",
    "null",
    "1",
    "1.0",
    " 2",
    "1e3",
    "+4",
    "1_0",
    "-0",
    "inf",
    "x",
    "true",
    True,
    False,
]
ODD += [0, 1, 1.0, -0.0, 2**70, 10**400, 1e308, float("nan"), float("inf"), [], [1], {"k": 1}, "9" * 400, "b"]
COLUMNS = [
    lambda rng: rng.gauss(0, 0.2),
    lambda rng: rng.randrange(2),
    lambda rng: repr(rng.gauss(0, 0.2)),
    lambda rng: rng.choice("abc"),
    lambda rng: rng.choice([True, False, None]),
    lambda rng: [rng.random() / 3, rng.random() / 3],
    lambda rng: {"k": rng.random() / 3, "y": rng.randrange(2)},
    lambda rng: rng.choice([None, {"k": 0.25}, {}]),
    lambda rng: rng.choice([None, [0.25, 0.5]]),
    lambda rng: rng.sample(["x", "y", "1", None], rng.randrange(4)),
    lambda rng: rng.choice(
        ["$0.25", "12 %", "2026-01-05T10:00:00Z", "2026-01-06", "Two words", "दिल 免费", None]
    ),
]
NAMES = ["a", "a.0", "a.k", "b", "b=b", "c", "c:x", "é", 'q"', "id", "schema", "payload"]
OPTIONS = [
    {},
    {"id": "id"},
    {"scale": "none"},
    {"ignore": ("a", "b.k")},
    {"categorical": ("a", "b")},
    {"text": ("c",)},
    {"label": "a.y"},
    {"positive": "x"},
    {"text": ("a", "b"), "time": ("c",)},
    {"weight": "b"},
    {"multiclass": True, "max_classes": 3},
]


def random_batch(rng):
    kinds = rng.choice([COLUMNS, COLUMNS, COLUMNS[:2]])
    shape = {name: rng.choice(kinds) for name in rng.sample(NAMES, rng.randrange(5))} | {"label": COLUMNS[1]}
    oddness, gaps = rng.choice([0, 0.003, 0.03]), rng.choice([0, 0, 0.1])
    return [
        {
            name: rng.choice(ODD) if rng.random() < oddness else make(rng)
            for name, make in shape.items()
            if rng.random() >= (gaps / 10 if name == "label" else gaps)
        }
        for _ in range(70)
    ]


@pytest.fixture
def runs_taken(monkeypatch):
    taken, add_table = [], Builder.add_table
    monkeypatch.setattr(Builder, "add_table", lambda *call: taken.append(len(call[-1])) or add_table(*call))
    return taken


@pytest.mark.parametrize("options", OPTIONS, ids=str)
@pytest.mark.parametrize("form", [messages, copy.deepcopy])
def test_columns_equal_single_records(options, form, runs_taken):
    for seed in range(45):
        rng = random.Random(seed)
        records = random_batch(rng) + (random_batch(rng) if seed % 3 == 0 else [])
        settings, predictions = Settings(budget=8, **options), seed % 2 == 0
        batched, single = (Pipeline(settings, predictions=predictions) for _ in range(2))
        found = batched.process(form(records))
        expected = [single.process([record]) for record in form(records)]
        assert found.predictions == [
            (i, text) for i, one in enumerate(expected) for _, text in one.predictions
        ]
        assert [(i, str(why)) for i, why in found.rejections] == [
            (i, str(why)) for i, one in enumerate(expected) for _, why in one.rejections
        ]
        assert learned_state(batched) == learned_state(single)
    assert len(runs_taken) >= 5


def test_clean_records_all_take_the_fast_path_around_a_bad_one(runs_taken):
    good = messages({"x": i / 7, "v": [i, 1], "c": "ab"[i % 2], "label": i % 2} for i in range(100))
    Pipeline(Settings()).process([*good, b"oops", *good])
    assert runs_taken == [100, 100]


def test_very_wide_records_are_learned_alike_in_any_order_of_their_fields():
    rng, names = random.Random(0), [f"x{j}" for j in range(5000)]
    records = [{name: rng.randrange(9) for name in names} | {"label": i % 2} for i in range(20)]
    shuffled = [dict(rng.sample(list(record.items()), len(record))) for record in records]
    states = []
    for form, is_table in ((records, True), (shuffled, False)):
        assert isinstance(next(JsonRuns(True).blocks(messages(form))), Table) == is_table
        (pipeline := Pipeline(Settings(budget=8))).process(messages(form))
        states.append(learned_state(pipeline))
    assert states[0] == states[1]


def test_a_nested_label_is_found_though_the_first_record_lacks_its_object():
    records = [{"x": 1.5}] + [{"x": i, "meta": {"y": i % 2}} for i in range(50)]
    pipeline = Pipeline(Settings(label="meta.y", ignore=("meta",)), predictions=True)
    pipeline.process(messages([records[1] | {"meta": None}, *records]))
    assert pipeline.report()["examples"] == 50
