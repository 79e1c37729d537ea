import json
import math

import pytest

from perceptrond.snapshots import snapshot
from tests.support.late import RECORDS, SCATTERED, counts, delayed, run, wrong
from tests.support.streams import BAD_RECORDS, changed, messages

NEGATIVE = {"unlabelled_is": "negative"}


def slow_order(stream):
    """What the copy learns if no wait ever ends, from the rule as the docs give it."""
    records, labels, delays, early, lessons, taught = [], {}, [], set(), [], 0
    for message in map(json.loads, stream):
        if "label" not in message:
            records.append(message)
        ids = [record["id"] for record in records]
        if message["id"] not in ids:
            early.add(message["id"])
        elif "label" in message or message["id"] in early:
            number = ids.index(message["id"])
            labels[number] = True
            delays.append(len(records) - 1 - number)
            if number < taught:
                lessons.append(records[number] | {"label": True})
        recent = sorted(delays[-512:])
        patience = recent[int(0.95 * len(recent))] if recent else math.inf
        patience = min(patience, max(recent[len(recent) // 2], len(records) / 8)) if recent else patience
        while taught < len(records) and (taught in labels or len(records) - 1 - taught > patience):
            lessons.append(records[taught] | {"label": taught in labels})
            taught += 1
    return lessons


def perceptron_of(learner):
    return learner.report()["examples"], learner.report()["mistakes"], learner.model.memory.support.a.tolist()


def test_the_copy_learns_in_the_order_that_the_rule_gives():
    stream = delayed(SCATTERED, keep=bool)[:5500]
    lessons = slow_order(stream)
    assert len({lesson["id"] for lesson in lessons}) < len(lessons)  # Some labels came too late.
    pipeline, _ = run(stream, label_wait=10_000, **NEGATIVE)
    assert perceptron_of(pipeline.serving.learner) == perceptron_of(
        run(messages(lessons), label_wait=0)[0].learner
    )


@pytest.mark.parametrize("label_wait", [1100, 2000, 100_000])
def test_however_long_the_wait_it_serves_about_as_well_as_with_every_label(label_wait):
    _, predictions = run(delayed(1000, keep=bool), label_wait=label_wait, **NEGATIVE)
    assert wrong(predictions) <= wrong(run(delayed(1000))[1]) + 0.005 * len(RECORDS)


def test_positives_that_carry_their_own_labels_are_put_in_order_too():
    stream = [{key: value for key, value in record.items() if value is not False} for record in RECORDS]
    _, predictions = run(messages(stream), **NEGATIVE)
    assert wrong(predictions) <= wrong(run(messages(RECORDS), label_wait=0)[1]) + 0.005 * len(RECORDS)


def test_the_counts_judge_what_the_copy_served_and_the_score_is_the_models_own():
    pipeline, predictions = run(delayed(SCATTERED, keep=bool), label_wait=3000, **NEGATIVE)
    learned = [each for each in predictions if not pipeline.late_labels.records.get(each["id"])]
    assert pipeline.report()["served_mistakes"] == wrong(learned)

    probes = [{"id": f"probe{a}", "a": a, "b": 100} for a in (-1, 1)]
    for probe in messages(probes):
        [by_http] = pipeline.view().predict([probe])
        without_copy = changed(pipeline.settings, unlabelled_is="dropped")
        [own] = snapshot.load_view(snapshot.dump(pipeline), without_copy).predict([probe])
        assert snapshot.load_view(snapshot.dump(pipeline), pipeline.settings).predict([probe]) == [by_http]
        assert json.loads(pipeline.process([probe]).predictions[0][1]) == by_http
        assert by_http["score"] == own["score"]
        assert by_http["probability"] != own["probability"]


def test_labelled_records_behind_one_that_waits_are_bounded():
    stream = [{"id": "first", "a": 1}, *({"id": n, "a": n, "label": False} for n in range(100))]
    pipeline, _ = run([], label_wait=10, **NEGATIVE)
    for message in messages(stream):
        pipeline.process([message])
        assert len(pipeline.serving.labelled) <= 10
    assert pipeline.serving.learner.report()["examples"] == 101
    assert counts(pipeline) == (100, 1, {})


def test_bad_records_change_nothing():
    clean = delayed(SCATTERED, keep=bool)[:1000]
    spoiled = list(clean)
    for number, (bad, _, _) in enumerate(BAD_RECORDS):
        spoiled.insert(40 * number, bad)
    (pipeline, predictions), (_, expected) = run(spoiled, **NEGATIVE), run(clean, **NEGATIVE)
    assert pipeline.report()["rejected"] == len(BAD_RECORDS)
    assert predictions == expected


def test_a_saved_model_gains_a_copy_that_goes_on_from_it():
    before, _ = run(delayed(SCATTERED, keep=bool)[:1000])
    settings = changed(before.settings, budget=16, **NEGATIVE)
    pipeline = snapshot.load(snapshot.dump(before), settings).pipeline
    pipeline.process(messages({"id": entry.id, "label": False} for entry in before.late_labels.records))
    assert counts(pipeline)[1] == 0
    assert pipeline.serving.learner.report()["examples"] == pipeline.report()["examples"]

    smaller = snapshot.load(snapshot.dump(pipeline), changed(settings, budget=8)).pipeline
    assert smaller.serving.learner.report()["support_vectors"] <= 8
