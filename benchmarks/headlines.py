"""The README's figures, worked out from the published tables so that the two agree."""

import re
import statistics
import textwrap

from benchmarks.tables import PAGE, place_of

OURS = "perceptrond"


def rows_of(name: str) -> list[dict[str, str]]:
    lines = place_of(name, PAGE.read_text(encoding="utf-8"))[0].splitlines()
    header, _, *rows = ([cell.strip(" *") for cell in line.split("|")[1:-1]] for line in lines)
    return [dict(zip(header, row, strict=True)) for row in rows]


def figure(cell: str) -> float:
    return float(re.match(r"[\d.]+", cell)[0])


def extent(values: list[float], form: str) -> str:
    return f"{min(values):{form}} to {max(values):{form}}"


def accuracy() -> str:
    streams, tables = rows_of("mistakes"), rows_of("boosted")
    peers = streams[0].keys() - {"stream", OURS, "no readout"}
    best = sum(all(figure(row[OURS]) < figure(row[peer]) for peer in peers if row[peer]) for row in streams)
    ahead = sum(figure(row[f"{OURS}, %"]) < figure(row["boosted, %"]) for row in tables)
    cheaper = statistics.geometric_mean(figure(row["as fast"]) for row in tables)
    return (
        f"**Accurate.** Fewer mistakes than any of River's and Vowpal Wabbit's defaults on {best} of "
        f"{len(streams)} public streams. Fewer than refitted boosted trees on {ahead} of {len(tables)} "
        f"tables, at about 1/{cheaper:.0f} of their CPU."
    )


def speed() -> str:
    costs = [figure(row[OURS]) for row in rows_of("costs")]
    [mean] = [
        figure(row["geometric mean"])
        for row in rows_of("ratios")
        if (row[""], row["as fast as"]) == (OURS, "logistic")
    ]
    slower = [figure(row["`replay`"].partition("(")[2]) for row in rows_of("command_line")]
    return (
        f"**Fast.** {extent(costs, '.0f')} µs of CPU a record: {mean} times as fast as River's logistic "
        "regression, in the geometric mean. Vowpal Wabbit's own command, which learns one linear model, is "
        f"{extent(slower, '.1f')} times as fast as ours."
    )


def proofs() -> str:
    bounds = [figure(row["sharp bound"]) for row in rows_of("bounds")]
    yields = [figure(row["median yield"]) for row in rows_of("promises")]
    return (
        f"**Proven.** The sharp bound on the Perceptron's share of mistakes is {extent(bounds, 'g')} on "
        f"those streams. In the median, a promise yields {extent(yields, '.2f')} of what the best fixed "
        "threshold would."
    )


def headlines() -> str:
    return "\n".join(
        textwrap.fill(f"- {claim()}", 120, subsequent_indent="  ") for claim in (accuracy, speed, proofs)
    )
