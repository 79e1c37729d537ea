"""Runs the benchmarks, and writes their tables and plot into the docs."""

import argparse
import shutil
import subprocess
import sys
from pathlib import Path

from benchmarks import late_labels, peers, sizing
from benchmarks.streams import load_streams
from benchmarks.tables import DOCS, publish
from perceptrond.pipeline.pipeline import prepare

ON_A_BROKER = ("broker_cpu", "broker_commits", "broker_waiting", "http_latency")
GENERATED = {"sizing": sizing.sizing_table, "endurance": sizing.endurance_table, "drift": sizing.drift_table}
USUAL = ("peers", "late_labels", "sizing", *ON_A_BROKER)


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
    parser.add_argument("parts", nargs="*", help=f"of {', '.join(USUAL)}; or the long endurance and drift")
    parser.add_argument("--data", type=Path, help="a folder of .csv.gz streams whose label is 0 or 1")
    parser.add_argument("--passes", type=int, default=3)
    options = parser.parse_args()
    if unknown := set(options.parts) - {*USUAL, *GENERATED}:
        parser.error(f"there is no part {unknown.pop()}")
    if options.data and not any(options.data.glob("*.csv.gz")):
        parser.error(f"{options.data} holds no .csv.gz file")
    prepare()
    for part in options.parts or USUAL:
        print(f"Running {part}", file=sys.stderr)
        if part == "peers":
            compare_with_peers(options.data, options.passes)
        elif part == "late_labels":
            publish(part, late_labels.late_labels_table(load_streams(options.data)))
        elif part in GENERATED:
            publish(part, GENERATED[part]())
        elif shutil.which("java") and shutil.which("mvn"):
            command = [sys.executable, "-m", f"benchmarks.{part}"]
            publish(part, subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout)
        else:
            print(f"Skipped {part}: install Java 17 and Maven", file=sys.stderr)


if __name__ == "__main__":
    main()
