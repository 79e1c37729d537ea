import pickle
from unittest import mock

import numpy as np
import pandas as pd
import pytest

from mistakebound import KernelPerceptron
from mistakebound.learner.learner import Learner
from mistakebound.model.decided import Decider
from mistakebound.model.model import Model
from mistakebound.settings import Changed, Conflict, Settings
from mistakebound.store.sections import Snapshot
from perceptrond import snapshots
from tests.support.cli import json_of
from tests.support.runs import feed, pipeline_for, reopened, warnings
from tests.support.slow_history import SlowHistory
from tests.support.streams import messages
from tests.support.visits import visits

LATE = {"id": "id", "label_wait": 10_000, "unlabelled_is": "dropped"}
SMALL = {"budget": 16, "event_time": "t", "entity": ("card", "shop")}


def with_late_labels(records, seed=0):
    """Labels, corrections, withdrawals and retries."""
    rng, timed = np.random.default_rng(seed), []
    for n, record in enumerate(records):
        timed += [(n + again, record | {"label": None}) for again in [0, 3.3][: 1 + (n % 11 == 0)]]
        for label in [record["label"], not record["label"], None][: rng.choice(4, p=[0.1, 0.7, 0.1, 0.1])]:
            timed.append((timed[-1][0] + rng.exponential(8), {"id": n, "label": label}))
    return [message for _, message in sorted(timed, key=lambda pair: pair[0])]


def added(stream, **settings):
    """What the history adds to each record, as the learner gets it."""
    found, run = [], Learner.run

    def watched(learner, examples, steps, *rest, **named):
        served = examples.select(steps["serves"].nonzero()[0]).sample(100)
        found.extend(
            {name: x for name, x in each.items() if learner.settings.is_history(name)} for each in served
        )
        return run(learner, examples, steps, *rest, **named)

    with mock.patch.object(Learner, "run", watched):
        feed(pipeline_for(**SMALL | settings), stream, batch=130)
    return found


@pytest.mark.parametrize("limit", [3, 33, 1000])
@pytest.mark.parametrize(("late", "paired"), [(False, False), (True, False), (True, True)])
def test_it_adds_what_the_slow_one_does(late, paired, limit):
    records, labels, expected = visits(600), {}, []
    stream = with_late_labels(records) if late else records
    slow = SlowHistory(["card", "shop"], limit, [("card", "shop"), ("shop", "card")] * paired)
    for message in stream:
        record, label = records[message["id"]], {None: 0, True: 1, False: -1}[message["label"]]
        if "t" in message:
            expected.append(slow.read(record, record["t"]))
            if message["id"] not in labels:
                slow.see(record, record["t"])
        if label != labels.setdefault(message["id"], 0) and (label or "t" not in message):
            slow.learn(record, label, labels[message["id"]])
            labels[message["id"]] = label
        slow.evict()
    found = added(
        stream,
        max_entities=limit,
        **LATE if late else {},
        **{"entity": ("card,shop",)} if paired else {},
        ignore=() if late else ("id",),
    )
    assert found == [pytest.approx(each, abs=1e-4) for each in expected]


@pytest.mark.parametrize("unlabelled_is", ["dropped", "negative"])
def test_no_label_changes_a_feature_before_it_has_come(unlabelled_is):
    stream = with_late_labels(visits(400))
    flipped = stream[:300] + [m | {"label": m["label"] if "t" in m else not m["label"]} for m in stream[300:]]
    before = sum("t" in message for message in stream[:300])
    first, second = (added(each, **LATE | {"unlabelled_is": unlabelled_is}) for each in (stream, flipped))
    assert first[:before] == second[:before] and first[before:] != second[before:]


@pytest.mark.parametrize("multiclass", [False, True])
def test_batches_saves_and_requests_change_nothing(multiclass):
    stream, settings = (
        with_late_labels(visits(900, cards=300)),
        SMALL | LATE | {"max_entities": 200, "multiclass": multiclass},
    )
    whole, cut, predictions = pipeline_for(**settings), pipeline_for(**settings), []
    expected = feed(whole, stream, batch=5000)
    for n, start in enumerate(range(0, len(stream), 23)):
        record = next((m for m in stream[start : start + 1] if "t" in m), visits(1)[0])
        [asked] = cut.view().predict([record])
        list(Decider(cut.view()).decide([record], 0))
        predictions += (part := feed(cut, stream[start : start + 23]))
        assert "t" not in stream[start] or asked["probability"] == part[0]["probability"]
        cut.model.save(whole=False)
        cut = reopened(cut, whole=n % 20 == 0) if n % 5 == 0 else cut
    assert predictions == expected and cut.model.save() == whole.model.save()
    assert 0 < cut.report()["entities"] <= 200 and cut.report()["entity_evictions"] > 100
    assert any("--max-entities" in warning for warning in warnings(cut))


def test_a_commit_writes_and_a_follower_reads_only_what_has_changed():
    pipeline, rng = (
        pipeline_for(budget=2, trees=False, entity=("card",), max_entities=40_000),
        np.random.default_rng(0),
    )
    follower, written, sizes = None, set(), []
    for commit in range(50):
        cards = rng.integers(45_000, size=400 if commit else 100_000).tolist()
        pipeline.process([{"card": card, "label": card % 2} for card in cards])
        data, parts = pipeline.model.save(whole=False)
        wanted = snapshots.parts_to_predict(data, follower and follower.journal)
        follower = snapshots.load(
            Snapshot(data, {each: parts[each] for each in wanted}),
            None,
            0,
            False,
            follower and follower.journal,
        )
        own = [
            digest
            for name, digest in snapshots.opening.head_of(data).sections.items()
            if name.startswith("entities.")
        ]
        assert set(own) & set(wanted) == set(own) - written
        sizes.append([sum(len(parts[each]) for each in digests) for digests in (set(own) - written, own)])
        written = set(own)
    assert max(new for new, _ in sizes[1:]) < sizes[0][0] / 15 and sizes[-1][1] < 2 * sizes[0][0]
    asked = [{"card": card} for card in range(0, 45_000, 90)]
    assert (
        follower.frozen().predict(asked)
        == pipeline.view().predict(asked)
        == reopened(pipeline, whole=False).view().predict(asked)
    )
    assert follower.report()["entities"] == pipeline.report()["entities"]


def test_it_learns_what_only_the_past_shows_and_says_why_in_plain_words():
    records = visits(4000, cards=2000)
    with_history, without = (
        pipeline_for(**SMALL | {"entity": entity, "id": "id", "explain": 1}) for entity in (("card",), ())
    )
    predictions, _ = feed(with_history, records), feed(without, records)
    assert with_history.report()["recent"]["auc"] > 0.99 and without.report()["recent"]["auc"] < 0.95
    reasons = [each["reasons"][0]["field"] for each in predictions[3000:] if each["prediction"]]
    assert max(reasons, key=reasons.count) == "card: time since last seen"
    assert not any("card: " in warning for warning in warnings(with_history))
    assert not any(field["warned"] for field in with_history.report()["fields"] if "card: " in field["name"])


def test_a_burst_of_decisions_is_seen_before_its_records_have_come_round():
    pipeline, records = pipeline_for(**SMALL | LATE), visits(4000, cards=2000)
    feed(pipeline, records)
    burst = [{"id": f"b{k}", "t": records[-1]["t"] + 1 + k, "card": "new", "amount": 1.0} for k in range(3)]
    assert [answer["prediction"] for answer, _ in Decider(pipeline.view()).decide(burst, 0)] == [
        False,
        True,
        True,
    ]


def test_with_many_classes_the_last_class_is_a_category():
    rng = np.random.default_rng(0)
    queues, users = rng.integers(4, size=3000), rng.permutation(np.repeat(np.arange(3000), 2))
    pipeline = pipeline_for(multiclass=True, entity=("user",), budget=16)
    said = feed(pipeline, [{"user": int(user), "label": f"q{queues[user]}"} for user in users])
    again = [n for n in range(4000, 6000) if users[n] in users[:n]]
    assert np.mean([said[n]["prediction"] == f"q{queues[users[n]]}" for n in again]) > 0.98


def test_replay_and_the_library_agree(tmp_path):
    records = [{key: value for key, value in record.items() if key != "id"} for record in visits(500)]
    (tmp_path / "rows.jsonl").write_bytes(b"\n".join(messages(records)))
    report = json_of(
        "replay",
        tmp_path / "rows.jsonl",
        "--entity",
        "card",
        "--entity",
        "shop",
        "--event-time",
        "t",
        "--budget",
        16,
    )
    one, many = KernelPerceptron(**SMALL), KernelPerceptron(**SMALL)
    X, wrong = [{key: value for key, value in record.items() if key != "label"} for record in records], 0
    for n, (x, record) in enumerate(zip(X, records, strict=True)):
        wrong += one.predict_one(x) != record["label"]
        one.learn_one(x, record["label"])
        one = pickle.loads(pickle.dumps(one)) if n == 250 else one
    many.learn_many(pd.DataFrame(X), [record["label"] for record in records])
    for key in ("served_mistakes", "log_loss", "entities"):
        assert one.report()[key] == many.report()[key] == report[key]
    assert wrong == report["served_mistakes"]
    assert many.predict_proba_many(pd.DataFrame(X[-9:]))[True].tolist() == [
        one.predict_proba_one(x)[True] for x in X[-9:]
    ]


def test_a_maps_keys_are_not_followed():
    pipeline = pipeline_for(**SMALL | LATE)
    feed(pipeline, [record | {"by": {f"user{n}@example.org": 1.0}} for n, record in enumerate(visits(200))])
    assert pipeline.model.history.followed == ["amount"]


def test_what_cannot_work_is_refused_by_name():
    with pytest.raises(Changed, match="entity was 'card'"):
        Model.load(Model(Settings(entity=("card",))).save(), Settings(entity=("card", "shop")))
    for settings in ({"ignore": ("card",)}, {"scale": "none"}, {"id": "card"}):
        with pytest.raises(Conflict, match="entity"):
            Settings(entity=("card",), **settings)
