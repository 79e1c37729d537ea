"""A process's peak memory with every default limit reached, to set against the pod's limit.

python -m benchmarks.broker_memory
"""

import json
import logging
import random
import re
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from confluent_kafka import Producer

from tools import traffic
from tools.broker import Broker
from tools.daemon import PERCEPTROND, Daemon
from tools.processes import wait_until

TOPIC = GROUP = "memory"
LIMIT = 1_000_000  # The default for records that wait, for labelled ones that are kept, and for entities.
RECORDS = 2_400_000
FLAGS = (
    *("--topic", TOPIC, "--group", GROUP, "--id", "id", "--entity", "card", "--label-timeout", "3d"),
    *("--unlabelled-is", "negative", "--predictions-topic", "predictions"),
    *("--keep-checkpoints", "10m"),  # So that this short run takes many, and thins them.
)


def messages(numbers: range) -> Iterator[bytes]:
    """Ten numbers, a category and a new entity each. Every second record has its label."""
    draw = random.Random(0).random
    shape = b'{"id": "r%d", "card": "c%d", "shop": "s%d", '
    shape += b"".join(b'"x%d": %%.3f, ' % number for number in range(10)) + b'"label": %s}'
    for number in numbers:
        x = [draw() for _ in range(10)]
        label = b"null" if number % 2 else b"true" if x[0] > 0.98 else b"false"
        yield shape % (number, number, number % 50, *x, label)


def learn(broker: Broker, daemon: Daemon, numbers: range) -> None:
    producer = Producer({"bootstrap.servers": broker.address, "queue.buffering.max.messages": len(numbers)})
    for message in messages(numbers):
        producer.produce(TOPIC, message)
    producer.flush()
    with broker.admin() as admin:
        daemon.until(
            lambda: time.sleep(1) or traffic.has_committed_all(admin, GROUP, [TOPIC]), "the commits", 1800
        )


def show(what: str, daemon: Daemon) -> None:
    assert daemon.process
    peak = re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{daemon.process.pid}/status").read_text())[0]
    print(f"| {what} | {int(peak) >> 10:,} |", flush=True)


def main() -> None:
    logging.getLogger("kafka").setLevel(logging.CRITICAL)
    with Broker() as broker, tempfile.TemporaryDirectory() as folder, ExitStack() as children:

        def start(name: str) -> Daemon:
            program = "env", f"NUMBA_CACHE_DIR={folder}", *PERCEPTROND
            daemon = Daemon(["--brokers", broker.address, *FLAGS], Path(folder, name), program)
            children.callback(daemon.kill)
            daemon.until(lambda: time.sleep(1) or daemon.get("/readyz")[0] == 200, "readiness", 900)
            return daemon

        broker.create_topic(TOPIC)
        broker.create_topic("predictions")
        print("| process | peak memory, MiB |\n| --- | --: |")
        show("the owner, after its first compilation", owner := start("owner"))
        show("a standby, which finds the code compiled", standby := start("standby"))
        learn(broker, owner, range(RECORDS))
        [report] = owner.status()["models"]
        if report["waiting_records"] != LIMIT or report["entities"] < 0.9 * LIMIT:
            raise RuntimeError(f"The limits were not reached: {json.dumps(report)}")
        show("the owner, at the limits", owner)
        show("the standby, at the limits", standby)
        owner.stop()
        wait_until(lambda: time.sleep(1) or standby.status()["owned"], "the takeover", 300)
        learn(broker, standby, range(RECORDS, RECORDS + 100_000))
        show("the standby, once it has taken over", standby)


if __name__ == "__main__":
    main()
