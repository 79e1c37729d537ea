"""Made-up card payments, one in 200 of them fraud, and the ways in which such a stream breaks."""

import datetime as dt
from functools import cache

import numpy as np

ROLES = {"label": "fraud", "id": "txn_id"}
FRAUD_SHARE, A_DAY = 0.005, 3300
_CARDS, _SHOPS, _START = 6000, 8000, dt.datetime(2026, 3, 2, tzinfo=dt.UTC)
_COUNTRIES = {"US": 0.5, "GB": 0.15, "DE": 0.15, "ES": 0.1, "MX": 0.05, "PL": 0.03, "KE": 0.02}
# By a shop's trade code: its share of the shops, and what it adds to the log-odds of fraud.
_TRADES = {
    5411: (0.3, -1.1),
    5814: (0.2, -0.8),
    5542: (0.15, 0.0),
    4121: (0.1, -1.3),
    5651: (0.14, 0.4),
    5045: (0.05, 1.4),
    5094: (0.03, 1.8),
    6540: (0.03, 2.4),
}


def payments(count, seed=0):
    """Labelled records in the order of their times. The caller may change the list, but not the records."""
    return list(_payments(count, seed))


@cache
def _payments(count, seed):
    rng = np.random.default_rng(seed)
    countries, (trade_shares, trade_risks) = np.array(list(_COUNTRIES)), np.array(list(_TRADES.values())).T
    popularity = np.arange(1, _SHOPS + 1) ** -0.9
    card, shop = rng.integers(_CARDS, size=count), rng.choice(_SHOPS, count, p=popularity / popularity.sum())
    home = rng.choice(countries, _CARDS, p=list(_COUNTRIES.values()))[card]
    habit, age = rng.lognormal(3.4, 0.6, _CARDS)[card].round(2), rng.geometric(1 / 700, _CARDS)[card]
    trade = rng.choice(len(_TRADES), _SHOPS, p=trade_shares)[shop]
    shop_id, crooked = (rng.permutation(_SHOPS) + 71_000_000)[shop], (rng.random(_SHOPS) < 0.03)[shop]
    place = np.where(rng.random(count) < 0.08, rng.choice(countries, count), home)
    amount = (habit * rng.lognormal(0, 1.1, count)).round(2)
    channel = rng.choice(["pos", "ecom", "atm"], count, p=[0.55, 0.4, 0.05])
    burst = rng.poisson(np.where(rng.random(count) < 0.02, 4.4, 0.4))
    cvv_ok, days = rng.random(count) > 0.03, rng.exponential(1 / A_DAY, count).cumsum()

    odds = trade_risks[trade] + 3.4 * crooked + 0.75 * burst + 1.2 * np.log(amount / habit).clip(0)
    odds += (channel == "ecom") * (1.8 + 2.4 * (place != home) + 3 * (amount < 2) + 2.7 * ~cvv_ok)
    odds += 2 * (days % 1 < 0.2) + 1.3 * (age < 30) + rng.logistic(size=count)
    fraud = odds > np.quantile(odds, 1 - FRAUD_SHARE)

    code = np.array(list(_TRADES))[trade]
    cards = _objects(
        id=np.char.mod("card-%04d", card), country=home, age_days=age, avg_amount=habit, txns_1h=burst
    )
    return _objects(
        txn_id=np.char.mod("p%d", np.arange(count)),
        ts=[f"{_START + dt.timedelta(day):%Y-%m-%dT%H:%M:%S.%fZ}" for day in days.tolist()],
        amount=_objects(value=amount, currency=["USD"] * count),
        card=cards,
        merchant=_objects(id=shop_id, mcc=code, country=place),
        channel=channel,
        cvv_ok=cvv_ok,
        fraud=fraud,
    )


def _objects(**columns):
    lists = (cells if isinstance(cells, list) else cells.tolist() for cells in columns.values())
    return [dict(zip(columns, row, strict=True)) for row in zip(*lists, strict=True)]


def unlabelled(record):
    return {name: value for name, value in record.items() if name != "fraud"}


def late(records, seed=0):
    """As messages: each record without its label, and a label for each fraud alone, about a day later."""
    delays = np.random.default_rng(seed).lognormal(np.log(A_DAY), 0.8, len(records)).clip(1, 7 * A_DAY)
    timed = [(i, unlabelled(record)) for i, record in enumerate(records)]
    timed += [
        (i + delays[i], {"txn_id": record["txn_id"], "fraud": True})
        for i, record in enumerate(records)
        if record["fraud"] and i + delays[i] < len(records)
    ]
    return [message for _, message in sorted(timed, key=lambda pair: pair[0])]


def chargebacks(records, seed=0):
    """A label for each fraud about a day later, and as many false alarms, half of them reversed."""
    rng, labels = np.random.default_rng(seed), []
    for record in records:
        alarm = rng.random() < FRAUD_SHARE
        day = dt.datetime.fromisoformat(record["ts"])
        for value in [True] if record["fraud"] else [True, False][: alarm * rng.integers(1, 3)]:
            day += dt.timedelta(rng.lognormal(-0.5, 0.8))
            labels.append({"txn_id": record["txn_id"], "cb_time": day.isoformat(), "fraud": value})
    return sorted(labels, key=lambda label: label["cb_time"])


def time_of(message):
    return dt.datetime.fromisoformat(message.get("ts") or message["cb_time"])


def by_time(records, labels):
    return sorted([*map(unlabelled, records), *labels], key=time_of)


BREAKS = {
    "all null": lambda record: {name: None for name in record if name not in ROLES.values()},
    "cents": lambda record: {"amount": record["amount"] | {"value": round(100 * record["amount"]["value"])}},
    "one null": lambda record: {"channel": None},
}


def broken(record, how):
    return record | BREAKS[how](record)
