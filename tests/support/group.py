"""One test's own group and topics on a shared broker, with its daemons."""

import json
import sys
import threading
import uuid
from collections import Counter
from contextlib import contextmanager

from tests.support.cli import json_of
from tests.support.forked import ForkedDaemon
from tests.support.programs import ROOT
from tools import traffic
from tools.daemon import Daemon
from tools.processes import wait_until


class Group:
    def __init__(self, broker, folder):
        self.broker, self.folder = broker, folder
        self.name = f"g{uuid.uuid4().hex[:8]}"
        self.topic, self.state = f"{self.name}-in", f"{self.name}-state"
        self.predictions, self.dead_letters = f"{self.name}-predictions", f"{self.name}-dead"
        self.labels = f"{self.name}-labels"
        self.where = ["--brokers", broker.address, "--group", self.name]
        self.outputs = ["--predictions-topic", self.predictions, "--dead-letter-topic", self.dead_letters]
        self.daemons = []

    def create(self, partitions=1, **configs):
        """Creates the input topic. A config's underscores stand for dots."""
        configs = {name.replace("_", "."): str(value) for name, value in configs.items()}
        self.broker.create_topic(self.topic, partitions, configs)

    def delete(self, *topics, wait=True):
        with self.broker.admin() as admin:
            admin.delete_topics(list(topics))
            wait_until(lambda: not (wait and set(topics) & set(admin.list_topics())), "the topics to go")

    def send(self, messages, **config):
        traffic.produce(self.broker, self.topic, messages, **config)

    @contextmanager
    def trickling(self, spoil_every=0):
        """Sends records for as long as the block lasts. Gives the list of what has been sent."""
        sent, receipts, stop = [], [], threading.Event()

        def trickle(producer):
            while not stop.wait(0.05):
                for record in traffic.records(20, len(sent)):
                    spoiled = spoil_every and len(sent) % spoil_every == 1
                    sent.append(b"bad %d" % len(sent) if spoiled else record)
                    receipts.append(
                        producer.send(self.topic, traffic.encoded(sent[-1]), traffic.key_of(record))
                    )

        with traffic.producer(self.broker) as producer:
            thread = threading.Thread(target=trickle, args=(producer,))
            thread.start()
            try:
                yield sent
            finally:
                stop.set()
                thread.join()
            for receipt in receipts:
                receipt.get(60)

    def start(self, *flags, brokers=None, accident=None, wrapper=(), **timing):
        """A daemon with short timeouts (see hasty.py), not yet ready."""
        plan = json.dumps({"timing": timing, "accident": accident})
        script = [str(ROOT / "tests/support/hasty.py"), plan]
        kind, program = (Daemon, [*wrapper, sys.executable, *script]) if wrapper else (ForkedDaemon, script)
        where = ["--brokers", brokers or self.broker.address, "--group", self.name, "--topic", self.topic]
        usual = ["--id", "id", "--commit-interval", 0.3]
        log = self.folder / f"{self.name}-{len(self.daemons)}.log"
        self.daemons.append(kind([*where, *usual, *flags], log, program))
        return self.daemons[-1]

    def settle(self, *other_topics):
        """Waits until all the input has been committed, and gives the saved reports."""
        with self.broker.admin() as admin:
            topics = [self.topic, *other_topics]
            wait_until(lambda: self._has_committed_all(admin, topics), "the last commit", 150)
        return self.saved()

    def learn(self, messages, *flags):
        """Sends the messages, runs a daemon until it has committed them, and gives the saved reports."""
        self.send(messages)
        daemon = self.start(*flags).until_ready()
        reports = self.settle()
        assert daemon.stop() == 0
        return reports

    def saved(self):
        reports = json_of("inspect", *self.where)["models"]
        return [
            {key: report[key] for key in report.keys() - {"settings", "place", "checkpoints", "forgotten"}}
            for report in reports
        ]

    def refusal(self, *flags, **options):
        """The one message with which a daemon exits 2. Any saved state must be left as it was."""
        with self.broker.admin() as admin:
            before = traffic.ends(admin, [self.state])
            daemon = self.start(*flags, **options)
            assert daemon.wait() == 2, daemon.log
            after = traffic.ends(admin, [self.state])
        assert all(after[partition] == end for partition, end in before.items())
        [message] = [line["message"] for line in log_lines(daemon) if line["level"] != "info"]
        return message

    def assert_each_once(self, sent, models):
        good = [message["id"] for message in sent if isinstance(message, dict)]
        bad = [message for message in sent if isinstance(message, bytes)]
        reports = self.settle()
        assert sorted(letter.value for letter in self.read(self.dead_letters)) == sorted(bad)
        assert sorted(each.key.decode() for each in self.read(self.predictions)) == sorted(good)
        fed = Counter(each.partition % models for each in self.read(self.topic) if each.value[:1] == b"{")
        assert [report["examples"] for report in reports] == [fed[model] for model in range(models)]
        assert sum(report["rejected"] for report in reports) == len(bad)

    def replay(self, messages, *flags):
        path = self.folder / "replayed.jsonl"
        path.write_bytes(b"".join(traffic.encoded(message) + b"\n" for message in messages))
        return json_of("replay", path, "--format", "jsonl", "--id", "id", *flags)

    def read(self, topic):
        return traffic.consume(self.broker, topic)

    def close(self):
        for daemon in self.daemons:
            daemon.kill()
            print(daemon.log[-6000:])  # pytest shows it if the test has failed.

    def _has_committed_all(self, admin, topics):
        assert any(daemon.running for daemon in self.daemons), "every daemon has exited"
        return bool(traffic.ends(admin, [self.state])) and traffic.has_committed_all(admin, self.name, topics)


def log_lines(daemon):
    """Anything but structured lines, such as a traceback, fails here."""
    return [json.loads(line) for line in daemon.log.splitlines() if line != "accident"]


def until_logged(daemon, text, times=1):
    daemon.until(lambda: daemon.log.count(text) >= times, f"{text!r} in the log")
