import uuid

import numpy as np
import pytest
from river import datasets

from mistakebound.features.vocabulary import MAX_SLOTS
from mistakebound.settings import Settings
from perceptrond.pipeline import Pipeline
from tests.support.payments import ROLES, payments
from tests.support.runs import feed, pipeline_for, warnings, warnings_at_the_end
from tests.support.streams import messages


def warnings_for(extra, count=1000, batch=250, **options):
    rng, pipeline = np.random.default_rng(0), Pipeline(Settings(budget=8, **options))
    records = [
        {"x": x, "label": int(x > 0)} | extra(i, x > 0) for i, x in enumerate(rng.normal(size=count).tolist())
    ]
    for start in range(0, count, batch):
        pipeline.process(messages(records[start : start + batch]))
    return list(warnings(pipeline))


@pytest.mark.parametrize(
    ("extra", "words"),
    [
        (lambda i, y: {"row": i}, ["'row'", "an id", "--id"]),
        (lambda i, y: {"user_id": i * 7919 % 10007}, ["'user_id'", "an id"]),
        (lambda i, y: {"ref": uuid.UUID(int=i**9).hex + "x"}, ["'ref'", "--ignore"]),
        (lambda i, y: {f"item_{i}": 1}, ["'item_'", "--ignore"]),
        (lambda i, y: {"clicks": {f"page{i}": 1}}, ["'clicks'", "--ignore"]),
        (lambda i, y: {"copy": y}, ["'copy'", "equals the label", "--ignore"]),
        (lambda i, y: {"verdict": "spam" if y else "ham"}, ["'verdict'", "equals the label"]),
        (lambda i, y: {"kg": "heavy" if i % 400 == 399 else i % 5}, ["'kg'", "'heavy'", "--categorical"]),
        (lambda i, y: {"day": f"{i % 28 + 1}/03/2026"}, ["'day'", "--date-order"]),
        (lambda i, y: {"label": "spam"}, ["nearly every record", "--positive"]),
    ],
)
@pytest.mark.parametrize("batch", [3, 250])
def test_each_warning_comes_once_and_names_its_mend(extra, words, batch):
    (warning,) = warnings_for(extra, batch=batch)
    assert all(word in warning for word in words)


def test_a_warning_is_not_repeated_by_later_samples_or_a_full_vocabulary(caplog):
    assert (
        len(warnings_for(lambda i, y: {"ref": f"r{i}"}, count=140_000, batch=5000))
        == len(caplog.records)
        == 1
    )


def test_the_mend_silences_it():
    extra = lambda i, y: {"row": i, "note": f"note n{i}", "copy": y, "day": f"3/{i % 9 + 1}/26"}  # noqa: E731
    assert warnings_for(extra, id="row", text=("note",), ignore=("copy",), categorical=("day",)) == []


@pytest.mark.parametrize("stream", [datasets.Phishing, datasets.Bananas, datasets.Shuttle])
def test_sound_streams_get_none(stream):
    pipeline = Pipeline(Settings())
    pipeline.process([{**x, "label": y} for x, y in stream().take(3000)])
    assert warnings(pipeline) == []


LEAKS = {
    "null unless fraud": lambda record, i: "stolen" if record["fraud"] else None,
    "0 unless fraud": lambda record, i: record["amount"]["value"] if record["fraud"] else 0,
    "a status": lambda record, i: "charged back" if record["fraud"] else ["settled", "pending"][i % 2],
}


@pytest.mark.parametrize("leak", LEAKS)
def test_a_leak_is_named_though_positives_are_rare_until_it_is_gone(leak):
    records, pipeline = payments(30_000), pipeline_for(**ROLES)
    feed(pipeline, [record | {"after": LEAKS[leak](record, i)} for i, record in enumerate(records[:8000])])
    [warning] = warnings(pipeline)
    assert "'after' gives the label away" in warning
    feed(
        pipeline, [record | {"after": LEAKS[leak](records[0], i)} for i, record in enumerate(records[8000:])]
    )
    assert warnings(pipeline) == []


def test_values_that_do_recur_are_not_called_new_for_long():
    users = np.random.default_rng(1).integers(200_000, size=20_000)
    assert "'user'" in warnings_for(lambda i, y: {"user": f"u{users[i]}"})[0]
    assert warnings_for(lambda i, y: {"user": f"u{users[i]}"}, count=20_000) == []


def test_the_warning_of_rejections_ends_and_the_next_names_its_own_cause():
    pipeline, seen = pipeline_for(), []
    for payload in (b"{", b'{"x": 1, "label": 1}', b'{"x": 1, "label": "maybe"}'):
        feed(pipeline, [payload] * 200)
        seen.append(" ".join(warnings(pipeline)))
    assert "not_json" in seen[0] and not seen[1] and "bad_label" in seen[2]


@pytest.mark.parametrize(
    ("labels", "options", "words"),
    [
        ([0] * 150 + [1] * 150, {}, ["sorted by label"]),
        (sorted(["a", "b", "c"] * 50), {"multiclass": True}, ["sorted by label"]),
        ([-1, 0, 1] * 3, {}, ["-1, 0, 1", "--multiclass"]),
        ([">50K.", "<=50K."] * 3, {"positive": ">50K"}, ["--positive", "equals '>50K'", "'>50K.', '<=50K.'"]),
        ([0, 1] * 3, {"ignore": ("chargebak",)}, ["--ignore", "'chargebak'", "nearest name is 'chargeback'"]),
        ([0, 1] * 30, {"text": ("shop.nam",)}, ["--text", "nearest name is 'shop.name'"]),
        ([0, 1] * 30, {"weight": "Chargeback"}, ["--weight", "nearest name is 'chargeback'"]),
    ],
)
def test_labels_and_settings_that_are_not_what_was_meant(labels, options, words):
    records = [{"chargeback": i % 7, "shop": {"name": "a"}, "label": y} for i, y in enumerate(labels)]
    [warning] = warnings_at_the_end(messages(records), **options)
    assert all(word in warning for word in words)
    assert warnings_at_the_end(messages(records[:1]), ignore=("shop",), categorical=("shop.name",)) == []


def test_a_model_that_knows_none_of_the_fields_says_so():
    pipeline = pipeline_for()
    feed(pipeline, [{"amount": i % 7, "plan": "ab"[i % 2], "label": i % 7 > 3} for i in range(50)])
    misspelled, empty, new_value = pipeline.view().predict([{"amuont": 3}, {"amount": None}, {"plan": "c"}])
    assert "'amuont'; the nearest name is 'amount'" in misspelled["warning"]
    assert "no field has a value" in empty["warning"] and "warning" not in new_value
    feed(pipeline, [{"Amount": 20}] * 100)
    assert "knows none of the fields" in warnings(pipeline)[0]
    feed(pipeline, [{"amount": 20}])
    assert warnings(pipeline) == []


def test_an_entity_may_bring_new_values_until_the_vocabulary_is_full(caplog):
    extra = lambda i, y: {"card": f"c{i}"}  # noqa: E731
    assert warnings_for(extra, count=MAX_SLOTS + 5000, batch=5000, entity=("card",), trees=False) == []
    assert not caplog.records
    [warning] = warnings_for(lambda i, y: {"card": f"c{i}", "ref": f"r{i}"}, entity=("card",))
    assert "'ref'" in warning
