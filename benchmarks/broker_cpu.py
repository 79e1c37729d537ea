"""CPU time a record through a real broker, beside plain kafka-python loops; and the time to be ready."""

import json
import statistics
import time
from collections import defaultdict

from kafka import KafkaConsumer, TopicPartition
from river import linear_model, preprocessing

from benchmarks.broker_commits import spread
from perceptrond.pipeline.pipeline import prepare
from tools import traffic
from tools.broker import Broker
from tools.daemon import Daemon

ROUNDS = 5


def cpu_seconds(daemon):
    """Of all its threads, from the clock that clock_getcpuclockid(3) names."""
    return time.clock_gettime(~daemon.process.pid << 3 | 2)


def timed_start(broker, topic):
    began = time.monotonic()
    flags = ["--brokers", broker.address, "--topic", topic, "--group", topic]
    daemon = Daemon(flags, broker.folder / f"{topic}.log").until_ready()
    return daemon, time.monotonic() - began


def run_daemon(broker, topic, lines):
    """The stream is held back in an open transaction, so that start-up is not counted as records."""
    with traffic.producer(broker, transactional_id=topic) as producer:
        producer.init_transactions()
        producer.begin_transaction()
        for line in lines:
            producer.send(topic, line)
        producer.flush()
        daemon, first_start = timed_start(broker, topic)
        before = cpu_seconds(daemon)
        producer.commit_transaction()
    while daemon.examples() < len(lines):
        assert daemon.running, daemon.log
        time.sleep(0.25)  # Answering takes the daemon's CPU too.
    spent = cpu_seconds(daemon) - before
    daemon.stop()
    daemon, restart = timed_start(broker, topic)
    daemon.stop()
    return spent, first_start, restart


def run_loop(broker, topic, count, handle):
    with KafkaConsumer(bootstrap_servers=broker.address, enable_auto_commit=False) as consumer:
        consumer.assign([TopicPartition(topic, 0)])
        consumer.seek(TopicPartition(topic, 0), 0)
        before = time.process_time()
        while count:
            for messages in consumer.poll(1000).values():
                count -= len(messages)
                handle(messages)
        return time.process_time() - before


def river_logistic():
    model = preprocessing.StandardScaler() | linear_model.LogisticRegression()

    def learn(messages):
        for message in messages:
            features = json.loads(message.value)
            label = features.pop("label")
            model.predict_one(features)
            model.learn_one(features, label)

    return learn


def main():
    prepare()
    lines = list(traffic.shuttle())
    cpu, ready = defaultdict(list), defaultdict(list)
    with Broker() as broker:
        for number in range(1 + ROUNDS):
            if number == 1:  # The first round has warmed the broker up.
                cpu.clear()
                ready.clear()
            topic = f"shuttle-{number}"
            broker.create_topic(topic)
            spent, first_start, restart = run_daemon(broker, topic, lines)
            ready["A new group"].append(first_start)
            ready["A restart, with a saved model"].append(restart)
            cpu["`perceptrond run`"].append(spent)
            cpu["kafka-python, discarding the messages"].append(run_loop(broker, topic, len(lines), len))
            logistic = run_loop(broker, topic, len(lines), river_logistic())
            cpu["kafka-python, `json.loads` and River's logistic pipeline"].append(logistic)

    ours = statistics.median(cpu["`perceptrond run`"])
    print(
        f"Shuttle's {len(lines):,} records through a real broker: the median and range of {ROUNDS} rounds.\n"
    )
    print("| Consumer | CPU µs a record | The daemon's share of that |\n|---|---:|---:|")
    for name, seconds in cpu.items():
        microseconds = [each * 1e6 / len(lines) for each in seconds]
        print(f"| {name} | {spread(microseconds, '.1f')} | {ours / statistics.median(seconds):.2f} |")
    print("\n| Start | Seconds until `/readyz` is 200 |\n|---|---:|")
    for name, seconds in ready.items():
        print(f"| {name} | {spread(seconds, '.1f')} |")


if __name__ == "__main__":
    main()
