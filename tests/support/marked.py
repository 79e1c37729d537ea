"""Records whose every value bears a mark, to look for where none should be."""

import random
import re

MARK = re.compile("zq", re.IGNORECASE)
FLAGS = {"text": ("note",)}


def marked_records(count, seed=0):
    rng = random.Random(seed)
    for i in range(count):
        label = rng.random() < 0.5
        yield {
            "id": f"zq-order-{i}",
            "email": f"zq{rng.randrange(3) + 3 * label}@example.com",
            "card": f"zq-card-{rng.getrandbits(60):x}",
            "note": f"zqhello zq{'late' if label else 'fine'}",
            "limits": {f"zq{rng.randrange(40)}@example.org": rng.random()},
            "amount": "zq-unknown" if i % 97 == 50 else rng.gauss(label, 1),
            "label": label,
        }
