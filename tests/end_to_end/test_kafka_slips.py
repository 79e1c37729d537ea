"""Operators' slips: a group used twice, topics deleted or copied, and names that cannot be."""

import json
import signal

import pytest

from tests.support.group import Group, log_lines, until_logged
from tests.support.moments import BEFORE_A_SNAPSHOT
from tools import traffic
from tools.processes import wait_until
from tools.traffic import records, unlabelled

pytestmark = pytest.mark.slow


def test_a_second_daemon_on_another_topic_is_refused_at_its_start(group):
    group.create()
    group.broker.create_topic(group.labels)
    group.send(records(100))
    first = group.start()
    before = group.settle()
    for flags in ([], ["--on-data-loss", "skip"]):
        message = group.refusal("--topic", group.labels, *flags)
        assert f"is running on the topic {group.topic}" in message
        assert "--group of its own" in message and "skip" not in message
        assert "joined the group" not in group.daemons[-1].log
    assert (group.saved(), first.stop()) == (before, 0)

    traffic.produce(group.broker, group.labels, records(100, 100))
    group.topic = group.labels
    assert group.learn([], "--on-data-loss", "skip") == [group.replay(records(200))]


def test_a_state_topic_that_is_deleted_under_a_running_group_is_written_again(group):
    group.create(partitions=2)
    flags = ["--models", 2, "--label-wait", 100, *group.outputs]
    daemons = [group.start(*flags) for _ in range(3)]
    group.send(map(unlabelled, waiting := records(50, 10**6)))
    with group.trickling(spoil_every=37) as sent:
        for daemon in daemons:
            daemon.until_ready()
        # A model that is between two owners has nobody to put it back.
        wait_until(
            lambda: [len(json.loads(each.get("/status.json")[1])["models"]) for each in daemons] == [2] * 3,
            "copies",
        )
        group.delete(group.state, wait=False)
        daemons[0].until(lambda: sum(each.log.count("written again") for each in daemons) >= 2, "both models")
    reports = group.settle()
    good = [message["id"] for message in sent + waiting if isinstance(message, dict)]
    assert sorted(each.key.decode() for each in group.read(group.predictions)) == sorted(good)
    assert sum(report["examples"] for report in reports) == len(good) - 50
    assert sum(report["waiting_records"] for report in reports) == 50
    assert all(daemon.running for daemon in daemons)


def test_a_commit_that_straddles_the_state_topics_deletion_is_not_taken_for_a_whole_one(group):
    """It names the waiting records by where they lay in the old topic."""
    group.create()
    group.send(map(unlabelled, records(50, 10**6)))
    with group.trickling() as sent:
        # The long probe lets the commit go on before the daemon next looks at its topics.
        accident = (BEFORE_A_SNAPSHOT, 5, signal.SIGSTOP)
        daemon = group.start("--label-wait", 100, accident=accident, session=120, probe=10)
        until_logged(daemon, "accident")
        group.delete(group.state)
        group.broker.create_topic(group.state, 1, {"cleanup.policy": "compact"})  # As another member would.
        daemon.thaw()
        until_logged(daemon, "written again")
    [report] = group.settle()
    assert (report["examples"], report["waiting_records"]) == (len(sent), 50)


def test_the_model_outlives_the_deletion_of_every_topic_under_its_daemon(group):
    group.create()
    group.send(records(500))
    daemon = group.start()
    before = group.settle()
    group.delete(group.topic, group.state, wait=False)
    until_logged(daemon, "written again")
    group.create()
    assert daemon.wait() == 2
    assert "deleted and created again" in daemon.log
    assert group.saved() == before


def test_a_stopped_group_whose_topics_were_all_deleted_says_that_it_starts_afresh(group):
    group.create()
    group.learn(records(100))
    assert "afresh" not in group.daemons[0].log
    group.delete(group.topic, group.state)
    group.create()
    assert group.learn(records(50)) == [group.replay(records(50))]
    [warning] = [line for line in log_lines(group.daemons[1]) if "afresh" in line["message"]]
    assert warning["level"] == "warning"


def test_a_copy_of_the_state_topic_at_other_offsets_is_read_and_goes_on(group, tmp_path):
    group.create()
    flags, batch = ["--label-wait", 20_000], records(12_000)
    for half in (batch[:6000], batch[6000:]):
        [before] = group.learn(map(unlabelled, half), *flags)
    copy = Group(group.broker, tmp_path)
    copy.topic, copy.daemons = group.topic, group.daemons
    group.broker.create_topic(copy.state, 1, {"cleanup.policy": "compact"})
    with traffic.producer(group.broker) as producer:
        for each in group.read(group.state):  # Without the transactions' markers, which take offsets.
            producer.send(copy.state, each.value, each.key)
    assert copy.saved() == [before]
    assert copy.learn([], *flags) == [before]
    labels = [{"id": record["id"], "label": record["label"]} for record in batch]
    assert copy.learn(labels, *flags)[0]["late_labels"]["matched"] == 12_000


@pytest.mark.parametrize("flag", ["--predictions-topic", "--group"])
def test_a_topic_that_can_never_be_created_is_refused_with_the_cause(group, flag):
    group.create()
    group.broker.create_topic(f"{group.name}_x-state")
    name = f"{group.name}.x" + ("-state" if flag != "--group" else "")
    assert "collides with" in group.refusal(flag, name)
