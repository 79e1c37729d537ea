"""A stream whose labels only an entity's past can tell."""

import numpy as np

START = 1_780_000_000


def visits(count, seed=0, cards=40):
    """A visit is positive if its card was seen within the last five seconds."""
    rng, records, seen = np.random.default_rng(seed), [], {}
    for n, t in enumerate(START + rng.integers(1, 4, count).cumsum()):
        card = records[-1]["card"] if records and rng.random() < 0.1 else f"n{rng.integers(cards)}"
        record = {"id": n, "t": int(t), "card": card, "shop": f"n{rng.integers(9)}" if n % 7 else None}
        records.append(
            record
            | {"amount": rng.normal(0, 50) if n % 5 else None, "label": bool(t - seen.get(card, 0) < 5)}
        )
        seen[card] = t
    return records
