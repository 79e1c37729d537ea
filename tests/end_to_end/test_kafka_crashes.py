"""A daemon that is killed, stopped or frozen. Afterwards each record has been learned exactly once."""

import json
import random
import signal
import time

import pytest

from tests.support.group import until_logged
from tests.support.moments import (
    AWAITING_THE_BROKER,
    BEFORE_THE_OFFSETS,
    FENCING,
    LEARNING,
    READING_A_SNAPSHOT,
    SENDING_A_SNAPSHOT,
)
from tools.processes import wait_until
from tools.traffic import records


def assert_as_replayed(group, sent):
    """The model, the predictions and the dead letters are those of one unbroken run."""
    path = group.folder / "predictions.jsonl"
    assert group.settle() == [group.replay(sent, "--predictions", path)]
    predictions = group.read(group.predictions)
    assert [each.value for each in predictions] == path.read_bytes().replace(
        b'"replay:', f'"{group.name}:'.encode()
    ).splitlines()
    assert all(each.key.decode() == json.loads(each.value)["id"] for each in predictions)
    bad = [message for message in sent if isinstance(message, bytes)]
    assert [letter.value for letter in group.read(group.dead_letters)] == bad


@pytest.mark.slow
def test_kill_at_random_moments(group):
    group.create()
    moments = random.Random(1)
    with group.trickling(spoil_every=37) as sent:
        for _ in range(4):
            daemon = group.start(*group.outputs).until_ready()
            time.sleep(moments.uniform(0, 1))
            daemon.kill()
    group.start(*group.outputs)
    assert_as_replayed(group, sent)


def test_kill_at_each_step_of_a_commit_and_in_a_restore(group):
    group.create()
    accidents = [
        (SENDING_A_SNAPSHOT, 6),
        (BEFORE_THE_OFFSETS, 2),
        (AWAITING_THE_BROKER, 3),
        (AWAITING_THE_BROKER, 4),
        (READING_A_SNAPSHOT, 1),
    ]
    with group.trickling(spoil_every=37) as sent:
        for where, call in accidents:
            daemon = group.start(*group.outputs, accident=(where, call, signal.SIGKILL))
            assert daemon.wait() == -signal.SIGKILL
    group.start(*group.outputs)
    assert_as_replayed(group, sent)


def test_sigterm_in_the_middle_of_a_batch_commits_and_leaves(group):
    group.create()
    sent = records(20_000)
    group.send(sent)
    daemon = group.start(*group.outputs, "--commit-interval", 600, accident=(LEARNING, 4, signal.SIGTERM))
    until_logged(daemon, "accident")
    assert daemon.wait(10) == 0

    [report] = group.saved()
    assert 0 < report["examples"] < len(sent)
    assert len(group.read(group.predictions)) == report["examples"]
    with group.broker.admin() as admin:
        assert admin.describe_groups([group.name])[group.name]["members"] == []
    group.start(*group.outputs)
    assert_as_replayed(group, sent)


@pytest.mark.parametrize(
    ("where", "call"),
    [(LEARNING, 3), (BEFORE_THE_OFFSETS, 2), (FENCING, 1)],
    ids=["while learning", "in a commit", "before init_transactions"],
)
@pytest.mark.slow
def test_an_owner_that_wakes_after_another_has_taken_over(group, where, call):
    group.create()
    with group.trickling(spoil_every=37) as sent:
        zombie = group.start(*group.outputs, accident=(where, call, signal.SIGSTOP))
        until_logged(zombie, "accident")
        heir = group.start(*group.outputs).until_ready()
        heir.until(lambda: heir.status()["owned"] == [0], "the takeover")
        zombie.thaw()
        until_logged(zombie, "as a standby")
        zombie.until_ready()
        if where == FENCING:  # The zombie has fenced the rightful owner, and no rebalance follows.
            until_logged(heir, "going back to the last commit")
    assert_as_replayed(group, sent)
    assert heir.running
    zombie.until(lambda: zombie.status()["owned"] == [], "the zombie to give the model up")


@pytest.mark.slow
def test_a_transaction_that_times_out(group):
    group.create()
    with group.trickling(spoil_every=37) as sent, group.broker.admin() as admin:
        accident = (BEFORE_THE_OFFSETS, 3, signal.SIGSTOP)
        daemon = group.start(*group.outputs, accident=accident, session=120, transaction_slack=3)
        until_logged(daemon, "accident")
        name = f"{group.name}-model-0"
        wait_until(lambda: "abort" in str(admin.describe_transactions([name])).lower(), "the timeout")
        daemon.thaw()
        until_logged(daemon, "going back to the last commit")
    assert_as_replayed(group, sent)
    assert daemon.log.count("joined the group") == 1
