"""Three brokers, with every topic replicated: leaders and coordinators move."""

from contextlib import ExitStack, closing

import pytest

from tests.support.group import Group
from tests.support.programs import require
from tools.broker import Broker
from tools.processes import wait_until

pytestmark = pytest.mark.slow

REPLICATED = {
    "offsets.topic.replication.factor": 3,
    "transaction.state.log.replication.factor": 3,
    "transaction.state.log.min.isr": 2,
    "min.insync.replicas": 2,
    "default.replication.factor": 3,
    # So that every broker coordinates something.
    "offsets.topic.num.partitions": 3,
    "transaction.state.log.num.partitions": 3,
}


def test_brokers_that_fail_one_at_a_time(tmp_path):
    require("java", "Java 17 or later")
    with ExitStack() as stack:
        controller = stack.enter_context(Broker(properties=REPLICATED))
        others = [stack.enter_context(Broker(properties=REPLICATED, joins=controller)) for _ in range(2)]
        group = stack.enter_context(closing(Group(controller, tmp_path)))
        admin = stack.enter_context(controller.admin())
        admin.create_topics(
            {group.topic: {"num_partitions": 3, "replication_factor": 3}}, wait_for_metadata=True
        )
        addresses = ",".join(broker.address for broker in (*others, controller))
        daemon = group.start("--models", 3, *group.outputs, brokers=addresses, deadline=30).until_ready()
        partitions = admin.describe_topics([group.state])[0]["partitions"]
        assert [len(partition["replica_nodes"]) for partition in partitions] == [3, 3, 3]

        def in_sync():
            topics = admin.describe_topics()
            return all(len(each["isr_nodes"]) == 3 for topic in topics for each in topic["partitions"])

        with group.trickling(spoil_every=29) as sent:
            for broker, fail in zip(others, (Broker.kill, Broker.stop), strict=True):
                fail(broker)
                sent_by_then = len(sent)
                daemon.until(lambda n=sent_by_then: daemon.examples() > n, "learning without that broker")
                if broker is others[0]:
                    broker.start()
                    wait_until(in_sync, "the broker to catch up")
        group.assert_each_once(sent, 3)
        assert "has not answered" not in daemon.log
