"""CPU time a record through a real broker and a real registry, in each format, as a ratio to JSON's."""

import json
import statistics
import time
from collections import defaultdict

from benchmarks.broker_commits import spread
from benchmarks.broker_cpu import cpu_seconds
from perceptrond.pipeline import prepare
from tests.support import orders
from tests.support.confluent import Confluent, serialized
from tests.support.schemas import Proto, avro_record
from tools import traffic
from tools.broker import Broker
from tools.daemon import Daemon
from tools.registry import Registry

ROUNDS = 3
WARM_UP = 1000


def shuttle(confluent):
    """Each format's serializer, with the values for it."""
    rows = list(map(json.loads, traffic.shuttle()))
    fields = " ".join(f"int64 {name} = {number};" for number, name in enumerate(rows[0], 1))
    row = Proto(f'syntax = "proto3"; message Row {{ {fields} }}')["Row"]
    return {
        "JSON": (_as_json, rows),
        "Avro": (confluent.avro(avro_record(**dict.fromkeys(rows[0], "long"))), rows),
        "Protobuf": (confluent.protobuf(row), [row(**each) for each in rows]),
    }


def typed_orders(confluent):
    rows = orders.orders(50_000)
    return {
        "JSON": (_as_json, rows),
        "Avro": (confluent.avro(orders.AVRO), list(map(orders.for_avro, rows))),
        "Protobuf": (confluent.protobuf(orders.proto()["Order"]), list(map(orders.for_protobuf, rows))),
    }


def _as_json(row, _):
    return json.dumps(row).encode()


def microseconds(broker, confluent, topic, messages, flags):
    """The daemon is frozen while the stream is sent, so that it is measured catching up, and not starting."""
    broker.create_topic(topic)
    confluent.send(topic, messages[:WARM_UP])
    where = ["--brokers", broker.address, "--topic", topic, "--group", topic]
    daemon = Daemon([*where, *flags], broker.folder / f"{topic}.log")
    daemon.until(lambda: daemon.examples() == WARM_UP, "the first records")
    daemon.freeze()
    confluent.send(topic, messages[WARM_UP:])
    before = cpu_seconds(daemon)
    daemon.thaw()
    while daemon.examples() < len(messages):
        assert daemon.running, daemon.log
        time.sleep(0.25)  # Answering takes the daemon's CPU too.
    spent = cpu_seconds(daemon) - before
    daemon.stop()
    return spent * 1e6 / (len(messages) - WARM_UP)


def main():
    prepare()
    print(f"The median and range of {ROUNDS} rounds.\n")
    print("| Stream | Format | CPU µs a record | Times JSON's |\n|---|---|---:|---:|")
    with Broker() as broker, Registry() as registry:
        confluent = Confluent(broker, registry)
        streams = {"Shuttle": (shuttle, []), "Orders": (typed_orders, ["--id", "id"])}
        for stream, (make, flags) in streams.items():
            written = {name: serialized(f"{stream}-{name}", *each) for name, each in make(confluent).items()}
            costs = defaultdict(list)
            for number in range(ROUNDS):
                for name, messages in written.items():
                    own = flags if name == "JSON" else [*flags, "--schema-registry", registry.url]
                    costs[name].append(
                        microseconds(broker, confluent, f"{stream}-{name}-{number}", messages, own)
                    )
            for name, each in costs.items():
                ratio = statistics.median(each) / statistics.median(costs["JSON"])
                print(f"| {stream} | {name} | {spread(each, '.1f')} | {ratio:.2f} |")


if __name__ == "__main__":
    main()
