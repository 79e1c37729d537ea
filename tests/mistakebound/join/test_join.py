import json

import pytest

from mistakebound.settings import Settings
from perceptrond.counters import Counters
from perceptrond.pipeline import Pipeline
from tests.support.late import RECORDS, SCATTERED, TRUTH, counts, delayed, run, wrong
from tests.support.runs import reopened
from tests.support.streams import learned_state, messages


@pytest.mark.parametrize("delay", [0, -50])
def test_labels_just_after_or_before_their_records_equal_the_labelled_stream(delay):
    (late, predictions), (labelled, expected) = run(delayed(delay)), run(messages(RECORDS), label_wait=0)
    assert counts(late) == (6000, 0, {"matched": 6000})
    for key in ("mistakes", "served_mistakes", "sharp", "theorem10"):
        assert late.report()[key] == labelled.report()[key]
    assert predictions == expected


def test_served_mistakes_judge_what_was_served_and_the_perceptron_is_judged_on_learning():
    late, predictions = run(delayed(1000))
    assert [prediction["id"] for prediction in predictions] == list(TRUTH)
    assert counts(late) == (6000, 0, {"matched": 6000})
    assert late.report()["served_mistakes"] == wrong(predictions)
    assert late.report()["mistakes"] == run(messages(RECORDS), label_wait=0)[0].report()["mistakes"]


def test_with_only_positives_labelled_the_rest_are_learned_as_negative():
    pipeline, _ = run(delayed(1000, keep=bool), label_wait=1100, unlabelled_is="negative")
    examples, waiting, results = counts(pipeline)
    positives = sum(TRUTH.values())
    assert results == {"matched": positives, "expired": 6000 - waiting - positives}
    assert pipeline.report()["positives"] <= positives and 4990 < examples <= 6000


@pytest.mark.parametrize(
    ("stream", "options"),
    [
        (delayed(100)[:3000], {}),
        (delayed(100)[:3000], {"label_wait": 90, "unlabelled_is": "negative"}),
        (delayed(SCATTERED, keep=bool)[:3000], {"label_wait": 300, "unlabelled_is": "negative"}),
    ],
)
def test_batches_and_restarts_change_nothing(stream, options):
    whole, expected = run(stream, batch=3000, **options)
    pipeline, predictions = run([], **options)
    for start in range(0, 3000, 77):
        predictions += [
            json.loads(text) for _, text in pipeline.process(stream[start : start + 77]).predictions
        ]
        pipeline = reopened(pipeline, whole=start % 3 == 0)
    assert predictions == expected
    assert pipeline.model.save() == whole.model.save()


def record(identity):
    return {"id": identity, "x": 1.5}


def label(identity):
    return {"id": identity, "label": 1}


@pytest.mark.parametrize(
    ("stream", "expected"),
    [
        ([record(1), record(2), record(3)], (0, 2, {"expired": 1})),
        ([record(1), record(2), record(3), label(1)], (0, 2, {"expired": 1, "unmatched": 1})),
        ([record(1), label(1), label(1)], (1, 0, {"matched": 1, "repeated": 1})),
        ([record(1), record(1), label(1), record(1)], (1, 0, {"matched": 1, "repeated": 2})),
        ([label(1), label(1), record(1)], (1, 0, {"matched": 1, "repeated": 1})),
        ([label(1), label(2), label(3), record(1)], (0, 1, {"unmatched": 1})),
        ([record(17), label("17")], (1, 0, {"matched": 1})),
        ([record(1), label(1) | {"x": ""}], (1, 0, {"matched": 1})),
        ([record(1), label(1) | {"checked_by": "rule 4"}], (1, 0, {"matched": 1})),
        ([record(1) | {"label": 0}, label(1)], (1, 0, {"corrected": 1})),
        ([{"x": 1, "label": 0}], (1, 0, {})),
    ],
)
def test_what_becomes_of_each_message(stream, expected):
    counters = Counters()
    pipeline = Pipeline(Settings(id="id", label_wait=2), counters=counters)
    assert pipeline.process(messages(stream)).rejections == []
    assert counts(pipeline) == expected
    assert counters.late_labels == pipeline.report()["late_labels"]


def test_a_label_that_overtook_a_record_is_not_left_waiting_if_the_record_has_its_own():
    pipeline, _ = run(messages([label(1), record(1) | {"label": 1}, record(1), record(1)]))
    assert counts(pipeline) == (1, 0, {"repeated": 3})


def test_a_wait_ends_by_record_time():
    pipeline = Pipeline(Settings(id="id", label_wait=10, label_timeout=60, unlabelled_is="negative"))
    pipeline.process(messages([record(1), record(2), label(1), label(2)]), [0, 500, 60_000, 60_501])
    assert counts(pipeline) == (2, 0, {"matched": 1, "expired": 1, "unmatched": 1})
    assert (
        pipeline.report()["outcomes"]["true_positive"] + pipeline.report()["outcomes"]["false_negative"] == 1
    )


def test_a_record_or_label_with_no_id_is_rejected():
    rejections = run([])[0].process([b'{"x": 1}', b'{"label": 1}']).rejections
    assert [rejection.reason for _, rejection in rejections] == ["bad_id", "bad_id"]


@pytest.mark.parametrize("label_wait", [0, 100])
def test_scoring_changes_only_the_watch_on_fields(label_wait):
    pipeline, _ = run(messages(RECORDS[:1000]), label_wait=label_wait)
    before, unlabelled = learned_state(pipeline), delayed(0, keep=lambda label: False)[1000:]
    by_topic = [json.loads(text) for _, text in pipeline.process(unlabelled).predictions]
    assert pipeline.view().predict(unlabelled) == by_topic
    changed = {name for name, array in learned_state(pipeline).items() if array != before[name]}
    may_change = ("watch.", "weights.") if label_wait else "watch."  # A weight is limited as its wait begins.
    assert changed and all(name.startswith(may_change) for name in changed)
    assert pipeline.report()["waiting_records"] == label_wait
