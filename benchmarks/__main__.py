"""Runs the benchmarks, and writes their tables and plot into the docs."""

import argparse
import shutil
import subprocess
import sys
from pathlib import Path

from benchmarks import command_line, entities, late_labels, overheads, peers, promises, quality, sizing
from benchmarks.headlines import headlines
from benchmarks.streams import files_in, load_streams
from benchmarks.tables import DOCS, README, publish
from perceptrond.service.process import prepare_all

ON_A_BROKER = ("broker_cpu", "broker_commits", "broker_waiting", "broker_classes", "decoders", "http_latency")
ON_STREAMS = {
    "boosted": quality.boosted_table,
    "sharding": quality.sharding_table,
    "late_labels": late_labels.late_labels_table,
    "promises": promises.promises_table,
}
GENERATED = {
    "payments": quality.payments_table,
    "waiting": late_labels.waiting_table,
    "entity_costs": entities.costs_table,
    "overheads": overheads.overheads_table,
    "sizing": sizing.sizing_table,
    "endurance": sizing.endurance_table,
    "drift": sizing.drift_table,
}
USUAL = (
    "peers",
    "command_line",
    "classes",
    *ON_STREAMS,
    "waiting",
    "entities",
    "entity_costs",
    "payments",
    "overheads",
    "sizing",
    *ON_A_BROKER,
)
BESIDE_THE_COMMAND = ("adult", "codrna", "sms_spam", "weather", "Shuttle")


def compare_with_peers(data: Path | None, passes: int) -> None:
    streams = load_streams(data)
    publish("bounds", peers.bounds_table(streams))
    mistakes, costs = peers.measure(streams, passes)
    publish("mistakes", peers.mistakes_table(mistakes))
    publish("costs", peers.costs_table(costs))
    publish("ratios", peers.ratios_table(costs, streams))
    peers.plot(mistakes, costs, DOCS / "images" / "mistakes-and-speed.png")


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument(
        "parts", nargs="*", help=f"of {', '.join(USUAL)}; or the long endurance, drift and broker_memory"
    )
    parser.add_argument("--data", type=Path, help="a folder of .csv.gz streams whose label is 0 or 1")
    parser.add_argument("--passes", type=int, default=3)
    options = parser.parse_args()
    if unknown := set(options.parts) - {*USUAL, *GENERATED, "broker_memory"}:
        parser.error(f"there is no part {unknown.pop()}")
    if options.data and not any(options.data.glob("*.csv.gz")):
        parser.error(f"{options.data} holds no .csv.gz file")
    prepare_all()
    for part in options.parts or USUAL:
        print(f"Running {part}", file=sys.stderr)
        if part == "peers":
            compare_with_peers(options.data, options.passes)
        elif part == "command_line":
            streams = [each for each in load_streams(options.data) if each.name in BESIDE_THE_COMMAND]
            publish(part, command_line.command_line_table(streams, options.passes))
        elif part == "classes":
            if streams := options.data and files_in(options.data / "classes"):
                publish(part, quality.classes_table(streams))
        elif part == "entities":
            if options.data and (options.data / part).is_dir():
                publish(part, entities.gains_table(options.data / part))
        elif part in ON_STREAMS:
            publish(part, ON_STREAMS[part](load_streams(options.data)))
        elif part in GENERATED:
            publish(part, GENERATED[part]())
        elif shutil.which("java") and shutil.which("mvn"):
            command = [sys.executable, "-m", f"benchmarks.{part}"]
            command += ["--data", str(options.data)] * (part == "broker_cpu" and options.data is not None)
            publish(part, subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout)
        else:
            print(f"Skipped {part}: install Java 17 and Maven", file=sys.stderr)
    publish("headlines", headlines(), README)


if __name__ == "__main__":
    main()
