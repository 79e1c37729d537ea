"""Writes made-up orders as CSV, for the manual's worked example."""

import csv
import math
import random
import sys
from datetime import UTC, datetime, timedelta

ORDERS = 50_000


def main() -> None:
    rng, at, out = random.Random(0), datetime(2026, 3, 1, tzinfo=UTC), csv.writer(sys.stdout)
    out.writerow(["order", "at", "amount", "country", "channel", "fraud"])
    for number in range(ORDERS):
        at += timedelta(seconds=rng.expovariate(1 / 50))
        amount, channel = rng.lognormvariate(3.5, 1.1), rng.choice(["shop", "web", "app"])
        odds = -8 + 3 * (at.hour < 5) + (channel == "web") * (1 + 5 * (amount > 200)) + 0.3 * math.log(amount)
        fraud = rng.random() < 1 / (1 + math.exp(-odds))
        country = rng.choice(["DE", "FR", "US"])
        out.writerow([f"a{number}", f"{at:%Y-%m-%dT%H:%M:%SZ}", f"${amount:.2f}", country, channel, fraud])


if __name__ == "__main__":
    main()
