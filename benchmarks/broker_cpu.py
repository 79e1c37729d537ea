"""CPU time a record through a real broker, beside `replay` and kafka-python; and the time to be ready."""

import argparse
import contextlib
import io
import itertools
import json
import statistics
import time
import uuid
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from kafka import KafkaConsumer, TopicPartition
from river import linear_model, preprocessing

from benchmarks.broker_commits import fill, metric, spread
from benchmarks.broker_waiting import late_labelled
from benchmarks.streams import load_streams
from perceptrond.cli.main import cli
from perceptrond.service.process import prepare
from tools import traffic
from tools.broker import Broker
from tools.daemon import Daemon

RECORDS, MEASURED = 600_000, 300_000  # In each backlog, and the fewest that a measurement may span.
PLAIN_RECORDS = 100_000
LABEL_DELAY = 1000
SHUTTLE, LATE = "Shuttle", f"Shuttle, each label {LABEL_DELAY:,} records late"


class Moment(NamedTuple):
    records: float
    cpu: float
    wall: float


def backlogs(data):
    """Each one's name, messages and flags. Of a folder, the first stream with categories, and with text."""
    yield SHUTTLE, repeated(traffic.shuttle()), []
    streams = load_streams(data) if data else []
    for kind in ("categories", "text"):
        if stream := next((each for each in streams if getattr(each, kind)), None):
            flags = [word for field in stream.text for word in ("--text", field)]
            yield f"{stream.name} ({kind})", repeated(stream.lines), flags
    yield LATE, late_labelled(RECORDS, LABEL_DELAY), ["--id", "id", "--label-wait", str(2 * LABEL_DELAY)]


def repeated(lines):
    return itertools.islice(itertools.cycle(lines), RECORDS)


def cpu_seconds(daemon):
    """Of all its threads, from the clock that clock_getcpuclockid(3) names."""
    return time.clock_gettime(~daemon.process.pid << 3 | 2)


def timed_start(broker, topic, group, flags):
    began = time.monotonic()
    where = ["--brokers", broker.address, "--topic", topic, "--group", group]
    daemon = Daemon([*where, *flags], broker.folder / f"{group}.log").until_ready()
    return daemon, time.monotonic() - began


def drain(daemon):
    """Between two moments within the backlog, so that neither start-up nor idling is counted."""
    moments = []
    while (learned := metric(daemon, "examples_total")) < RECORDS - LABEL_DELAY:
        assert daemon.running, daemon.log
        if learned:
            moments.append(Moment(learned, cpu_seconds(daemon), time.monotonic()))
        time.sleep(0.4)  # Answering takes the daemon's CPU too.
    spent = Moment(*(last - first for first, last in zip(moments[0], moments[-1], strict=True)))
    assert spent.records >= MEASURED, "the backlog ran out: this machine needs a longer one"
    return spent


def replay(path, flags):
    """In this process, which has started already."""
    before = time.process_time()
    with contextlib.redirect_stdout(io.StringIO()):
        cli(["replay", str(path), "--json", *flags], standalone_mode=False)
    return (time.process_time() - before) / RECORDS


def run_loop(broker, topic, handle):
    with KafkaConsumer(bootstrap_servers=broker.address, enable_auto_commit=False) as consumer:
        consumer.assign([TopicPartition(topic, 0)])
        consumer.seek(TopicPartition(topic, 0), 0)
        count, before = 0, time.process_time()
        while count < PLAIN_RECORDS:
            for messages in consumer.poll(1000).values():
                count += len(messages)
                handle(messages)
        return (time.process_time() - before) / count


def river_logistic():
    model = preprocessing.StandardScaler() | linear_model.LogisticRegression()

    def learn(messages):
        for message in messages:
            features = json.loads(message.value)
            label = features.pop("label")
            model.predict_one(features)
            model.learn_one(features, label)

    return learn


def measure(broker, data, rounds):
    """Each figure's value in every round, by its row and its column."""
    found, inputs = defaultdict(lambda: defaultdict(list)), {}
    for number, (name, lines, flags) in enumerate(backlogs(data)):
        path = broker.folder / f"backlog-{number}.jsonl"
        path.write_bytes(b"\n".join(lines))
        broker.create_topic(path.stem)
        fill(broker, path.read_bytes().splitlines(), path.stem)
        inputs[name] = path, flags
    for _, (name, (path, flags)) in itertools.product(range(rounds), inputs.items()):
        group = uuid.uuid4().hex
        daemon, first_start = timed_start(broker, path.stem, group, flags)
        spent = drain(daemon)
        daemon.stop()
        found[name]["run"].append(spent.cpu / spent.records)
        found[name]["wall"].append(spent.wall / spent.records)
        found[name]["replay"].append(replay(path, flags))
        if name == SHUTTLE:
            daemon, restart = timed_start(broker, path.stem, group, flags)
            daemon.stop()
            found[name]["A new group"].append(first_start)
            found[name]["A restart, with a saved model"].append(restart)
            found[name]["Discarding the messages"].append(run_loop(broker, path.stem, len))
            logistic = run_loop(broker, path.stem, river_logistic())
            found[name]["`json.loads` and River's logistic pipeline"].append(logistic)
    return found


def microseconds(seconds):
    return spread([each * 1e6 for each in seconds], ".1f")


def ratio(above, below):
    return f"{statistics.median(a / b for a, b in zip(above, below, strict=True)):.2f}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a folder of .csv.gz streams, as for the other benchmarks")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    prepare()
    with Broker() as broker:
        found = measure(broker, options.data, options.rounds)
    shuttle = found[SHUTTLE]
    print(f"Backlogs of {RECORDS:,} records in one partition: median and range of {options.rounds} rounds.\n")
    print(
        "| Stream | CPU µs a record, `run` | `replay` | `run` over `replay` | `run`'s elapsed over CPU time |"
    )
    print("|---|---:|---:|---:|---:|")
    for name, figures in found.items():
        run, replayed, wall = figures["run"], figures["replay"], figures["wall"]
        cells = microseconds(run), microseconds(replayed), ratio(run, replayed), ratio(wall, run)
        print(f"| {name} | {' | '.join(cells)} |")
    print(
        f"\nA record with its late label costs {ratio(found[LATE]['run'], shuttle['run'])} times "
        "one with a prompt label."
    )
    print("\n| A kafka-python loop on Shuttle | CPU µs a record | `run` over that |\n|---|---:|---:|")
    for name in ("Discarding the messages", "`json.loads` and River's logistic pipeline"):
        print(f"| {name} | {microseconds(shuttle[name])} | {ratio(shuttle['run'], shuttle[name])} |")
    print("\n| Start | Seconds until `/readyz` is 200 |\n|---|---:|")
    for name in ("A new group", "A restart, with a saved model"):
        print(f"| {name} | {spread(shuttle[name], '.1f')} |")


if __name__ == "__main__":
    main()
