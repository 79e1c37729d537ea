"""What was predicted for each example of a batch, before it was learned."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from mistakebound.monitoring.reasons import Reasons
from mistakebound.numerics.arrays import Floats, Ints, Records


@dataclass(slots=True)
class Forecasts(ABC):
    records: Records
    beside: Floats  # As in the batch.
    class_names: list[str]
    reasons: dict[int, Reasons] | None = None  # By example, where they were asked for.
    weights: Floats | None = None  # As they counted in learning, for the join to keep.

    @property
    def probability(self) -> Floats:
        """Of the positive label, or of the likeliest class."""
        return self.records["probability"]

    @property
    def score(self) -> Floats:
        return self.records["score"]

    @property
    def known(self) -> Ints:
        """How many of each example's names the model had learned."""
        return self.records["known"]

    def __getitem__(self, examples: list[int]) -> Self:
        reasons = self.reasons and {i: self.reasons[j] for i, j in enumerate(examples) if j in self.reasons}
        chosen = np.arange(len(self.records))[examples]
        return replace(self, records=self.records.take(chosen), beside=self.beside[chosen], reasons=reasons)

    @property
    @abstractmethod
    def predictions(self) -> list[Any]:
        """Booleans, or the classes' names."""

    @property
    @abstractmethod
    def decisions(self) -> list[Any]:
        """Under a promise, the label to act on, or None to abstain."""

    @abstractmethod
    def distributions(self) -> dict[Any, Floats]:
        """By label, its probability for each example."""

    @abstractmethod
    def log_odds(self, towards: Ints) -> Floats:
        """Of the positive label, or for each example of the class that is predicted for the one named."""

    @abstractmethod
    def answers(self, ids: Iterable[object], model: int) -> list[dict[str, Any]]:
        """As the daemon serves them."""


def logit(chance: Floats) -> Floats:
    chance = chance.clip(1e-15, 1 - 1e-15)
    return np.log(chance / (1.0 - chance))
