"""Every figure of a promise, counted again from the predictions and the labels alone."""

import numpy as np
import pytest

from tests.support.promises import judged, worst_window
from tests.support.runs import feed, pipeline_for, reopened
from tests.support.streams import messages
from tests.support.web import halfspace

PROMISES = ["error=0.1", "precision=0.85", "recall=0.9", "flags=0.1"]
# The longest delay, the share of labels that change, and the share that never come.
LABELS = {"prompt": (0, 0, 0), "scattered": (300, 0, 0.02), "corrected": (40, 0.3, 0.02)}


def stream_of(delay, changing, missing, count=3000):
    """The concept flips for a while. A label that changes is first wrong, or last wrong, or withdrawn."""
    rng, timed = np.random.default_rng(0), []
    for number, record in enumerate(halfspace(count, noise=0.05)):
        label, due = record.pop("label") ^ (1500 < number < 1800), number + 0.5 + rng.integers(delay + 1)
        timed.append((number, record | {"id": number} | ({} if delay else {"label": label})))
        labels = [label]
        if rng.random() < changing:
            labels = [[not label, label], [label, not label], [label, None], [label, None, label]][
                rng.integers(4)
            ]
        for each in labels if delay and rng.random() >= missing else ():
            timed.append((due, {"id": number, "label": each}))
            due += 1 + rng.integers(150)
    return [message for _, message in sorted(timed, key=lambda pair: pair[0])]


def recount(made, stream, served):
    """It follows the messages, with each record's label so far."""
    kind, epsilon = made["kind"], made["epsilon"]
    decisions = np.array([{True: 1, False: -1, None: 0}[each["decision"]] for each in served])
    labels, heard = np.zeros(len(served), int), np.zeros(len(served), bool)
    bold = judged(kind, decisions, labels).bold
    costs = {}
    for label in (-1, 0, 1):
        _, bad, counted = judged(kind, decisions, np.full(len(served), label))
        costs[label] = (bad - epsilon * counted) * (label != 0)
    U, arrivals, to_come = 0, 0, np.zeros((2, len(served)))
    for message in stream:
        number = message["id"]
        if "a" in message:
            U, arrivals = max(U, (~heard & (bold | (kind == "recall")))[:number].sum()), number + 1
        if "label" in message:
            label = {True: 1, False: -1, None: 0}[message["label"]]
            change = (costs[label][number] - costs[labels[number]][number]) * heard[number]
            to_come[int(change > 0), number:arrivals] += abs(change)
            labels[number], heard[number] = label, True
    _, bad, counted = (each & ((labels != 0) | (kind == "flags")) for each in judged(kind, decisions, labels))
    U, R = (0, 0) if kind == "flags" else (U, to_come.max(axis=1).sum())
    worst, slack = worst_window(bad - epsilon * counted), made["allowance"] + 2 * U + R
    caught = ((decisions > 0) & (labels > 0)).sum()
    return {
        "records": len(served),
        "bold": bold.sum(),
        "bad": bad.sum(),
        "counted": counted.sum(),
        "unverified": (bold & heard & (labels == 0)).sum() * (kind != "flags"),
        "slack": slack,
        "corrections": R,
        "worst_window": worst,
        "kept": bool(worst <= slack + made["forgiven"]),
        "precision": caught / ((decisions > 0) & (labels != 0)).sum(),
        "recall": caught / (labels > 0).sum(),
    }


def assert_agrees(pipeline, stream, served):
    made = pipeline.report()["promise"]
    found = recount(made, stream, served)
    assert {key: made[key] for key in found} == pytest.approx(found, abs=1e-6)
    assert made["kept"]
    return made


@pytest.mark.parametrize("labels", LABELS)
@pytest.mark.parametrize("promise", PROMISES)
def test_a_recount_agrees_at_each_restart(promise, labels):
    stream = stream_of(*LABELS[labels])
    options = {
        "id": "id",
        "budget": 16,
        "window": 256,
        "promise": promise,
        "label_wait": 500 * (labels != "prompt"),
    }
    whole, cut, served = pipeline_for(**options), pipeline_for(**options), []
    for end in range(900, len(stream) + 900, 900):
        served += feed(cut, messages(stream[end - 900 : end]), batch=37)
        assert_agrees(cut, stream[:end], served)
        cut = reopened(cut)
    assert feed(whole, messages(stream)) == served
    assert whole.report()["promise"] == cut.report()["promise"]
    assert whole.model.save() == cut.model.save()


def test_the_slack_covers_corrections_that_turn_every_answer_wrong():
    records = [record | {"id": number} for number, record in enumerate(halfspace(1500, noise=0))]
    stream = records + [{"id": each["id"], "label": not each["label"]} for each in records[1000:]]
    pipeline = pipeline_for(id="id", promise="error=0.05")
    made = assert_agrees(pipeline, stream, feed(pipeline, messages(stream)))
    assert made["worst_window"] > 400 > made["slack"] - made["corrections"] + made["forgiven"]


def test_decisions_that_pass_the_slack_are_not_kept():
    pipeline = pipeline_for(promise="error=0.05")
    pipeline.process(halfspace(500))
    state = pipeline.model.learner.model.memory.promise
    for record in halfspace(500, seed=1, noise=0.5):
        state.Q, state.m = 0.0, 2.0
        pipeline.process([record])
    assert not pipeline.report()["promise"]["kept"]


def test_a_record_that_waits_for_ever_keeps_nothing_else_in_memory():
    records = [record | {"id": number} for number, record in enumerate(halfspace(20_000, noise=0.1))]
    del records[500]["label"]
    stream = [*records, {"id": 500, "label": False}]
    pipeline = pipeline_for(id="id", budget=16, label_wait=50, promise="recall=0.9")
    served = feed(pipeline, messages(records))
    pipeline = reopened(pipeline)
    assert pipeline.model.waiting == 1 and len(pipeline.model.learner.save()["windows.costs.gaps"]) < 60
    feed(pipeline, messages(stream[-1:]))
    assert_agrees(pipeline, stream, served)


def test_where_negatives_are_assumed_the_positives_do_not_count_before_them():
    records = halfspace(6000, noise=0.1)
    labels = np.array([record.pop("label") for record in records])
    stream = []
    for number, record in enumerate(records):
        stream += [record | {"id": number}] + [{"id": number - 50, "label": True}] * bool(
            number >= 50 and labels[number - 50]
        )
    pipeline = pipeline_for(id="id", label_wait=10**6, unlabelled_is="negative", promise="flags=0.3")
    flags = np.array([each["decision"] for each in feed(pipeline, messages(stream))])
    made = pipeline.report()["promise"]
    assert (made["precision"], made["recall"]) == pytest.approx(
        (labels[flags].mean(), flags[labels].mean()), abs=0.01
    )
