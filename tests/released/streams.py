"""Generated records for the fixtures. Each depends on its number alone."""

import random

TAGS = ["new", "gift", "bulk", "sale"]
HINDI, CHINESE = (
    ["आज मुफ़्त इनाम जीतें", "कल बैठक कितने बजे है"],
    ["恭喜您免费获得大奖", "明天下午一起开会"],
)


def _draw(number):
    draw = random.Random(number)
    a, b = (round(draw.gauss(0, 1), 2) for _ in range(2))
    return draw, a, b, (a + b > 0) != (draw.random() < 0.1)


def plain(number):
    """In the unit ball."""
    _, a, b, label = _draw(number)
    return {"id": f"r{number}", "a": round(a / 6, 3), "b": round(b / 6, 3), "label": label}


def mixed(number):
    """With values that a later version may read in another way."""
    draw, a, b, label = _draw(number)
    hint = label != (draw.random() < 0.25)
    return {
        "id": f"r{number}",
        "a": -999 if number % 7 == 0 else a,
        "b": None if number % 11 == 0 else b,
        "price": draw.choice(["$12.50", "$8.00" if hint else "$99.99"]),
        "rate": draw.choice(["15%", "2.5%" if hint else "40%"]),
        "count": draw.choice(["1,234", "12,000" if hint else "7"]),
        "at": draw.choice(["2024-03-01T09:30:00Z", "2024-03-02" if hint else "2024-06-08T23:05:00+02:00"]),
        "tags": draw.sample(TAGS[hint:], draw.randrange(3)),
        "code": draw.choice([200, 301, 404 if hint else 500]),
        "note": draw.choice([HINDI, CHINESE, ["Win cash now!", "Lunch at noon?"]])[hint],
        "label": label,
    }


def worded(number):
    record = mixed(number)
    return record | {"label": "spam" if record["label"] else ["ham", "other"][number % 2]}


def weighted(number):
    return worded(number) | {"weight": [1, 0.5, 3][number % 3]}


def named(number):
    record = mixed(number)
    return record | {"label": "spam" if record["label"] else "ham"}


def routed(number):
    """In four classes."""
    _, a, b, _ = _draw(number)
    return mixed(number) | {"label": ["billing", "refunds", "sales", "support"][2 * (a > 0) + (b > 0)]}


def unlabelled(record):
    return {name: value for name, value in record.items() if name != "label"}


def label_of(record):
    return {"id": record["id"], "label": record["label"]}


def late(make, count, only_positives=False):
    """Records, and their labels apart: most come late, one in ten early, and one in ten never."""
    timed = []
    for number in range(count):
        record = make(number)
        timed.append((number, unlabelled(record)))
        if number % 10 != 5 and (record["label"] or not only_positives):
            timed.append((number + (-12.5 if number % 10 == 0 else 4.5 + number % 13), label_of(record)))
    return [message for _, message in sorted(timed, key=lambda pair: pair[0])]
