"""An entity's history as docs/internals/entities.md words it, for two classes."""

from math import copysign, exp, log1p, sqrt
from types import SimpleNamespace


class SlowHistory:
    def __init__(self, fields, limit, pairs=()):
        self.fields, self.limit, self.pairs = fields, limit, pairs
        self.credit, self.followed = {}, set()
        self.entities = {}  # The least recently seen first.
        self.share, self.labelled, self.everyone = 0.5, 0, SimpleNamespace(rating=0.0, doubt=4.0)

    def read(self, record, now):
        found, odds = {}, self.everyone.rating
        for field, role in [*zip(self.fields, self.fields, strict=True), *self.pairs]:
            if record.get(field) is None:
                continue
            past, own = self.entities.get((role, record[field])), {"records so far": 0.0}
            if past:
                own = {
                    "records so far": log1p(past.count),
                    "time since last seen": log1p(abs(now - past.seen)),
                    "last label": past.last,
                    "recent labels": (past.hits - self.share * past.labels) / (past.labels + 1),
                }
                if role == field:
                    odds += past.rating
                    own |= {
                        f"change in {n}": x - past.usual[n]
                        for n, x in self._numbers(record)
                        if n in past.usual
                    }
                else:
                    own["rating"] = past.rating
            found |= {
                f"{field if role == field else f'{field} as {role}'}: {name}": x for name, x in own.items()
            }
        return found | {"entities: odds": odds}

    def see(self, record, now):
        self.credit = {name: max(credit - 1, 0) for name, credit in self.credit.items()}
        for name in (name for name, x in record.items() if isinstance(x, float)):
            self.credit[name] = self.credit.get(name, 0) + 10
            self.followed |= {name} if self.credit[name] > 270 else set()
        for key in self._keys(record):
            new = SimpleNamespace(count=0, last=0, hits=0.0, labels=0.0, rating=0.0, doubt=0.5, usual={})
            past = self.entities[key] = self.entities.pop(key, new)
            past.seen, past.count = now, past.count + 1
            for name, x in self._numbers(record):
                usual = past.usual.get(name, x)
                past.usual[name] = usual + (x - usual) / min(past.count, 32)

    def evict(self):
        if len(self.entities) > self.limit:
            self.entities = dict(list(self.entities.items())[-(self.limit - self.limit // 16) :])

    def learn(self, record, label, earlier):
        """Each is 1, −1, or 0 for none."""
        known = [self.entities[key] for key in self._keys(record) if key in self.entities]
        gain, more = (label > 0) - (earlier > 0), bool(label) - bool(earlier)
        self.labelled += more
        self.share = min(max(self.share + (gain - more * self.share) / (self.labelled + 1), 0), 1)
        rated = [*known, self.everyone]
        odds, doubt = sum(each.rating for each in rated), sum(each.doubt for each in rated)
        p = 1 / (1 + exp(-odds / sqrt(1 + 0.39 * doubt)))
        step = 1 / (1 + p * (1 - p) * doubt)
        for each in rated:
            each.rating += each.doubt * (gain - more * p) * step
            if more > 0:
                each.doubt -= each.doubt**2 * p * (1 - p) * step
                each.doubt += 1e-5 if each is self.everyone else 0.003 * (1 - each.doubt / 0.5)
        for past in known:
            kept = 0.6 if more > 0 else 1
            past.labels = max(kept * past.labels + more, 0)
            past.hits = min(max(kept * past.hits + gain, 0), past.labels)
            past.last = label if label or past.last == earlier else past.last

    def _keys(self, record):
        return [(field, record[field]) for field in self.fields if record.get(field) is not None]

    def _numbers(self, record):
        return [
            (name, copysign(log1p(abs(x)), x))
            for name, x in record.items()
            if x is not None and name in self.followed
        ]
