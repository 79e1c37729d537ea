"""Wrong clocks, long silences, a labels topic, and labels that do not match."""

import pytest

from mistakebound.settings import Settings
from perceptrond.messages.batch import Batch, Partition
from perceptrond.pipeline import Pipeline
from tests.support.late import RECORDS, counts
from tests.support.runs import reopened, steps, warnings
from tests.support.streams import messages

NOW, MINUTE = 1_800_000_000_000, 60_000
WAITING = messages(record | {"label": None} for record in RECORDS[:2000])
LABELS = messages({"id": record["id"], "label": record["label"]} for record in RECORDS[:2000])


def pipeline_for(**flat):
    usual = {
        "id": "id",
        "budget": 8,
        "label_wait": 100_000,
        "label_timeout": 600.0,
        "unlabelled_is": "negative",
    }
    return Pipeline(Settings(**usual | flat), predictions=True, labels_topic="labels")


def strays(count):
    return messages({"id": f"stray{i}", "a": 1} for i in range(count))


@pytest.mark.parametrize("stamp", [NOW + 15 * MINUTE, NOW + 10**12, NOW - 15 * MINUTE, 0, -1])
@pytest.mark.parametrize(("place", "count"), [(0, 1), (2000, 1), (1000, 5)])
def test_a_few_wrong_clocks_cost_no_other_record_and_are_counted(stamp, place, count):
    pipeline = pipeline_for()
    stream = WAITING[:place] + strays(count) + WAITING[place:] + LABELS
    times = [NOW + i for i in range(len(stream))]
    times[place : place + count] = [stamp] * count
    pipeline.process(stream, times)
    report = pipeline.report()
    assert report["late_labels"]["matched"] == 2000
    if place or stamp != NOW - 15 * MINUTE:  # An early first stamp may be a record that is simply old.
        assert report["wrong_clocks"] == count and "clocks" in report["warnings"][-1]


@pytest.mark.parametrize("gap", [1000, 20_000, 86_000, 600_000])
@pytest.mark.parametrize("error", [180 * MINUTE, -180 * MINUTE])
@pytest.mark.parametrize("wrong", [(), (50,), (50, 51), (50, 55), range(50, 58)])
def test_however_slow_the_stream_only_the_wrong_clocks_are_counted(gap, error, wrong):
    pipeline = pipeline_for(label_timeout=30 * 86_400.0)
    pipeline.process(WAITING[:100], [NOW + i * gap + error * (i in wrong) for i in range(100)])
    assert pipeline.report()["wrong_clocks"] == len(wrong)


@pytest.mark.parametrize("stamp", [NOW + 10**9, 0])
def test_a_record_with_a_wrong_clock_waits_as_long_as_the_others(stamp):
    pipeline = pipeline_for()
    pipeline.process(strays(1) + WAITING[:100], [stamp] + [NOW] * 100)
    assert counts(pipeline)[:2] == (0, 101)
    pipeline.process(WAITING[100:120], [NOW + 11 * MINUTE] * 20)
    assert counts(pipeline)[:2] == (101, 20)


def test_after_a_silence_waits_end_in_bounded_steps_and_a_save_between_them_changes_nothing():
    def after_the_silence():
        pipeline = pipeline_for()
        pipeline.process(strays(40_000), [NOW] * 40_000)
        return pipeline

    batch, whole, cut = (
        Batch(WAITING[:20], times=[NOW + 11 * MINUTE] * 20),
        after_the_silence(),
        after_the_silence(),
    )
    learned = [0] + [whole.model.learner.counts().examples for _ in steps(whole, batch)]
    assert learned[-1] == 40_000 and max(map(int.__sub__, learned[1:], learned)) <= 8192

    taken = next(steps(cut, batch)).taken
    cut = reopened(cut)
    assert cut.model.join.behind
    cut.process(batch.payloads[taken:], batch.times[taken:])
    assert cut.model.save() == whole.model.save()


def test_what_comes_on_the_labels_topic_is_a_label():
    pipeline = pipeline_for(unlabelled_is="dropped")
    stream = messages([{"id": 7, "label": True, "reason": "x"}, {"id": 8, "reason": "x"}, {"id": 7, "a": 1}])
    partitions = [Partition(topic, 0) for topic in ("labels", "labels", "records")]
    [(predictions, rejections, *_)] = steps(pipeline, Batch(stream, partitions=partitions))
    assert [at for at, _ in predictions] == [2] and [(at, why.reason) for at, why in rejections] == [
        (1, "no_label")
    ]
    assert counts(pipeline) == (1, 0, {"matched": 1}) and pipeline.report()["features"] == 1


def test_a_low_match_rate_is_warned_of_while_it_lasts():
    pipeline = pipeline_for(unlabelled_is="dropped")
    pipeline.process(WAITING[:500:4] + LABELS[:500])
    assert "--labels-topic" in warnings(pipeline)[-1]
    pipeline.process(WAITING[500:] + LABELS[500:])
    assert not any("--labels-topic" in warning for warning in warnings(pipeline))
