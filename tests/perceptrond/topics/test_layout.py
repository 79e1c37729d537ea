from perceptrond.kafka.cluster import Refused
from perceptrond.settings import GroupSettings
from perceptrond.topics.layout import create_state_topic


def test_the_state_topic_is_created_without_a_segment_size_where_that_is_refused():
    created = []

    class Managed:
        def create(self, topic, partitions, replicas, configs):
            if "segment.bytes" in configs:
                raise Refused("Config property 'segment.bytes' cannot be set")
            created.append((topic, partitions, replicas, configs))

    create_state_topic(Managed(), GroupSettings("events", "fraud", models=2), 3)
    assert created == [("fraud-state", 2, 3, {"cleanup.policy": "compact"})]
