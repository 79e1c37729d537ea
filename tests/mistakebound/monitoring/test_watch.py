import numpy as np
import pytest

from mistakebound.monitoring.state import MAX_FIELDS
from perceptrond import snapshots
from perceptrond.pipeline import Pipeline
from tests.support.payments import ROLES, broken, payments, unlabelled
from tests.support.runs import feed, pipeline_for, reopened, warnings

RECORDS = payments(30_000)


@pytest.fixture(scope="module")
def healthy():
    pipeline = pipeline_for(**ROLES)
    for start in range(0, 20_000, 200):
        feed(pipeline, RECORDS[start : start + 200])
        assert warnings(pipeline) == []
    return pipeline.model.save()


def fields_of(pipeline):
    return {field["name"]: field for field in pipeline.report()["fields"]}


@pytest.mark.parametrize(
    ("how", "field", "key"),
    [
        ("all null", "card.country", "missing_ratio"),
        ("cents", "amount.value", "shift"),
        ("one null", "channel", "missing_ratio"),
    ],
)
def test_a_broken_field_is_named_without_labels_until_it_is_mended(healthy, how, field, key, caplog):
    pipeline = Pipeline(snapshots.load(healthy), predictions=True)
    feed(pipeline, [unlabelled(broken(record, how)) for record in RECORDS[20_000:22_000]], batch=100)
    fields = fields_of(pipeline)
    assert fields[field][key] > 0.8 and fields[field]["usual_missing_ratio"] < 0.05
    assert {name for name in fields if fields[name]["warned"]} == (
        set(fields) if how == "all null" else {field}
    )
    assert repr(field) in warnings(pipeline)[0] and sum(repr(field) in line for line in caplog.messages) == 1
    assert warnings(reopened(pipeline))[0] == warnings(pipeline)[0]
    feed(pipeline, RECORDS[22_000:24_000])
    assert warnings(pipeline) == []


def test_each_field_has_its_kind_and_a_respelled_category_has_shifted(healthy):
    pipeline = Pipeline(snapshots.load(healthy), predictions=True)
    feed(
        pipeline,
        [record | {"channel": record["channel"] + "-2", "note": "a b"} for record in RECORDS[20_000:22_000]],
    )
    fields = fields_of(pipeline)
    assert [fields[name]["kind"] for name in ("ts", "channel", "amount.value")] == [
        "time",
        "category",
        "number",
    ]
    assert fields["channel"]["warned"] and max(fields[name]["shift"] for name in ("card.id", "ts")) < 0.1


def test_a_change_that_lasts_becomes_the_usual():
    values, pipeline = np.random.default_rng(0).normal(size=40_000), pipeline_for()
    values[4000:] += 50
    values[36_000:] += 50
    warned = []
    for part in np.split(values, [4000, 8000, 36_000]):
        feed(pipeline, [{"x": x} for x in part.tolist()])
        warned.append(bool(warnings(pipeline)))
    assert warned == [False, True, False, True]


def test_a_field_that_always_wanders_is_soon_left_in_peace():
    rng, pipeline = np.random.default_rng(0), pipeline_for()
    for day in range(60):
        feed(
            pipeline,
            [
                {"t": rng.normal(np.sin(day), 0.3), "rare": 1 if rng.random() < 0.02 else None}
                for _ in range(500)
            ],
        )
        assert day < 30 or warnings(pipeline) == []


def test_hostile_names_fill_a_bounded_table_and_then_give_way():
    pipeline = pipeline_for(budget=8)
    feed(pipeline, [{f"junk {i}": 1, "x": i % 5, "label": i % 2} for i in range(1000)])
    feed(pipeline, [{"n" * 500: i % 3, "x": i % 5, "label": i % 2} for i in range(5000)])
    fields = fields_of(pipeline)
    assert len(fields) <= MAX_FIELDS and "x" in fields and max(map(len, fields)) == 100


@pytest.mark.parametrize("share", [0.08, 0.03])
@pytest.mark.parametrize(
    ("usual", "rare", "break_"),
    [
        (0, float, lambda value: 0),
        (0, float, lambda value: 100 * value),
        (0, float, lambda value: value / 100),
        ("home", lambda value: f"abroad {value % 3:.0f}x", lambda value: "home"),
    ],
    ids=["always 0", "larger", "smaller", "one category"],
)
def test_a_break_in_a_field_that_is_mostly_one_value_is_named_while_it_lasts(share, usual, rare, break_):
    rng, pipeline = np.random.default_rng(0), pipeline_for(categorical=("gain",) * (usual == "home"))

    def warned(change, times):
        for _ in range(times):
            draws = zip(rng.lognormal(8, 1, 1000).tolist(), rng.random(1000) < share, strict=True)
            feed(pipeline, [{"gain": change(rare(value) if has else usual)} for value, has in draws])
            yield "'gain' is far from" in "".join(warnings(pipeline))

    assert not any(warned(lambda value: value, 30))
    assert all(list(warned(break_, 14))[7:])
    assert not any(list(warned(lambda value: value, 10))[7:])


def test_a_field_that_is_mostly_missing_is_named_when_it_goes():
    rng, pipeline = np.random.default_rng(0), pipeline_for()
    for share in (0.09, 0):
        assert warnings(pipeline) == []
        feed(pipeline, [{"x": 1, "gain": 5 if draw < share else None} for draw in rng.random(8000)])
    assert "'gain' is missing" in warnings(pipeline)[0]
