"""A back-test of two files is what the daemon does with the same messages."""

import pytest

from tests.support.cli import json_of
from tests.support.payments import by_time, chargebacks, payments, unlabelled
from tools import traffic

FLAGS = [
    "--id",
    "txn_id",
    "--label",
    "fraud",
    "--event-time",
    "ts",
    "--label-time",
    "cb_time",
    "--label-timeout",
    "2d",
]


@pytest.mark.parametrize("topics", [1, 2])
def test_replay_of_payments_and_chargebacks_gives_the_daemons_report(group, topics):
    records = payments(8000)
    files = {"payments": list(map(unlabelled, records)), "chargebacks": chargebacks(records)}
    for name, rows in files.items():
        (group.folder / name).write_bytes(b"\n".join(map(traffic.encoded, rows)))
    group.create(retention_ms=-1)
    group.broker.create_topic(group.labels, 1, {"retention.ms": "-1"})
    with traffic.producer(group.broker) as producer:
        for n, message in enumerate(by_time(records, files["chargebacks"])):
            topic = group.labels if topics == 2 and "fraud" in message else group.topic
            # Kafka's own timestamps give the order, and nothing else.
            producer.send(topic, traffic.encoded(message), timestamp_ms=10**12 + n)
    flags = [*FLAGS, "--unlabelled-is", "negative"]
    group.start(*flags, "--labels-topic", group.labels)
    [report] = group.settle(*[group.labels][: topics - 1])
    expected = json_of("replay", group.folder / "payments", "--labels", group.folder / "chargebacks", *flags)
    assert report | {"warnings": []} == expected | {"warnings": []}  # Some are not saved.
    assert all(report["late_labels"][result] for result in ("matched", "corrected", "expired"))
