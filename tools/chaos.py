"""Harms three daemons, their network and their broker under load, then audits every record."""

import argparse
import contextlib
import logging
import signal
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tools import traffic
from tools.audit import GROUP, PREDICTIONS, audit, audit_undo, span_to_undo
from tools.broker import Broker
from tools.faults import Faults
from tools.jars import ToolError
from tools.load import LABELS, PARTITIONS, TOPIC, Load
from tools.processes import interrupt_on_sigterm, wait_until
from tools.relay import Relay

TAKEOVER_LIMITS = {"SIGTERM": 5.0, "SIGKILL": 20.0}


def run(faults: int, seed: int, logs: Path) -> bool:
    began = time.monotonic()
    with Broker(relays=[Relay() for _ in range(3)]) as broker, contextlib.ExitStack() as children:
        broker.create_topic(TOPIC, PARTITIONS)
        broker.create_topic(LABELS, PARTITIONS)
        broker.create_topic(PREDICTIONS)  # One partition, so it records the order of learning.
        load = Load(broker)
        chaos = Faults(broker, broker.relays, load, logs, seed)
        for daemon in chaos.daemons:
            children.callback(daemon.kill)
            daemon.until_ready()
        with load.running():
            chaos.upgrade()
            upgraded = round(1000 * time.time())
            while chaos.done.total() < faults:
                timed = sum(map(len, chaos.takeovers.values()))
                chaos.round(signal.SIGKILL if timed % 2 else signal.SIGTERM)
                print(f"{chaos.done.total()} faults, {time.monotonic() - began:.0f} s", file=sys.stderr)
            chaos.until_steady()
        _settle(broker)
        sizes, defects = audit(broker, chaos.upgraded_at(), load.answers, logs)
        span = span_to_undo(broker, upgraded)
        chaos.undo(span)
        _settle(broker)
        defects |= audit_undo(broker, chaos.upgraded_at(), span, logs)
        logged = "".join(daemon.log for daemon in chaos.daemons)
        sizes["Times that a model was restored"] = logged.count("restored a model")
        sizes["Commits that failed"] = logged.count("going back to the last commit")
        defects["Tracebacks in the logs"] = logged.count("Traceback")

    print(f"{chaos.done.total()} faults in {(time.monotonic() - began) / 60:.0f} minutes, seed {seed}\n")
    print("| What | Count |\n|---|---:|")
    for name, count in [*sorted(chaos.done.items()), *sizes.items(), *defects.items()]:
        print(f"| {name[0].upper()}{name[1:]} | {count:,} |")
    print("\n| Takeover after | Times | Median | Longest | Limit |\n|---|---:|---:|---:|---:|")
    for name, times in chaos.takeovers.items():
        figures = f"{statistics.median(times):.1f} s | {max(times):.1f} s | {TAKEOVER_LIMITS[name]:.0f} s"
        print(f"| {name} | {len(times)} | {figures} |")
    in_time = all(max(times) <= TAKEOVER_LIMITS[name] for name, times in chaos.takeovers.items())
    return in_time and not any(defects.values())


def _settle(broker: Broker) -> None:
    with broker.admin() as admin:
        wait_until(lambda: traffic.has_committed_all(admin, GROUP, [TOPIC, LABELS]), "the last commit", 180)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--faults", type=int, default=300)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    logging.getLogger("kafka").setLevel(logging.CRITICAL)
    interrupt_on_sigterm()
    logs = Path(tempfile.mkdtemp(prefix="chaos-"))
    print(f"The daemons' logs are in {logs}", file=sys.stderr)
    try:
        sys.exit(0 if run(arguments.faults, arguments.seed, logs) else "The chaos run has failed.")
    except (ToolError, TimeoutError, subprocess.TimeoutExpired) as error:
        sys.exit(f"The chaos run has failed: {error}")
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)


if __name__ == "__main__":
    main()
