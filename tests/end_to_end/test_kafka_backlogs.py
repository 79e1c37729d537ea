"""Much input at once: every partition has its turn, and memory and time keep to their bounds."""

import json
import re
from collections import Counter
from pathlib import Path

import pytest

from tests.support.group import log_lines
from tools import traffic
from tools.traffic import records

pytestmark = pytest.mark.slow

POD_BYTES = 768 << 20  # Twice what a pod asks for.
MB = 1_000_000


def capped(group, *flags, limit=POD_BYTES):
    """The limit counts what has been allocated, which is more than a container is charged for."""
    return group.start(*flags, wrapper=["prlimit", f"--data={limit}"], session=10)


def peak_bytes(daemon):
    return int(re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{daemon.process.pid}/status").read_text())[1]) << 10


def send_one_batch(group, values, codec, partition=0):
    config = {
        "batch_size": 1 << 30,
        "max_request_size": 1 << 30,
        "linger_ms": 100_000,
        "delivery_timeout_ms": 200_000,
    }
    with traffic.producer(group.broker, compression_type=codec, **config) as producer:
        receipts = [producer.send(group.topic, value, partition=partition) for value in values]
        producer.flush()
        assert all(receipt.get(60) for receipt in receipts)


def padded(record, size):
    return traffic.encoded(record).ljust(size)


@pytest.mark.parametrize("size", [100, 2000], ids=["in one fetch", "in several"])
def test_each_of_64_partitions_begins_within_a_quarter_of_the_backlog(group, size):
    group.create(partitions=64)
    group.broker.create_topic(group.predictions)
    batch = records(64 * 300)
    with traffic.producer(group.broker) as producer:
        for number, record in enumerate(batch):
            producer.send(group.topic, padded(record, size), b"%d" % (number // 300), partition=number // 300)
    group.learn([], "--predictions-topic", group.predictions)
    order = [each.key for each in group.read(group.predictions)]
    assert Counter(order) == {b"%d" % number: 300 for number in range(64)}
    assert len(set(order[: len(order) // 4])) == 64


def test_a_small_batch_that_inflates_to_600_mb_fits_the_pod(group):
    group.create()
    batch = records(600)
    values = [padded(record, MB) for record in batch]
    send_one_batch(group, [*values[:300], bytes(30 * MB), *values[300:]], "zstd")
    daemon = capped(group, *group.outputs)
    daemon.until(lambda: daemon.examples() > 0, "the first records")
    assert daemon.stop(10) == 0  # Perhaps within the batch, which the next must then inflate again.

    daemon = capped(group, *group.outputs)
    [report] = group.settle()
    assert (report["examples"], report["rejected_by_reason"]) == (600, {"too_large": 1})
    assert [json.loads(each.value)["id"] for each in group.read(group.predictions)] == [
        each["id"] for each in batch
    ]
    [letter] = group.read(group.dead_letters)
    assert (letter.value, int(dict(letter.headers)["omitted_bytes"]) // MB) == (b"", 30)
    assert peak_bytes(daemon) < POD_BYTES


def test_too_few_threads_end_it_with_one_message(group):
    group.create()
    # A thread's stack is as large as the main one's limit, so only the first few fit.
    daemon = group.start(wrapper=["prlimit", f"--stack={1 << 30}", f"--data={4 << 30}"])
    assert daemon.wait() == 1
    [message] = [line["message"] for line in log_lines(daemon) if line["level"] == "error"]
    assert message.startswith("Out of threads")
