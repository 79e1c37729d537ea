import numpy as np
import pytest

from tests.support.classes import blobs
from tests.support.cli import invoke
from tests.support.runs import feed, pipeline_for, reopened
from tests.support.streams import messages

RECORDS = blobs(3000, 14)


def classifier(**flat):
    return pipeline_for(multiclass=True, id="id", **flat)


def late(records, delay):
    timed = [(i, record | {"label": None}) for i, record in enumerate(records)]
    timed += [(i + delay + 0.5, {"id": each["id"], "label": each["label"]}) for i, each in enumerate(records)]
    return messages(message for _, message in sorted(timed, key=lambda pair: pair[0]))


def test_a_prediction_lists_the_ten_likeliest():
    first, second, *_, last = feed(classifier(), RECORDS)
    assert [first[key] for key in ("prediction", "probability", "probabilities")] == [None, None, {}]
    assert second["probabilities"] == {RECORDS[0]["label"]: 1 - 1e-15}
    chances = list(last["probabilities"].values())
    assert len(chances) == 10 and chances == sorted(chances, reverse=True) and 0.9 < sum(chances) <= 1
    assert last["probabilities"][last["prediction"]] == last["probability"] == chances[0]


@pytest.mark.parametrize("batch", [1, 1000])
def test_a_label_is_one_class_however_it_is_written(batch):
    pipeline = classifier()
    feed(
        pipeline,
        messages({"x": 1, "label": y} for y in [1, 1.0, "1", " 1", True, "true", "NA", "a", "A"] * 4),
        batch,
    )
    assert [each["name"] for each in pipeline.report()["classes"]] == ["1", "true", "a", "NA"]


def test_a_label_past_the_limit_is_rejected_until_the_limit_is_raised():
    pipeline = classifier(max_classes=10)
    rejections = pipeline.process(RECORDS).rejections
    assert len(pipeline.report()["classes"]) == 10 and {why.reason for _, why in rejections} == {"bad_label"}
    assert "--max-classes" in str(rejections[0][1])
    raised = reopened(pipeline, max_classes=14)
    assert raised.process(RECORDS).rejections == [] and len(raised.report()["classes"]) == 14


@pytest.mark.parametrize("delay", [-3, 0, 200])
def test_late_labels_depend_on_no_batch_or_save_and_judge_what_was_served(delay):
    stream, whole, cut = late(RECORDS, delay), classifier(label_wait=500), classifier(label_wait=500)
    served, pieces = feed(whole, stream), []
    for start in range(0, len(stream), 1500):
        pieces += feed(cut, stream[start : start + 1500], batch=13)
        cut = reopened(cut)
    assert pieces == served and cut.report() == whole.report()
    wrong = sum(each["prediction"] != record["label"] for each, record in zip(served, RECORDS, strict=True))
    assert whole.report()["served_mistakes"] == wrong < 0.4 * len(RECORDS)


@pytest.mark.parametrize("delay", [0, 100])
def test_a_promised_error_rate_is_kept_by_abstaining(delay):
    pipeline = classifier(promise="error=0.05", label_wait=500)
    pairs = zip(feed(pipeline, late(RECORDS, delay)), RECORDS, strict=True)
    wrong = np.array([each["decision"] != record["label"] for each, record in pairs if each["decision"]])
    promise = pipeline.report()["promise"]
    assert (promise["bad"], promise["counted"]) == (wrong.sum(), len(wrong))
    assert 0.1 * len(RECORDS) < len(wrong) < 0.9 * len(RECORDS) and wrong.mean() < 0.06


def test_a_model_cannot_change_its_kind(tmp_path):
    stream, path = b"\n".join(messages({"x": i, "label": i % 2} for i in range(9))), tmp_path / "model"
    assert (
        "Classes, the worst first"
        in invoke("replay", "-", "--multiclass", "--save", path, input=stream).stdout
    )
    refused = invoke(
        "replay", "-", "--warm-start", path, input=stream, env={"PERCEPTROND_MULTICLASS": "false"}
    )
    assert refused.exit_code == 2 and "--multiclass" in refused.stderr
