"""What commits cost: a daemon's speed through a backlog at the default interval, and with none."""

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
SECONDS = 10  # Two whole intervals.
INTERVALS = {"None in the run": 600, "Every 5 s, the default": 5}


def fill(broker, lines):
    """With Kafka's own producer, since kafka-python's is slower than the daemon."""
    flags = ["--bootstrap-server", broker.address, "--topic", TOPIC, "--batch-size", 1 << 16]
    command = java("org.apache.kafka.tools.ConsoleProducer", *flags, log_level="error")
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL) as producer:
        producer.stdin.writelines(line + b"\n" for line in lines)
    assert producer.returncode == 0


def metric(daemon, name):
    return float(re.findall(rf"^perceptrond_{name}{{.*}} (\S+)", daemon.get("/metrics")[1], re.MULTILINE)[0])


def speed(broker, group, flags, waiting):
    """Messages a second."""
    where = ["--brokers", broker.address, "--topic", TOPIC, "--group", group]
    daemon = Daemon([*where, *flags], broker.folder / f"{group}.log").until_ready()
    daemon.until(lambda: metric(daemon, "waiting_records") >= waiting, "the waiting room to fill")
    before, began = metric(daemon, "records_total"), time.monotonic()
    time.sleep(SECONDS)
    taken, seconds = metric(daemon, "records_total") - before, time.monotonic() - began
    assert metric(daemon, "consumer_lag_records") > 0, "the backlog ran out: this machine needs a longer one"
    assert metric(daemon, "failed_commits_total") == 0
    daemon.kill()
    return taken / seconds


def compare(title, lines, flags=(), waiting=0):
    prepare()
    speeds = {name: [] for name in INTERVALS}
    with Broker() as broker:
        broker.create_topic(TOPIC)
        fill(broker, lines)
        for number in range(ROUNDS):
            for name, interval in sorted(INTERVALS.items(), reverse=bool(number % 2)):
                chosen = [*flags, "--commit-interval", interval]
                speeds[name].append(speed(broker, f"round-{number}-{interval}", chosen, waiting))
    without = statistics.median(speeds["None in the run"])
    print(f"{title}: the median and range of {ROUNDS} rounds of {SECONDS} s.\n")
    print("| Commits | Messages a second | Cost |\n|---|---:|---:|")
    for name, found in speeds.items():
        median = statistics.median(found)
        print(
            f"| {name} | {median:,.0f} ({min(found):,.0f}–{max(found):,.0f}) | {1 - median / without:.1%} |"
        )


def main():
    compare("A backlog of Shuttle, repeated", itertools.islice(itertools.cycle(traffic.shuttle()), 4_000_000))


if __name__ == "__main__":
    main()
