"""undo and restore on a live group, checkpoints, and the settings that a group keeps."""

import json
import signal
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import closing, contextmanager

import pytest

from mistakebound.model.model import Model
from mistakebound.settings import Settings
from perceptrond.kafka.cluster import Cluster
from perceptrond.kafka.producing import TransactionalProducer
from perceptrond.messages.batch import Partition
from perceptrond.settings import Connection
from perceptrond.topics.checkpoints import MOST_CHECKPOINTS
from perceptrond.topics.state import StateReader, StateWriter
from tests.support import moments
from tests.support.cli import invoke, json_of
from tests.support.group import until_logged
from tests.support.programs import ROOT
from tools import traffic
from tools.processes import wait_until
from tools.traffic import records, unlabelled

OFTEN = "--keep-checkpoints", "60s"  # One every fifth of a second.
LEARNED = (
    "examples",
    "mistakes",
    "served_mistakes",
    "support_vectors",
    "evictions",
    "log_loss",
    "waiting_records",
)


def flipped(batch):
    return [{**record, "label": not record["label"]} for record in batch]


def moment():
    time.sleep(0.005)
    now = round(1000 * time.time())
    time.sleep(0.005)
    return now


def send(group, batch, topic=None, partitions=1):
    with traffic.producer(group.broker) as producer:
        for at, each in enumerate(batch):
            producer.send(
                topic or group.topic, traffic.encoded(each), traffic.key_of(each), partition=at % partitions
            )


def learned(reports):
    return [{key: report[key] for key in LEARNED} for report in reports]


def inspected(group):
    return json_of("inspect", *group.where)["models"]


def undo(group, start, end=None):
    return invoke("undo", *group.where, "--from", start, *(["--until", end] if end else []))


def assert_said_once(group, sent, more_letters=()):
    said = Counter(each.key.decode() for each in group.read(group.predictions))
    assert said == Counter(each["id"] for each in sent if isinstance(each, dict))
    bad = [each for each in sent if isinstance(each, bytes)]
    assert sorted(each.value for each in group.read(group.dead_letters)) == sorted([*bad, *more_letters])


@contextmanager
def always_answering(daemon):
    codes, stop = [], threading.Event()

    def ask():
        while not stop.wait(0.05):
            codes.append(daemon.post("/predict?model=0", {"a": 1}, "")[0])

    (thread := threading.Thread(target=ask)).start()
    try:
        yield
    finally:
        stop.set()
        thread.join()
    assert set(codes) == {200}


def poisoned(group, *flags, **options):
    """A live group of two models. Returns a daemon, the span, all that was sent, and what each should be."""
    group.create(partitions=2)
    good, bad, later = records(400), flipped(records(400, 400)), records(400, 800)
    daemon = group.start("--models", 2, *group.outputs, *OFTEN, *flags, **options).until_ready()
    send(group, good, partitions=2)
    group.settle()
    start = moment()
    send(group, [*bad, b"bad 1", b"bad 2"], partitions=2)
    span = start, moment()
    send(group, later, partitions=2)
    group.settle()
    clean = [group.replay((good + later)[model::2]) for model in range(2)]
    assert learned(group.saved()) != learned(clean)
    return daemon, span, [*good, *bad, b"bad 1", b"bad 2", *later], clean


def test_after_an_undo_each_live_model_equals_one_that_never_saw_the_span(group):
    daemon, span, sent, clean = poisoned(group)
    with always_answering(daemon):
        assert undo(group, *span).exit_code == 0
        assert learned(group.settle()) == learned(clean)
    assert [each["checkpoints"][0]["examples"] for each in inspected(group)] == [0, 0]

    # A later undo, from further back, does not bring the span back.
    assert undo(group, span[0] - 3_600_000, span[0] - 1).exit_code == 0
    send(group, new := records(2, 5000), partitions=2)
    assert learned(group.settle()) == learned(
        [group.replay((sent[-400:] + new)[model::2]) for model in range(2)]
    )
    assert_said_once(group, sent + new)
    versions = {
        json.loads(each.value)["id"]: json.loads(each.value)["version"]
        for each in group.read(group.predictions)
    }
    assert (versions[sent[0]["id"]], versions[new[0]["id"]]) == (f"{group.name}:0:0", f"{group.name}:2:200")
    metrics = daemon.get("/metrics")[1]
    assert 'perceptrond_checkpoints{model="1"}' in metrics and "perceptrond_relearning_records" in metrics


@pytest.mark.slow
def test_late_labels_are_undone_and_an_unmatched_one_is_set_aside_once(group):
    group.create(partitions=2)
    group.broker.create_topic(group.labels)
    flags = "--label-wait", 1000, "--label-timeout", "1h", "--unlabelled-is", "negative"
    group.start("--models", 2, "--labels-topic", group.labels, *flags, *group.outputs, *OFTEN).until_ready()
    timed, sent, hours = [], [], iter(range(20, 0, -2))
    base = moment()

    def phase(first, stray, spoil=lambda labels: labels):
        """Two hours after the one before, whose waits it ends."""
        batch, at = records(200, first), base - 3_600_000 * next(hours)
        labels = spoil([{"id": each["id"], "label": each["label"]} for each in batch])
        with traffic.producer(group.broker) as producer:
            for number, each in enumerate(batch):
                producer.send(
                    group.topic,
                    traffic.encoded(unlabelled(each)),
                    each["id"].encode(),
                    partition=number % 2,
                    timestamp_ms=at,
                )
            producer.flush()
            for each in [*labels, {"id": stray, "label": True}]:
                producer.send(group.labels, traffic.encoded(each), timestamp_ms=at + 1000)
        sent.extend(batch)
        timed.append((at, batch, labels))
        group.settle(group.labels)
        return at

    phase(0, "stray 0")
    start = phase(200, "stray 1", flipped)
    phase(400, "stray 2")
    wait_until(lambda: len(group.read(group.dead_letters)) == 2, "the unmatched labels")
    assert undo(group, start, start + 2000).exit_code == 0
    group.settle(group.labels)
    phase(600, "stray 3")
    wait_until(lambda: len(group.read(group.dead_letters)) >= 3, "the label that still waited")

    for number, report in enumerate(group.saved()):
        model = Model(Settings(id="id", label_wait=1000, label_timeout=3600, unlabelled_is="negative"))
        for at, batch, labels in timed:
            given = [each | {"label": None} if at == start else each for each in labels]
            for messages, when in ([unlabelled(each) for each in batch[number::2]], at), (given, at + 1000):
                for events in model.encode([messages], times=[when] * len(messages)):
                    list(model.take(events))
        assert learned([report]) == learned([model.report()])
        assert (report["examples"], report["late_labels"]["withdrawn"]) == (300, 100)
    assert sum(each["late_labels"]["unmatched"] for each in group.saved()) == 3
    assert_said_once(group, sent, [traffic.encoded({"id": f"stray {n}", "label": True}) for n in range(3)])


@pytest.mark.slow
def test_a_kill_at_any_moment_leaves_the_old_state_or_the_new(group):
    daemon, span, sent, clean = poisoned(group)
    old = learned(group.saved())
    kills = [
        (moments.FENCING_AN_OWNER, 2),
        (moments.BEFORE_A_SNAPSHOT, 2),  # One model is written, and the other not.
        (moments.AWAITING_THE_BROKER, 2),
    ]
    for where, call in kills:
        plan = json.dumps({"timing": {"transaction_slack": 10}, "accident": [where, call, signal.SIGKILL]})
        command = [
            sys.executable,
            ROOT / "tests/support/hasty.py",
            plan,
            "undo",
            *group.where,
            "--from",
            span[0],
        ]
        with always_answering(daemon):
            assert subprocess.run(list(map(str, command)), capture_output=True).returncode == -signal.SIGKILL
        assert learned(group.saved()) == old and not any("forgotten" in each for each in inspected(group))
    send(group, new := records(200, 5000), partitions=2)  # The broker ends the last one's transaction.
    assert [each["examples"] for each in group.settle()] == [700, 700]

    daemon.kill()
    assert undo(group, *span).exit_code == 0
    small_steps = {"service.intake.BATCH_MESSAGES": 2}
    dying = group.start(
        "--commit-interval", 0.01, accident=[moments.BEFORE_THE_OFFSETS, 5, signal.SIGKILL], **small_steps
    )
    assert dying.wait() == -signal.SIGKILL
    assert sum(each["examples"] for each in group.saved()) < 1000  # It died in the middle.
    group.start()
    clean = [group.replay((sent[:400] + sent[-400:] + new)[model::2]) for model in range(2)]
    assert learned(group.settle()) == learned(clean)
    assert_said_once(group, sent + new)


@pytest.mark.slow
def test_checkpoints_outlive_the_state_topics_deletion(group):
    daemon, span, sent, clean = poisoned(group)
    group.delete(group.state, wait=False)
    until_logged(daemon, "written again", 2)
    assert undo(group, *span).exit_code == 0
    assert learned(group.settle()) == learned(clean)
    assert_said_once(group, sent)


def test_a_restore_under_load_predicts_no_record_twice(group):
    group.create(partitions=2)
    daemon, backup = group.start("--models", 2, *group.outputs).until_ready(), group.folder / "backup"
    with group.trickling(spoil_every=50) as sent, always_answering(daemon):
        wait_until(lambda: group.saved()[1]["examples"], "a commit")
        json_of("inspect", *group.where, "--model", 1, "--save", backup)
        then = group.saved()[1]["examples"]
        wait_until(lambda: group.saved()[1]["examples"] > then + 100, "more commits")
        assert json_of("restore", backup, *group.where, "--topic", group.topic)["models"] == [1]
    group.assert_each_once(sent, 2)

    group.replay(records(50), "--multiclass", "--save", backup)
    for stop in (lambda: None, daemon.stop):
        stop()
        refused = invoke("restore", backup, *group.where, "--topic", group.topic, "--model", 0)
        assert (refused.exit_code, "--multiclass" in refused.stderr) == (2, True)


@pytest.mark.parametrize("lacking", ["checkpoint", "input"])
def test_what_does_not_reach_back_is_said_and_nothing_changes(group, lacking):
    group.create()
    start = moment()
    group.learn(records(100), "--keep-checkpoints", "none" if lacking == "checkpoint" else "3d")
    with group.broker.admin() as admin:
        if lacking == "input":
            admin.delete_records(dict.fromkeys(traffic.ends(admin, [group.topic]), 50))
        before, result = traffic.ends(admin, [group.state]), undo(group, start)
        assert traffic.ends(admin, [group.state]) == before
    cause = "No checkpoint" if lacking == "checkpoint" else "no longer reaches back"
    assert (result.exit_code, cause in result.stderr) == (2, True)


def test_a_restart_with_no_flags_keeps_them_all_and_a_second_group_begins_from_a_checkpoint(group):
    group.create(partitions=2)
    group.broker.create_topic(group.labels)
    assert "needs --label-wait" in group.refusal("--labels-topic", group.labels)
    flags = "--budget", 8, "--promise", "error=0.2", "--label-wait", 500, "--unlabelled-is", "negative"
    sent = records(300)
    group.learn(
        [unlabelled(each) for each in sent[:200]],
        "--models",
        2,
        "--labels-topic",
        group.labels,
        *group.outputs,
        *OFTEN,
        *flags,
    )
    before = [each["settings"] for each in inspected(group)]

    daemon = group.start("--budget", 16).until_ready()
    send(group, [{"id": each["id"], "label": each["label"]} for each in sent[:200]], group.labels)
    group.send(sent[200:])
    assert sum(each["late_labels"]["matched"] for each in group.settle(group.labels)) == 200
    assert [each["settings"] for each in inspected(group)] == [each | {"budget": 16} for each in before]
    assert_said_once(group, sent)
    for told in "changed --budget from 8 to 16", "--promise error=0.2", f"--labels-topic {group.labels}":
        until_logged(daemon, told)

    trial = ["--brokers", group.broker.address, "--group", f"{group.name}-trial"]
    for model, shown in enumerate(inspected(group)):
        *_, checkpoint = (each for each in shown["checkpoints"] if not each["examples"])
        file = group.folder / "checkpoint"
        json_of("inspect", *group.where, "--model", model, "--checkpoint", checkpoint["time"], "--save", file)
        json_of("restore", file, *trial, "--topic", group.topic, "--models", 2)
    group.start(*trial)
    with group.broker.admin() as admin:
        wait_until(
            lambda: traffic.has_committed_all(admin, trial[-1], [group.topic, group.labels]), "the trial"
        )
    assert sum(each["late_labels"]["matched"] for each in json_of("inspect", *trial)["models"]) == 200
    assert_said_once(group, sent)


def test_a_warm_start_goes_on_from_its_place_even_as_two_models(group):
    group.create(partitions=2)
    group.learn(records(200), "--budget", 8)
    json_of("inspect", *group.where, "--save", file := group.folder / "backup")
    group.send(records(100, 200))
    trial = ["--brokers", group.broker.address, "--group", f"{group.name}-trial"]
    group.start(*trial, "--warm-start", file, "--models", 2).until_ready()
    with group.broker.admin() as admin:
        wait_until(lambda: traffic.has_committed_all(admin, trial[-1], [group.topic]), "the trial")
    reports = json_of("inspect", *trial)["models"]
    assert (sum(each["examples"] for each in reports), reports[0]["budget"]) == (2 * 200 + 100, 8)


@pytest.mark.slow
def test_over_a_week_the_state_topic_holds_a_bounded_number_of_snapshots(group):
    group.broker.create_topic(group.state)  # Not compacted, so the test can see what compaction would leave.
    connection, model = (
        Connection((group.broker.address,)),
        Model(Settings(id="id", budget=8, trees=False, label_wait=200)),
    )
    producer, largest = TransactionalProducer(connection, {group.state: 1 << 20}, group.name, 600), 0
    with closing(producer):
        producer.fence()
        writer = StateWriter(producer, Partition(group.state, 0), 1 << 20, None, 3 * 86400)
        producer.begin()
        for step in range(7 * 24):
            for events in model.encode([records(20, 20 * step)]):
                list(model.take(events))
            snapshot = model.save(whole=False)
            writer.write(snapshot, model.examples, 3600.0 * step)
            largest = max(largest, len(snapshot.data) + sum(map(len, snapshot.parts.values())))
        producer.commit(group.name, {})
    live, most = {}, 0
    for message in group.read(group.state):
        live[message.key] = len(message.value or b"")
        most = max(most, sum(live.values())) if message.key == b"manifest" else most
    print(f"{most / largest:.1f} snapshots of {largest} bytes")
    assert 2 * largest < most <= (MOST_CHECKPOINTS + 1) * largest
    with closing(Cluster(connection)) as cluster, closing(StateReader(cluster, group.state)) as reader:
        for checkpoint in reader.read(0).contents.checkpoints:
            assert all(live[f"part/{name}/0".encode()] for name in checkpoint.parts)
            assert Model.load(reader.read_checkpoint(0, checkpoint)).examples == checkpoint.examples
