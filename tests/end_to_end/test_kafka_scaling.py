"""Several models, and processes that come and go."""

import json
import signal

import pytest

from tests.support.group import until_logged
from tests.support.moments import BEFORE_A_RESTORE
from tests.support.web import predict
from tools.processes import wait_until
from tools.traffic import records


def until_shared(daemons, models):
    def shared():
        statuses = [daemon.status() for daemon in daemons]
        owned = [status["owned"] for status in statuses]
        balanced = max(map(len, owned)) - min(map(len, owned)) <= 1
        ready = not any(status["not_ready"] for status in statuses)
        return balanced and ready and sorted(n for numbers in owned for n in numbers) == list(range(models))

    wait_until(shared, "the models to be shared out")


@pytest.mark.slow
def test_members_that_join_and_leave_under_load(group):
    group.create(partitions=6)
    flags = ["--models", 4, "--commit-interval", 1, *group.outputs]
    with group.trickling(spoil_every=29) as sent:
        first, second = group.start(*flags), group.start(*flags)
        until_shared([first, second], 4)
        third = group.start(*flags)
        until_shared([first, second, third], 4)
        assert first.stop() == 0
        until_shared([second, third], 4)
        second.kill()
        until_shared([third], 4)
    group.assert_each_once(sent, 4)


@pytest.mark.slow
def test_members_that_join_and_leave_while_one_is_restoring(group):
    group.create(partitions=3)
    flags = ["--models", 3, *group.outputs]
    with group.trickling(spoil_every=29) as sent:
        first = group.start(*flags).until_ready()
        # Frozen with a model fenced and not yet read, but for less than its session.
        accident = (BEFORE_A_RESTORE, 1, signal.SIGSTOP)
        restoring = group.start(*flags, accident=accident, session=120)
        until_logged(restoring, "accident")
        newcomer = group.start(*flags)
        with group.broker.admin() as admin:
            members = lambda: admin.describe_groups([group.name])[group.name]["members"]  # noqa: E731
            wait_until(lambda: len(members()) == 3, "the newcomer to ask to join")
        assert first.stop() == 0
        restoring.thaw()
        until_shared([restoring, newcomer], 3)
    group.assert_each_once(sent, 3)


@pytest.mark.slow
def test_a_model_is_committed_before_it_is_handed_over(group):
    group.create(partitions=2)
    flags = ["--models", 2, "--commit-interval", 600]
    first = group.start(*flags, session=20).until_ready()
    group.send(records(1000))
    first.until(lambda: first.examples() == 1000, "the records")
    second = group.start(*flags, session=20)
    until_shared([first, second], 2)

    [moved] = second.status()["owned"]
    assert group.saved()[moved]["examples"] == second.examples() > 0
    assert f'perceptrond_examples_total{{model="{moved}"}} 0' in second.get("/metrics")[1]


def test_partitions_added_while_it_runs(group):
    group.create()
    group.send(records(300))
    daemon = group.start("--models", 2, *group.outputs).until_ready()
    assert "some models will learn nothing" in daemon.log
    with group.broker.admin() as admin:
        admin.create_partitions({group.topic: 4})
        wait_until(lambda: len(admin.describe_topics([group.topic])[0]["partitions"]) == 4, "the partitions")
    group.send(records(1200, 300))
    group.assert_each_once(records(1500), 2)
    assert {each.partition for each in group.read(group.topic)} == {0, 1, 2, 3}


def test_a_standby_predicts_as_the_owner_does_and_takes_over(group):
    group.create()
    owner = group.start(session=20).until_ready()
    standby = group.start(session=20).until_ready()
    group.send(records(800))
    group.settle()
    assert standby.status()["owned"] == []
    for daemon in (owner, standby):
        daemon.until(lambda d=daemon: d.status()["models"][0]["examples"] == 800, "the last commit's view")
    asked = records(20, 5000)
    assert predict(standby.url, asked).json == predict(owner.url, asked).json

    assert owner.stop() == 0
    group.send(records(200, 800))
    assert group.settle() == [group.replay(records(1000))]


def test_a_standby_with_another_meaning_is_refused_before_it_is_needed(group):
    group.create()
    owner = group.start(session=20).until_ready()
    assert "--label" in group.refusal("--label", "a", session=20)
    assert json.loads(owner.get("/status.json")[1])["owned"] == [0]
