"""A cluster that forgets an idle transactional id, or to tell a partition how a transaction ended."""

import subprocess
from contextlib import closing, suppress

import pytest
from kafka.errors import RetriableError

from tests.support.fixtures import real_broker
from tests.support.group import log_lines, until_logged
from tools import traffic
from tools.broker import Broker
from tools.jars import java
from tools.processes import wait_until
from tools.traffic import records

pytestmark = pytest.mark.slow

# On a broker with this, a slow takeover meets an expired id, so no other test may share one.
ids_expire = pytest.mark.parametrize("broker", [{"transactional.id.expiration.ms": 3000}], indirect=True)


@pytest.fixture
def broker(request):
    with real_broker(properties=getattr(request, "param", None)) as own:
        yield own


def until_forgotten(group):
    with group.broker.admin() as admin:
        wait_until(lambda: group.name not in str(admin.list_transactions()), "the id to expire")


def lose_an_abort_marker(group, other):
    """Leaves 500 predictions in a transaction that was aborted while their broker was away."""
    assert group.start().until_ready().stop() == 0  # So that the state topic is on the first broker.
    other.start()
    with group.broker.admin() as admin:
        wait_until(lambda: len(admin.describe_cluster()["brokers"]) == 2, "the second broker")
        admin.create_topics(
            {group.predictions: {"assignments": {0: [other.node_id]}}}, wait_for_metadata=True
        )

    def readable():
        with suppress(RetriableError), group.broker.admin() as admin:
            return [*traffic.ends(admin, [group.predictions], "read_committed").values()]

    def leaders():
        with group.broker.admin() as admin:
            return [each["leader_id"] for each in admin.describe_topics([group.predictions])[0]["partitions"]]

    name = f"{group.name}-model-0"
    with traffic.producer(group.broker, transactional_id=name) as dead_owner:
        dead_owner.init_transactions()
        dead_owner.begin_transaction()
        for record in records(500):
            dead_owner.send(group.predictions, b"{}", traffic.key_of(record))
        dead_owner.flush()
        other.stop()
        wait_until(lambda: leaders() == [-1], "the partition to lose its leader")
        dead_owner.abort_transaction()
    other.start()
    wait_until(lambda: leaders() == [other.node_id], "the partition to have a leader")
    assert wait_until(readable, "the leader to answer") == [0]


def kafka_transactions(group, *arguments):
    tool = "org.apache.kafka.tools.TransactionsCommand"
    command = java(tool, "--bootstrap-server", group.broker.address, *arguments)
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout


def predicted(group):
    return [each.key.decode() for each in group.read(group.predictions)]


@ids_expire
def test_a_transactional_id_that_has_expired(group):
    group.create()
    group.send(records(500))
    daemon = group.start()
    group.settle()
    until_forgotten(group)
    group.send(records(500, 500))
    assert group.settle() == [group.replay(records(1000))]
    assert "going back to the last commit" in daemon.log


def test_a_lost_marker_is_written_at_the_next_takeover(group):
    group.create()
    with closing(Broker(joins=group.broker)) as other:
        lose_an_abort_marker(group, other)
        group.learn(records(500), "--predictions-topic", group.predictions)
        assert predicted(group) == [f"r{n}" for n in range(500)]


@ids_expire
def test_a_lost_marker_whose_id_has_expired_is_reported_and_can_be_mended(group):
    group.create()
    with closing(Broker(joins=group.broker)) as other:
        lose_an_abort_marker(group, other)
        until_forgotten(group)
        group.send(records(500))
        daemon = group.start("--predictions-topic", group.predictions, transaction_slack=3)
        until_logged(daemon, "read_committed readers cannot get past it")
        [warning] = [line for line in log_lines(daemon) if "cannot get past it" in line["message"]]
        assert (warning["topic"], warning["partition"], warning["offset"]) == (group.predictions, 0, 0)

        where = ["--topic", warning["topic"], "--partition", warning["partition"]]
        hanging = kafka_transactions(group, "find-hanging", *where, "--max-transaction-timeout", 0)
        assert group.predictions in hanging
        kafka_transactions(group, "abort", *where, "--start-offset", warning["offset"])
        group.settle()
        assert predicted(group) == [f"r{n}" for n in range(500)]
