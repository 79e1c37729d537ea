import numpy as np
import pytest

from mistakebound.encoding.examples import escaped, keys_of
from tests.support.late import delayed
from tests.support.runs import feed, pipeline_for
from tests.support.streams import learned_state, messages, mixed_records


def caused(count, share):
    """A positive has exactly one cause: a large amount, a country, or a word."""
    rng, records, causes = np.random.default_rng(0), [], []
    for _ in range(count):
        cause = rng.choice(["amount", "country", "note", ""], p=[share / 3] * 3 + [1 - share])
        words = [*rng.choice(["tea", "book", "soap", "lamp"], 2), *["voucher"] * (cause == "note")]
        record = {
            "amount": rng.lognormal(7 if cause == "amount" else 3, 0.5),
            "country": "XX" if cause == "country" else str(rng.choice(["DE", "FR", "US"])),
            "note": " ".join(words),
            "noise": rng.normal(),
        }
        records.append(record | {"label": bool(cause)})
        causes.append(cause)
    return records, causes


@pytest.mark.parametrize("share", [0.03, 0.4])
def test_the_top_reason_is_the_cause_and_noise_ranks_last(share):
    (records, causes), pipeline = caused(8000, share), pipeline_for(text=("note",))
    feed(pipeline, records[:5000])
    answers = zip(pipeline.view().predict(records[5000:], 2), causes[5000:], strict=True)
    tops = [(answer["reasons"][0], cause) for answer, cause in answers if answer["probability"] > 0.9]
    assert (
        len(tops) > 50
        and np.mean([top["field"] == cause and top["effect"] > 0 for top, cause in tops]) >= 0.9
    )
    fields = pipeline.report()["fields"]
    assert fields[-1]["name"] == "noise" and sum(field["importance"] for field in fields) == pytest.approx(1)


@pytest.mark.parametrize("start", ["a=", "a:", "a=b:c=", "="])
def test_a_field_keeps_its_whole_name_whatever_marks_are_in_it(start):
    records = [
        {start + name: value for name, value in record.items() if name != "label"}
        | {start + "tags": [record["country"], "k=v:w"], "label": record["label"]}
        for record in caused(600, 0.4)[0]
    ]
    pipeline = pipeline_for(text=(start + "note",))
    feed(pipeline, records)
    view, report = pipeline.view(), pipeline.report()
    kinds = {"amount": "number", "noise": "number", "country": "category", "tags": "category", "note": "text"}
    assert {each["name"]: each["kind"] for each in report["fields"]} == {
        start + name: kind for name, kind in kinds.items()
    }
    [answer] = view.predict([next(each for each in records if "voucher" in each[start + "note"])], 5)
    assert {each["field"] for each in answer["reasons"]} == {start + name for name in kinds}
    assert (answer["reasons"][0]["field"], answer["reasons"][0]["words"][0]) == (start + "note", "voucher")
    [known], [stranger] = (view.predict([{name: 20.0}], 0) for name in (start + "amount", "other"))
    assert not report["warnings"] and set(known) < set(stranger)


def test_a_saved_model_still_knows_the_words_of_such_a_field():
    assert keys_of([escaped("a=b") + ":word"]) == keys_of(["a=b:word"])


def test_either_of_two_even_categories_is_a_reason():
    rng, pipeline = np.random.default_rng(0), pipeline_for()
    records = [{"plan": "ab"[y], "x": rng.normal(), "label": y} for y in rng.integers(2, size=1000).tolist()]
    feed(pipeline, records)
    for answer in pipeline.view().predict(records[:50], 1):
        [reason] = answer["reasons"]
        assert reason["field"] == "plan" and (reason["effect"] > 0) == answer["prediction"]


@pytest.mark.parametrize(
    ("stream", "options"),
    [
        (messages(mixed_records(400)), {}),
        (messages(mixed_records(400)), {"multiclass": True}),
        (delayed(30)[:800], {"label_wait": 100}),
        (delayed(30, keep=bool)[:800], {"label_wait": 100, "unlabelled_is": "negative"}),
    ],
    ids=["prompt", "classes", "late", "positives only"],
)
def test_reasons_change_nothing_else_and_do_not_depend_on_batches(stream, options):
    plain, whole, cut = (
        pipeline_for(id="id", budget=16, explain=explain, **options) for explain in (0, 2, 2)
    )
    explained = feed(whole, stream)
    assert explained == feed(cut, stream, batch=7)
    assert {len(each.pop("reasons")) for each in explained} == {2}
    assert explained == feed(plain, stream) and learned_state(plain) == learned_state(whole)


def test_a_very_wide_record_gets_reasons_among_its_first_fields():
    records = [{"v": [float(i % 2)] * 3000, "label": i % 2} for i in range(10)]
    pipeline = pipeline_for()
    feed(pipeline, records)
    assert len(pipeline.view().predict(records[:1], 5)[0]["reasons"]) == 5
