"""What commits cost: a daemon's speed through a backlog at the default interval, and with none.

A machine's speed drifts by more than commits cost, so the two daemons run in alternate quarters of a second.
Each runs half of the time, so an interval of 10 s gives a commit for every 5 s of work, which is the default.
"""

import itertools
import re
import statistics
import subprocess
import time

from perceptrond.pipeline import prepare
from tools import traffic
from tools.broker import Broker
from tools.daemon import Daemon
from tools.jars import java

TOPIC = "backlog"
ROUNDS = 3
TURNS, TURN_SECONDS = 40, 0.25
WITHOUT = "None in the run"
INTERVALS = {WITHOUT: 600, "The default interval": 10}


def fill(broker, lines, topic=TOPIC):
    """With Kafka's own producer, since kafka-python's is slower than the daemon."""
    flags = ["--bootstrap-server", broker.address, "--topic", topic, "--batch-size", 1 << 16]
    command = java("org.apache.kafka.tools.ConsoleProducer", *flags, log_level="error")
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as producer:
        producer.stdin.writelines(line + b"\n" for line in lines)
    assert producer.returncode == 0


def metric(daemon, name):
    return float(re.findall(rf"^perceptrond_{name}{{.*}} (\S+)", daemon.get("/metrics")[1], re.MULTILINE)[0])


def speeds(broker, number, flags, waiting):
    """Each daemon's messages a second, in one round."""
    daemons = {}
    for name, interval in INTERVALS.items():
        group = f"round-{number}-{interval}"
        where = ["--brokers", broker.address, "--topic", TOPIC, "--group", group]
        daemons[name] = Daemon(
            [*where, *flags, "--commit-interval", interval], broker.folder / f"{group}.log"
        )
    for daemon in daemons.values():
        daemon.until_ready().until(lambda d=daemon: metric(d, "waiting_records") >= waiting, "a full room")
    before, seconds = {}, dict.fromkeys(daemons, 0.0)
    for name, daemon in daemons.items():
        before[name] = metric(daemon, "records_total")
        daemon.freeze()
    for _ in range(TURNS):
        for name, daemon in daemons.items():
            began = time.monotonic()
            daemon.thaw()
            time.sleep(TURN_SECONDS)
            daemon.freeze()
            seconds[name] += time.monotonic() - began
    found = {}
    for name, daemon in daemons.items():
        daemon.thaw()
        found[name] = (metric(daemon, "records_total") - before[name]) / seconds[name]
        assert metric(daemon, "consumer_lag_records") > 0, (
            "the backlog ran out: this machine needs a longer one"
        )
        assert metric(daemon, "failed_commits_total") == 0
        daemon.kill()
    return found


def compare(title, lines, flags=(), waiting=0):
    prepare()
    with Broker() as broker:
        broker.create_topic(TOPIC)
        fill(broker, lines)
        rounds = [speeds(broker, number, flags, waiting) for number in range(ROUNDS)]
    print(f"{title}: the median and range of {ROUNDS} rounds, in which two daemons take turns to run.\n")
    print("| Commits | Messages a second | Cost |\n|---|---:|---:|")
    for name in INTERVALS:
        costs = [1 - found[name] / found[WITHOUT] for found in rounds]
        cost = "" if name == WITHOUT else spread(costs, ".1%")
        print(f"| {name} | {spread([found[name] for found in rounds], ',.0f')} | {cost} |")


def spread(values, form):
    return f"{statistics.median(values):{form}} ({min(values):{form}} to {max(values):{form}})"


def main():
    compare("A backlog of Shuttle, repeated", itertools.islice(itertools.cycle(traffic.shuttle()), 3_500_000))


if __name__ == "__main__":
    main()
