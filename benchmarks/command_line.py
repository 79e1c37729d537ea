"""`perceptrond replay` beside Vowpal Wabbit's own command, each on a file in its own format."""

import csv
import json
import re
import resource
import subprocess
import sys
import tempfile
from itertools import cycle, islice
from pathlib import Path

from benchmarks.streams import Stream
from benchmarks.tables import table

RECORDS = 300_000
_WARM_UP = 100
_UNSAFE = str.maketrans(" :|", "___")


def vw_features(x: dict, text: tuple[str, ...]) -> str:
    if text:
        return " ".join(re.findall(r"\w+", x[text[0]].lower()))
    return " ".join(
        f"{name}={value}".translate(_UNSAFE) if type(value) is str else f"{name}:{value}"
        for name, value in x.items()
    )


def write(stream: Stream, count: int, stem: Path) -> None:
    """A stream that is too short is repeated."""
    records = list(islice(cycle(map(json.loads, stream.lines)), count))
    with stem.with_suffix(".csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([records[0], *map(dict.values, records)])
    lines = (f"{1 if x['label'] else -1} | {vw_features(_without_label(x), stream.text)}\n" for x in records)
    stem.with_suffix(".vw").write_text("".join(lines), encoding="utf-8")


def _without_label(record: dict) -> dict:
    return {name: value for name, value in record.items() if name != "label"}


def cpu_seconds(command: list[str]) -> float:
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    subprocess.run([sys.executable, "-m", *command], check=True, capture_output=True)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def commands(stream: Stream, stem: Path) -> list[list[str]]:
    ours = ["perceptrond", "replay", f"{stem}.csv", "--json", *(f"--text={name}" for name in stream.text)]
    theirs = ["vowpalwabbit", "-d", f"{stem}.vw", "--loss_function", "logistic", "--quiet"]
    return [theirs, ours, [*ours, "--no-trees"], [*ours, "--no-trees", "--no-readout"]]


def command_line_table(streams: list[Stream], passes: int, records: int = RECORDS) -> str:
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        long, short = Path(folder, "long"), Path(folder, "short")
        for stream in streams:
            write(stream, records + _WARM_UP, long)
            write(stream, _WARM_UP, short)
            both = commands(stream, long) + commands(stream, short)
            # The least of each, since other work on the machine only ever adds.
            least = list(map(min, zip(*(list(map(cpu_seconds, both)) for _ in range(passes)), strict=True)))
            theirs, *ours = (
                1e6 * (whole - start) / records for whole, start in zip(least[:4], least[4:], strict=True)
            )
            rows.append(
                [stream.name, f"{theirs:.1f}", *(f"{cost:.1f} ({cost / theirs:.1f} ×)" for cost in ours)]
            )
    return table(["stream", "Vowpal Wabbit", "`replay`", "`--no-trees`", "and `--no-readout`"], rows)
