"""What a learner needs of a kind of round, and what the kinds share."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from copy import copy
from typing import Any, ClassVar, Self

import numpy as np

from mistakebound.encoding.examples import Rows
from mistakebound.encoding.labels import ClassNames
from mistakebound.features.vocabulary import new_index
from mistakebound.forest.forest import Forest
from mistakebound.learner.shared import budget, epochs, growth
from mistakebound.learner.shared.forecasts import Forecasts
from mistakebound.learner.shared.loop import Batch
from mistakebound.learner.shared.report import Report
from mistakebound.learner.shared.state import AnyModel, Rules, for_scoring
from mistakebound.numerics.arrays import Arrays, Ints, Records, copied, fill
from mistakebound.numerics.pinning import Pin
from mistakebound.promise.start import Past
from mistakebound.settings import Settings


class Round(ABC):
    """It holds one model. Compiled code cannot allocate, so what needs new memory happens here."""

    FORECAST: ClassVar[np.dtype[Any]]
    # It returns the next example to take, and whether it has paused. If not, it lacks room for that one.
    LOOP: ClassVar[Any]
    FOREST: ClassVar[type[Forest]]
    classes: ClassNames | None = None
    forest: Forest | None

    def adopt(self, model: AnyModel) -> None:
        """Take up a model whose arrays are new."""
        self.model, self._index = model, new_index(model.memory.features.vocabulary)
        self._pause_at, self._loop = self._next_pause(), Pin(self.LOOP)

    def new_batch(self, rows: Rows, fields: Ints, steps: Records, receipts: Records | None) -> Batch:
        count = len(steps)
        forecasts = np.zeros(count + (0 if receipts is None else len(receipts)), self.FORECAST)
        if receipts is not None:
            forecasts[count:] = receipts
        beside = np.zeros((count, len(self.classes.names) if self.classes else 1))
        return Batch(rows, fields, np.zeros(len(rows.keys), np.int32), forecasts, steps, beside)

    def advance(self, batch: Batch, first: int, end: int) -> None:
        """Predict these examples in order, and learn each that has a label."""
        if self.forest:  # It depends on nothing else, so it can run ahead.
            self.forest.run(batch.rows, batch.steps, first, end, batch.beside)
        while first < end:
            first, paused = self._loop(self.model, self._index, batch, first, end, self._pause_at)
            if paused:
                self._between_rounds()
                if self.model.memory.tally.rounds == self.model.memory.epoch.end:
                    self._close_epoch()
                    self.model = epochs.begin(self.model)
                self._pause_at = self._next_pause()
            elif first < end:
                names = int(batch.rows.starts[first + 1] - batch.rows.starts[first])
                self.adopt(
                    growth.with_room_for(self.model, names, self._build(int(batch.rows.labels[first])))
                )

    def change_rules(self, rules: Rules, settings: Settings) -> None:
        """A new budget begins a new epoch, so the sharp bound assumes nothing of the change."""
        self.forest = (self.forest or self.FOREST()) if settings.trees else None
        old, memory = self.model.rules, self.model.memory
        self.model = self.model._replace(rules=rules)
        if (rules.budget, rules.readout) != (old.budget, old.readout):
            if memory.epoch.start and memory.epoch.rounds:
                self._close_epoch()
            self.model = self._within_budget(self.model._replace(rules=old), rules)
            fill(self.model.memory.budget_mark, self.model.memory.tally)
            size = int(self.model.points.counts.points)
            self.model = epochs.begin(budget.moved(self.model, rules, size, self._build()))
        self.adopt(self.model)

    def for_scoring(self) -> Self:
        """A copy that can predict and report."""
        twin = copy(self)
        twin.model, twin._index = for_scoring(self.model), copied(self._index)
        twin._loop, twin.forest = Pin(self.LOOP), self.forest and self.forest.for_scoring()
        return twin

    def pasts(self) -> Iterable[Past]:
        """What it has served, for a new promise to start from, if it keeps that."""
        return ()

    @abstractmethod
    def __init__(self, rules: Rules, settings: Settings, saved: Arrays | None = None, names: int = 1) -> None:
        """Raises ValueError for damage in what was saved."""

    @abstractmethod
    def forecasts(self, batch: Batch) -> Forecasts:
        """The batch's own."""

    @abstractmethod
    def outcomes(self, batch: Batch, labels: Ints) -> Ints:
        """A label for each step, as a promise reads it: 1, −1, or 0 for none."""

    @abstractmethod
    def report(self, settings: Settings, name_of: Callable[[int], str]) -> Report: ...

    @abstractmethod
    def save(self) -> Arrays: ...

    @abstractmethod
    def _build(self, label: int = 0) -> growth.Build:
        """What makes a model of this kind, with room for this label."""

    @abstractmethod
    def _within_budget(self, model: AnyModel, rules: Rules) -> AnyModel:
        """The model under these rules, with its support set cut to fit."""

    @abstractmethod
    def _close_epoch(self) -> None: ...

    @abstractmethod
    def _next_pause(self) -> int: ...

    @abstractmethod
    def _between_rounds(self) -> None: ...
