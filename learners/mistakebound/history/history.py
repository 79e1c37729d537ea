"""The history as a model drives it: it finishes each record's example with its entities' past."""

import threading
from collections.abc import Iterator
from itertools import permutations
from typing import Any

import numpy as np

from mistakebound.encoding.examples import MISSING, Examples, escaped, keys_and_owners, keys_of, shortened
from mistakebound.history import rules
from mistakebound.history import table as tables
from mistakebound.history.rules import COLUMNS, DECIDED, LAST, Batch, Rules
from mistakebound.history.table import MAX_NUMBERS, STATUS, new_table
from mistakebound.learner.steps import at_once
from mistakebound.monitoring.findings import Finding
from mistakebound.numerics.arrays import Floats, Ints, Records, record
from mistakebound.settings import ODDS, Settings

# In the order of the columns.
_WORDS = ("records so far", "time since last seen", "last label", "recent labels", "rating")
_DECISIONS_KEPT = 1024
_ACTIVE = 0.02  # The share of late returns at which evictions begin to cost.


class History:
    """A frozen copy reads this same one, so it costs nothing to make, and sees each record at once."""

    def __init__(self, settings: Settings) -> None:
        groups = [[field.strip() for field in group.split(",")] for group in sorted(settings.entity)]
        self._fields = settings.entity_fields()
        # With one entity in two fields, each value is also looked up as the other field knows it.
        self._crossed = [pair for group in groups for pair in permutations(group, 2)]
        self._owners = keys_and_owners([f"{escaped(field)}=x" for field in self._fields])[1]
        self._times = (*settings.time, *settings.time_fields())
        self._rules = Rules(len(self._fields), settings.max_entities, not settings.multiclass)
        self.table, self.followed = new_table(record(STATUS), 256), list[str]()
        self.table.status.base, self.table.status.doubt = 0.5, 4.0
        self.lock = threading.Lock()
        self._decided, self._decisions = np.zeros(_DECISIONS_KEPT, DECIDED), 0

    def limit(self, most: int) -> None:
        with self.lock:
            self._rules = self._rules._replace(limit=most)
            self.make_room(0)

    def take(self, examples: Examples, steps: Records, times: Ints | None) -> Examples:
        """Each step has its example and time. One that was kept is finished already."""
        with self.lock:
            found = self._run(examples, steps, times, self._decided[:0])
        earlier = (steps["served"] < np.arange(len(steps))).nonzero()[0]
        found[earlier] = found[steps["served"][earlier]]
        return self._finished(examples, found)

    def ask(self, examples: Examples, times: Ints | None, deciding: bool = False) -> Examples:
        """It changes nothing that is saved. Decisions count in later answers until their records come."""
        steps, count = at_once(np.zeros(len(examples), np.int32), True), len(examples)
        with self.lock:
            if not deciding or times is None or not self.table.status.timed:
                return self._finished(
                    examples, self._run(examples, steps, times, self._decided[: self._decisions])
                )
            found = []
            for i in range(count):  # One at a time, since a list may be a burst too.
                one = examples.select([i])
                found.append(self._run(one, steps[:1], times[i : i + 1], self._decided[: self._decisions]))
                for key in self._keys(one)[0, : len(self._fields)].tolist():
                    self._decided[self._decisions % _DECISIONS_KEPT] = key, times[i] / 1000
                    self._decisions += 1
        return self._finished(examples, np.concatenate(found)) if found else examples

    def _run(self, examples: Examples, steps: Records, times: Ints | None, decided: Records) -> Floats:
        keys, status, done = self._keys(examples), self.table.status, 0
        found = np.full((len(steps), keys.shape[1] * COLUMNS + 1), np.nan)
        times = np.zeros(len(steps), np.int64) if times is None else times.astype(np.int64)
        batch = Batch(examples.rows, steps, times, keys, self._followable(examples), decided, found)
        scratch = np.zeros(MAX_NUMBERS), np.zeros(len(self._fields), np.int64)
        while done < len(steps):
            done = rules.run(self.table, self._rules, batch, done, *scratch)
            if steps["serves"].any():
                self.make_room(len(self._fields))
        for key in status["numbers"][len(self.followed) : status.followed]:
            self.followed.append(
                shortened(examples.names[examples.name_numbers[(examples.rows.keys == key).argmax()]])
            )
        return found

    def _keys(self, examples: Examples) -> Ints:
        keys = np.zeros((len(examples), len(self._fields) + len(self._crossed)), np.uint64)
        places = np.zeros(keys.shape, np.int64)
        rules.own_keys(examples.rows, examples.name_numbers, examples.owners, self._owners, keys, places)
        for reading, (field, other) in enumerate(self._crossed, len(self._fields)):
            own = self._fields.index(field)
            distinct, at = np.unique(places[keys[:, own] != 0, own], return_inverse=True)
            names = [other + examples.names[place][len(field) :] for place in distinct.tolist()]
            keys[keys[:, own] != 0, reading] = keys_of(names)[at]
        return keys

    def _followable(self, examples: Examples) -> Any:
        """By feature, whether it is a number, and not one that a time gives."""
        chosen = np.zeros(len(examples.names), bool)
        if self.table.status.followed == MAX_NUMBERS:
            return chosen[:0]
        numeric = ~np.isnan(examples.rows.values)
        chosen[examples.name_numbers[numeric]] = True
        for place in chosen.nonzero()[0].tolist() if self._times else ():
            name = examples.names[place]
            chosen[place] = not any(
                name.startswith(time) and not name[len(time) :][:1].isalnum() for time in self._times
            )
        return chosen[examples.name_numbers] & numeric

    def _finished(self, examples: Examples, found: Floats) -> Examples:
        readings = [*self._fields, *(f"{field} as {other}" for field, other in self._crossed)]
        words = [
            *_WORDS,
            *(f"change in {name}" for name in self.followed),
            *[""] * (MAX_NUMBERS - len(self.followed)),
        ]
        names = [*(f"{reading}: {word}" for reading in readings for word in words), ODDS]
        numbers = np.where(np.isnan(found), MISSING, np.arange(len(names), dtype=np.int32))
        for reading, column in zip(readings, range(LAST, len(names), COLUMNS), strict=False):
            if not self._rules.binary:  # The last class is a category.
                classes, at = np.unique(np.nan_to_num(found[:, column]).astype(int), return_inverse=True)
                numbers[:, column], found[:, column] = (
                    np.where(classes[at] > 0, len(names) + at, MISSING),
                    np.nan,
                )
                names += [f"{escaped(reading)}: last class={number}" for number in classes.tolist()]
        return examples.with_more(names, numbers, found)

    def make_room(self, more: int) -> None:
        """Past the limit, the sixteenth that was seen least recently goes, in one pass."""
        old, status, limit = self.table, self.table.status, self._rules.limit
        count = int(status.entities)
        if count > limit:
            gone = count - (limit - limit // 16)
            status.evicted = np.partition(old.entities["sighting"][:count], gone - 1)[gone - 1]
            status.evictions += gone
            self.refill(old)
        self.grow(more)

    def grow(self, more: int) -> None:
        status, limit = self.table.status, self._rules.limit
        if (needed := int(status.entities) + more) > len(self.table.entities):
            self.refill(new_table(status, min(2 * needed, max(limit, needed) * 9 // 8 + len(self._fields))))

    def refill(self, table: tables.Table) -> None:
        """Move those that are not evicted into a table, which may be the same."""
        old, count = self.table, int(self.table.status.entities)
        table.buckets[:], table.status.entities = 0, 0
        tables.put(table, old.entities, old.usual, count)
        self.table = table

    def findings(self) -> Iterator[Finding]:
        if self.table.status.late_returns > _ACTIVE:
            yield Finding(
                "entities_evicted",
                "entities that are still active are being forgotten, which can be worse than no history",
                "raise {max_entities}",
            )
