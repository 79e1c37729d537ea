"""The promise's worst window in the records' own order, whatever order their labels come and change in."""

from typing import NamedTuple, Self

import numpy as np

from mistakebound.numerics.arrays import Arrays, Floats, Ints, Record, Records
from mistakebound.numerics.storage import require, stored

_UNIT = 1e9  # Amounts are whole numbers of 1 / _UNIT, so that no sum depends on when it was taken.
# Each record has eight keys. The first three are for a folded run before it, then one for its arrival.
_KEYS, _ARRIVAL, _OWN = 8, 3, 4
_MOST_NOTES, _MOST_NOTED = 1024, 1 << 16


class Sequence(NamedTuple):
    """Amounts by key, of which only the greatest sum of consecutive ones is wanted."""

    keys: Ints = np.zeros(0, np.int64)
    amounts: Floats = np.zeros(0)
    worst: float = 0.0  # Within the runs that were folded.

    def plus(self, notes: list["Sequence"]) -> "Sequence":
        if not notes:
            return self
        keys = np.concatenate([each.keys for each in (self, *notes)])
        order = keys.argsort(kind="stable")
        keys, amounts = keys[order], np.concatenate([each.amounts for each in (self, *notes)])[order]
        firsts = np.flatnonzero(np.diff(keys, prepend=-1))
        amounts = np.add.reduceat(amounts, firsts)
        return Sequence(keys[firsts][amounts != 0], amounts[amounts != 0], self.worst)

    def debts(self, opening: float = 0.0) -> Floats:
        """The greatest sum that ends at each amount, after the opening one."""
        sums = np.append(0.0, self.amounts).cumsum() + opening
        return (sums - np.minimum.accumulate(sums.clip(max=0.0))) / _UNIT

    def greatest(self, opening: float = 0.0) -> float:
        return max(self.worst / _UNIT, float(self.debts(opening).max()))

    def folded(self, kept: Ints, arrivals: int) -> "Sequence":
        """A run of final amounts becomes three that have the same sum, best beginning and best end."""
        after = np.append(kept, arrivals) * _KEYS
        runs = (after[:-1] + _OWN).searchsorted(self.keys)
        final = self.keys != after[runs] + _OWN
        if not final.any():
            return self
        runs, amounts = runs[final], self.amounts[final]
        begins = np.diff(runs, prepend=-1) != 0
        firsts, sums = np.flatnonzero(begins), amounts.cumsum()
        sums -= (sums - amounts)[firsts][begins.cumsum() - 1]
        # Complex numbers are ordered by their real part first, so the least sum starts afresh in each run.
        least = np.minimum.accumulate(-runs + 1j * sums.clip(max=0.0)).imag
        lasts, high = np.append(firsts[1:], len(sums)) - 1, np.maximum.reduceat(sums, firsts).clip(min=0.0)
        three = np.column_stack([high, least[lasts] - high, (sums - least)[lasts]])
        keys = after[runs[firsts], None] + np.arange(3)
        rest = Sequence(self.keys[~final], self.amounts[~final], max(self.worst, float((sums - least).max())))
        return rest.plus([Sequence(keys.ravel(), three.ravel())])


class Windows:
    """It holds at most four amounts in a sequence for each record that the join keeps.

    `costs` has each record's. The other two rise at a corrected record, and fall when its correction came.
    """

    def __init__(self) -> None:
        self._held = dict.fromkeys(("costs", "worse", "better"), Sequence())
        self._notes: dict[str, list[Sequence]] = {name: [] for name in self._held}
        self._noted = self._arrivals = 0

    def note(self, promise: Record, steps: Records) -> None:
        """What the steps have booked for records that the join keeps."""
        numbers = steps["number"]
        if numbers.max(initial=-1) < 0:
            return
        arrivals = np.maximum.accumulate(np.maximum(numbers + 1, self._arrivals))
        self._arrivals = int(arrivals[-1])
        costs = _UNIT * steps["bad"] - round(_UNIT * promise.epsilon) * steps["counted"].astype(float)
        self._add("costs", numbers[costs != 0] * _KEYS + _OWN, costs[costs != 0])
        for name, changed in (("worse", costs > 0), ("better", costs < 0)):
            if (late := changed & ~steps["ends"]).any():
                self._add(name, numbers[late] * _KEYS + _OWN, abs(costs[late]))
                self._add(name, arrivals[late] * _KEYS + _ARRIVAL, -abs(costs[late]))

    def _add(self, name: str, keys: Ints, amounts: Floats) -> None:
        if len(keys):
            self._notes[name].append(Sequence(keys, amounts))
            self._noted += len(keys)

    def _now(self, name: str) -> Sequence:
        return self._held[name].plus(self._notes[name])

    def prepare(self, promise: Record, steps: Records) -> None:
        """Once labels come only with their records, the promise goes on by itself, from this debt."""
        holds = len(self._held["costs"].keys) or self._notes["costs"]
        if not (holds and (steps["books"] & (steps["number"] < 0)).any()):
            return
        costs = self._now("costs")
        promise.worst_window = self.worst(promise)
        promise.window_debt = costs.debts(_UNIT * promise.window_debt)[-1]
        self.settle(np.zeros(0, np.int64), self._arrivals)
        self._held["costs"] = Sequence()

    @property
    def is_crowded(self) -> bool:
        return len(self._notes["costs"]) > _MOST_NOTES or self._noted > _MOST_NOTED + len(
            self._held["costs"].keys
        )

    def settle(self, kept: Ints, arrivals: int) -> None:
        """Only the `kept` records' labels can still change."""
        self._held = {name: self._now(name).folded(kept, arrivals) for name in self._held}
        self._notes, self._noted, self._arrivals = {name: [] for name in self._held}, 0, arrivals

    def worst(self, promise: Record) -> float:
        return max(float(promise.worst_window), self._now("costs").greatest(_UNIT * promise.window_debt))

    def corrections(self) -> float:
        """R: the most cost that was still to be corrected at once, upwards and downwards."""
        return self._now("worse").greatest() + self._now("better").greatest()

    def copy(self) -> "Windows":
        twin = Windows()
        twin._held, twin._notes = (
            self._held.copy(),
            {name: notes.copy() for name, notes in self._notes.items()},
        )
        return twin

    def save(self) -> Arrays:
        saved: Arrays = {}
        for name in self._held:
            keys, amounts, worst = self._now(name)
            if len(keys) or worst:
                saved[f"windows.{name}.gaps"] = np.diff(keys, prepend=0)
                saved[f"windows.{name}.amounts"] = np.append(amounts, worst)
        return saved

    @classmethod
    def load(cls, saved: Arrays) -> Self:
        self = cls()
        for name in self._held:
            if f"windows.{name}.gaps" in saved:
                gaps, amounts = (
                    stored(saved, f"windows.{name}.gaps", "i8"),
                    stored(saved, f"windows.{name}.amounts", "f8"),
                )
                sound = len(gaps) + 1 == len(amounts) and (gaps >= 0).all() and (abs(amounts) < 1e30).all()
                require(sound and gaps.sum(dtype=float) < 2.0**62, f"windows.{name}", "is damaged")
                self._held[name] = Sequence(gaps.cumsum(), amounts[:-1], float(amounts[-1]))
        return self
