"""Kills, freezes and restarts three daemons and their broker under load, then audits every record."""

import argparse
import contextlib
import logging
import random
import re
import signal
import statistics
import sys
import tempfile
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path

from tools import traffic
from tools.audit import DEAD_LETTERS, GROUP, MODELS, PREDICTIONS, TOPIC, audit
from tools.broker import Broker
from tools.daemon import Daemon
from tools.jars import ToolError
from tools.processes import interrupt_on_sigterm, wait_until

RATE = 400
TAKEOVER_LIMITS = {"SIGTERM": 5.0, "SIGKILL": 20.0}


class Chaos:
    """The daemons keep their real timeouts. One of the three is a standby."""

    def __init__(self, broker: Broker, logs: Path, seed: int) -> None:
        self._broker = broker
        self._random = random.Random(seed)
        flags = [
            *("--brokers", broker.address, "--topic", TOPIC, "--group", GROUP, "--models", MODELS),
            *("--id", "id", "--predictions-topic", PREDICTIONS, "--dead-letter-topic", DEAD_LETTERS),
            *("--commit-interval", 0.5),  # So that many faults fall within a commit.
        ]
        self.daemons = [Daemon(flags, logs / f"daemon-{number}.log") for number in range(3)]
        self.faults: Counter[str] = Counter()
        self.takeovers: defaultdict[str, list[float]] = defaultdict(list)

    def round(self, number: signal.Signals) -> None:
        """One timed takeover from a steady state, then faults that give no time to recover."""
        self._time_takeover(number)
        faults = [self._kill, self._restart, self._freeze, self._upset_broker]
        for fault in self._random.choices(faults, [3, 2, 3, 2], k=4):
            time.sleep(self._random.uniform(0, 3))
            self._check_alive()
            fault()

    def until_steady(self) -> list[list[int]]:
        """Returns each daemon's models."""

        def steady() -> list[list[int]] | None:
            self._check_alive()
            statuses = [daemon.status() for daemon in self.daemons]
            owned = [status["owned"] for status in statuses]
            ready = not any(status["not_ready"] for status in statuses)
            return owned if ready and sorted(owned) == [[], *([model] for model in range(MODELS))] else None

        with self._broker.admin() as admin:

            def only_the_living() -> bool:
                group = admin.describe_groups([GROUP])[GROUP]
                return group["group_state"] == "Stable" and len(group["members"]) == len(self.daemons)

            return wait_until(lambda: steady() and only_the_living() and steady(), "a steady state", 180)

    def _time_takeover(self, number: signal.Signals) -> None:
        """From the signal until another process has learned a record of that model."""
        owned = self.until_steady()
        model = self._random.randrange(MODELS)
        victim = self.daemons[owned.index([model])]
        others = [daemon for daemon in self.daemons if daemon is not victim]
        before, began = sum(_learned(daemon, model) for daemon in others), time.monotonic()
        victim.signal(number)
        wait_until(lambda: sum(_learned(daemon, model) for daemon in others) > before, "a takeover")
        self.takeovers[number.name].append(time.monotonic() - began)
        self.faults[f"daemon, {number.name}"] += 1
        victim.wait()
        victim.start()

    def _victim(self) -> Daemon:
        """Mostly an owner, since harming a standby proves little."""
        weights = [4 if daemon.status()["owned"] else 1 for daemon in self.daemons]
        return self._random.choices(self.daemons, weights)[0]

    def _kill(self) -> None:
        victim = self._victim()
        victim.kill()
        victim.start()
        self.faults["daemon, SIGKILL"] += 1

    def _restart(self) -> None:
        victim = self._victim()
        # A process that is still importing has no handler yet.
        if (code := victim.stop(10)) not in (0, -signal.SIGTERM):
            raise ToolError(f"SIGTERM ended a daemon with code {code}:\n{victim.log[-3000:]}")
        victim.start()
        self.faults["daemon, SIGTERM"] += 1

    def _freeze(self) -> None:
        victim, seconds = self._victim(), self._random.choice([2, 14])
        victim.freeze()
        time.sleep(seconds)
        victim.thaw()
        self.faults[f"daemon, frozen for {seconds} s"] += 1

    def _upset_broker(self) -> None:
        how = self._random.choice(["SIGKILL", "SIGTERM", "frozen for 12 s"])
        if how.startswith("frozen"):
            self._broker.freeze()
            time.sleep(12)
            self._broker.thaw()
        else:
            self._broker.kill() if how == "SIGKILL" else self._broker.stop()
            self._broker.start()
        self.faults[f"broker, {how}"] += 1

    def _check_alive(self) -> None:
        for daemon in self.daemons:
            if not daemon.running:
                raise ToolError(f"A daemon exited by itself:\n{daemon.log[-3000:]}")


def _learned(daemon: Daemon, model: int) -> float:
    pattern = rf'^perceptrond_examples_total{{model="{model}"}} (\S+)'
    return float(re.findall(pattern, daemon.get("/metrics")[1], re.MULTILINE)[0])


@contextlib.contextmanager
def load(broker: Broker) -> Iterator[None]:
    """One message in fifty is bad. The audit trusts the topic, and not this producer."""
    stop = threading.Event()

    def produce() -> None:
        with traffic.producer(broker, delivery_timeout_ms=600_000) as producer:
            sent = 0
            while not stop.wait(50 / RATE):
                for message in [*traffic.records(49, sent), b"bad %d" % sent]:
                    producer.send(TOPIC, traffic.encoded(message), traffic.key_of(message))
                sent += 49

    thread = threading.Thread(target=produce, daemon=True)
    thread.start()
    yield
    stop.set()
    thread.join()


def run(faults: int, seed: int, logs: Path) -> bool:
    began = time.monotonic()
    with Broker() as broker, contextlib.ExitStack() as children:
        broker.create_topic(TOPIC, 2 * MODELS)
        broker.create_topic(PREDICTIONS)  # One partition, so it records the order of learning.
        chaos = Chaos(broker, logs, seed)
        for daemon in chaos.daemons:
            children.callback(daemon.kill)
            daemon.until_ready()
        with load(broker):
            while chaos.faults.total() < faults:
                timed = sum(map(len, chaos.takeovers.values()))
                chaos.round(signal.SIGKILL if timed % 2 else signal.SIGTERM)
                print(f"{chaos.faults.total()} faults, {time.monotonic() - began:.0f} s", file=sys.stderr)
            chaos.until_steady()
        with broker.admin() as admin:
            wait_until(lambda: traffic.has_committed_all(admin, GROUP, [TOPIC]), "the last commit", 180)
        sizes, defects = audit(broker, logs)
        defects["Tracebacks in the logs"] = sum(daemon.log.count("Traceback") for daemon in chaos.daemons)

    print(f"{chaos.faults.total()} faults in {(time.monotonic() - began) / 60:.0f} minutes, seed {seed}\n")
    print("| What | Count |\n|---|---:|")
    for name, count in [*sorted(chaos.faults.items()), *sizes.items(), *defects.items()]:
        print(f"| {name[0].upper()}{name[1:]} | {count:,} |")
    print("\n| Takeover after | Times | Median | Longest | Limit |\n|---|---:|---:|---:|---:|")
    for name, times in chaos.takeovers.items():
        figures = f"{statistics.median(times):.1f} s | {max(times):.1f} s | {TAKEOVER_LIMITS[name]:.0f} s"
        print(f"| {name} | {len(times)} | {figures} |")
    in_time = all(max(times) <= TAKEOVER_LIMITS[name] for name, times in chaos.takeovers.items())
    return in_time and not any(defects.values())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=100)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    logging.getLogger("kafka").setLevel(logging.CRITICAL)
    interrupt_on_sigterm()
    logs = Path(tempfile.mkdtemp(prefix="chaos-"))
    print(f"The daemons' logs are in {logs}", file=sys.stderr)
    try:
        sys.exit(0 if run(arguments.faults, arguments.seed, logs) else "The chaos run has failed.")
    except (ToolError, TimeoutError) as error:
        sys.exit(f"The chaos run has failed: {error}")
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)


if __name__ == "__main__":
    main()
