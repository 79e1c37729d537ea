"""Writes the files of a made-up shop into a folder, for the manual's examples."""

import argparse
import csv
import json
import math
import random
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

START, ORDERS_A_DAY = datetime(2026, 3, 1, tzinfo=UTC), 1000
HISTORY_DAYS, BAD_DAY = 28, 42
LIVE = {"week-5": (HISTORY_DAYS, 35), "week-6": (35, BAD_DAY), "bad-day": (BAD_DAY, BAD_DAY + 1)}

Row = dict[str, Any]


def stamp(day: float) -> str:
    return f"{START + timedelta(day):%Y-%m-%dT%H:%M:%SZ}"


def orders() -> Iterator[tuple[Row, Row | None]]:
    """Each with its chargeback, if it is a fraud: mostly a large one, on the web or at night."""
    rng = random.Random(0)
    for number in range((BAD_DAY + 1) * ORDERS_A_DAY):
        day, name = (number + rng.random()) / ORDERS_A_DAY, f"a{number}"
        amount, channel = rng.lognormvariate(3.5, 1.1), rng.choice(["shop", "web", "app"])
        odds = (
            -8 + 3 * (day % 1 < 0.2) + (channel == "web") * (1 + 5 * (amount > 200)) + 0.3 * math.log(amount)
        )
        fraud, delay = rng.random() < 1 / (1 + math.exp(-odds)), rng.uniform(0.5, 3)
        if day >= BAD_DAY:
            fraud, delay = True, (1 - day % 1) / 100
        order = {"order": name, "at": stamp(day), "amount": f"${amount:.2f}"}
        order |= {"country": rng.choice(["DE", "FR", "US"]), "channel": channel}
        yield order, {"order": name, "reported": stamp(day + delay), "fraud": True} if fraud else None


def time_of(message: Row) -> str:
    return message.get("at") or message["reported"]


def during(messages: list[Row], first: int, end: int) -> list[Row]:
    since, until = stamp(first), stamp(end)
    return [each for each in messages if since <= time_of(each) < until]


def write_table(path: Path, rows: list[Row]) -> None:
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)


def write(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    pairs = list(orders())
    records, labels = [order for order, _ in pairs], [label for _, label in pairs if label]
    joined = [order | {"fraud": bool(label)} for order, label in pairs]
    for name, rows in {"labelled": joined, "orders": records, "chargebacks": labels}.items():
        write_table(folder / f"{name}.csv", during(rows, 0, HISTORY_DAYS))
    messages = sorted(records + labels, key=time_of)
    for name, days in LIVE.items():
        (folder / f"{name}.jsonl").write_text("".join(f"{json.dumps(m)}\n" for m in during(messages, *days)))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    write(parser.parse_args().folder)
