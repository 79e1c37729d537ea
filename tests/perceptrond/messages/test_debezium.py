import json
import random

import pytest

from mistakebound.settings import Settings
from perceptrond.messages.batch import Batch, Partition
from perceptrond.pipeline import Pipeline
from perceptrond.settings import MessageSettings
from tests.support.cli import json_of
from tests.support.orders import event, orders
from tests.support.runs import steps, warnings

ROWS = orders(120)
WAITING = {"label_wait": 500}


def learned(messages, envelope=None, topics=None, **flags):
    settings = Settings(**{"id": "id"} | flags)
    pipeline = Pipeline(settings, messages=MessageSettings(envelope), labels_topic="labels")
    payloads = [each and json.dumps(each).encode() for each in messages]
    list(steps(pipeline, Batch(payloads, partitions=[Partition(topic, 0) for topic in topics or ()])))
    return pipeline


def lessons(pipeline):
    """What the model was taught, apart from what was counted and left out."""
    report = pipeline.report()
    return {
        key: report[key]
        for key in report.keys() - {"rejected", "rejected_by_reason", "late_labels", "warnings"}
    }


def unlabelled(row):
    return row | {"label": None}


def label_of(row):
    return {"id": row["id"], "label": row["label"]}


@pytest.mark.parametrize("knows_before", [True, False])
def test_the_update_that_sets_the_label_teaches_the_row_as_it_was_first_seen(knows_before):
    events = [event("cr"[number % 2], unlabelled(row)) for number, row in enumerate(ROWS)]
    for row in ROWS:
        shipped = unlabelled(row) | {"items": 9}
        judged = shipped | {"label": row["label"], "refunded": row["label"]}
        changes = [(shipped, unlabelled(row)), (judged, shipped), (judged | {"items": 10}, judged)]
        events += [event("u", after, before if knows_before else None) for after, before in changes]
        events += [event("d", None, judged), None]
    pipeline = learned([*events, {"op": "t", "source": {}}], **WAITING)
    assert lessons(pipeline) == lessons(
        learned([*map(unlabelled, ROWS), *map(label_of, ROWS)], None, **WAITING)
    )
    report = pipeline.report()
    assert report["examples"] == report["late_labels"]["matched"] == 120
    assert report["rejected_by_reason"] == {"ignored_event": 361 if knows_before else 241, "tombstone": 120}
    assert not any("rejected" in warning or "Updates" in warning for warning in warnings(pipeline))


def test_an_update_of_a_row_that_was_never_seen_teaches_nothing():
    assert learned([event("u", row, unlabelled(row)) for row in ROWS], **WAITING).report()["examples"] == 0


@pytest.mark.parametrize("flags", [{}, WAITING])
def test_a_row_that_comes_with_its_label_is_learned_once(flags):
    events = [each for row in ROWS for each in (event("c", row), event("u", row | {"items": 9}))]
    pipeline = learned(events, **flags)
    assert lessons(pipeline) == lessons(learned(ROWS, None, **flags))
    assert not any("Updates" in warning for warning in warnings(pipeline))


def keys_alone(row):
    return dict.fromkeys(row) | {"id": row["id"], "items": 0, "label": False}


@pytest.mark.parametrize("flags", [{}, WAITING, {"unlabelled_is": "negative", **WAITING}])
@pytest.mark.parametrize("before", [dict, keys_alone, lambda row: None], ids=["whole", "keys", "none"])
def test_an_update_of_the_label_is_a_correction(before, flags):
    events, plain = [], []
    for row in ROWS:
        first, shipped = row | {"label": False}, row | {"label": False, "items": 9}
        events += [event("c", first), event("u", shipped, before(first)), event("u", row, before(shipped))]
        plain += [first, label_of(row)]
    reversed_ = next(row for row in ROWS if row["label"])
    events.append(event("u", reversed_ | {"label": False}, before(reversed_)))
    pipeline = learned(events, **flags)
    assert lessons(pipeline) == lessons(learned([*plain, label_of(reversed_) | {"label": False}], **flags))
    report = pipeline.report()
    assert report["late_labels"]["corrected"] - 2 == report["positives"] == sum(r["label"] for r in ROWS) - 1


def test_an_update_that_empties_the_label_withdraws_it():
    report = learned([event("c", ROWS[0]), event("u", unlabelled(ROWS[0]), ROWS[0])]).report()
    assert (report["examples"], report["late_labels"]["withdrawn"]) == (0, 1)


@pytest.mark.parametrize("flags", [{"id": None}, {"id": None, "label": "after.label"}])
def test_events_are_recognised_so_noise_is_not_learned_from_before(flags):
    rows = [row | {"label": random.Random(row["id"]).random() < 0.5} for row in ROWS]
    events = [each for row in rows for each in (event("c", row), *[event("u", row, row)] * 5)]
    report = learned(events, **flags).report()
    assert report["examples"] == 120 and report["auc"] < 0.65
    assert ("after.amount" if "label" in flags else "amount") in [each["name"] for each in report["fields"]]
    assert learned(events, "none", id=None, label="after.label").report()["examples"] == 720


def test_names_that_begin_with_after_take_late_labels_too():
    events = [each for row in ROWS for each in (event("c", unlabelled(row)), event("u", row))]
    report = learned(events, id="after.id", label="after.label", **WAITING).report()
    assert report["examples"] == report["late_labels"]["matched"] == 120


def test_flattened_events_teach_what_whole_ones_do():
    def flat(op, row):
        return row | {"__op": op, "__deleted": str(op == "d").lower(), "__lsn": 7}

    changes = [each for row in ROWS for each in (("c", row | {"label": False}), ("u", row), ("d", row))]
    assert lessons(learned([flat(*each) for each in changes])) == lessons(
        learned([event(*e) for e in changes])
    )
    bare = [row | {"__deleted": deleted} for row in ROWS for deleted in ("false", "true")]
    assert lessons(learned(bare, id=None)) == lessons(learned(ROWS, id=None))


@pytest.mark.parametrize("more", [{"before": 3, "after": 4}, {"after": {"x": 1}}, {"source": {"x": 1}}])
def test_a_plain_record_may_have_an_events_names(more):
    rows = [row | {"op": "d"} | more for row in ROWS]
    assert learned(rows).report()["examples"] == 120


def test_a_nested_label_is_found_in_a_document_written_as_text():
    first, then = ({"id": 1, "x": 2, "review": {"state": state}} for state in ("open", "fraud"))
    flags = {"label": "review.state", "positive": "fraud", "unlabelled_is": "negative", **WAITING}
    report = learned([event("c", json.dumps(first)), event("u", json.dumps(then))], **flags).report()
    assert report["late_labels"]["corrected"] == report["positives"] == 1


def test_the_labels_topic_may_carry_events_or_plain_labels():
    labels = [event("c", row) if number % 2 else label_of(row) for number, row in enumerate(ROWS)]
    flags = {"unlabelled_is": "negative", **WAITING}
    events = [event("c", unlabelled(row)) for row in ROWS]
    report = learned(events + labels, topics=["rows"] * 120 + ["labels"] * 120, **flags).report()
    assert (report["late_labels"]["matched"], report["rejected"]) == (120, 0)


def test_what_is_no_event_or_has_a_bad_label_is_rejected():
    row = ROWS[0]
    messages = [
        row,
        {"op": ["c"], "after": row},
        event("c"),
        event("u", row | {"label": "?!"}, unlabelled(row)),
    ]
    assert learned(messages, "debezium", **WAITING).report()["rejected_by_reason"] == {
        "bad_label": 1,
        "not_event": 3,
    }


@pytest.mark.parametrize(
    ("first", "flags", "mend"), [(None, {}, "pass --label-wait"), (False, {"id": None}, "pass --id")]
)
def test_a_setting_that_the_events_call_for_is_named_once(first, flags, mend, caplog):
    pairs = [(row | {"label": first}, row) for row in ROWS]
    events = [each for old, new in pairs for each in (event("c", old), event("u", new, old))]
    [warning] = [
        each for each in warnings(learned(events, **flags)) if mend in each.lower() and "pdates" in each
    ]
    assert caplog.text.count(warning) == 1


def test_replay_reads_a_file_of_events(tmp_path):
    path = tmp_path / "events.jsonl"
    events = [
        each for row in ROWS for each in (event("c", unlabelled(row)), event("u", row, unlabelled(row)))
    ]
    path.write_text("\n".join(map(json.dumps, events)))
    report = json_of("replay", path, "--id", "id", "--label-wait", 10)
    assert (report["examples"], report["rejected"]) == (120, 0)
