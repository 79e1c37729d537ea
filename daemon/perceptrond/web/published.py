"""What the loop publishes and the web server reads. Values are replaced whole, so readers need no lock."""

import time
from collections.abc import Callable
from typing import NamedTuple

from mistakebound.model.frozen import Frozen
from perceptrond.counters import Counters
from perceptrond.kafka.delivering import Courier
from perceptrond.settings import GroupSettings
from perceptrond.web.given import GivenAnswers

# How often a loop publishes a model that is changing: what /predict sees is at most a second old.
PUBLISH_SECONDS = 0.5
# A loop that has not turned for this long is stuck: /healthz says so.
STUCK_SECONDS = 60.0
# Before its first turn it may have to compile, on a small share of a slow processor.
START_SECONDS = 1800.0


class Routine(str):
    """A reason for not being ready that is a step of a healthy start or stop. Any other is trouble."""


class Inlet(NamedTuple):
    """The way into a group's input topics."""

    group: GroupSettings
    courier: Courier


class Board:
    def __init__(self, models: int = 1, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._last_turn, self._has_turned = clock(), False
        self.counters = [Counters() for _ in range(models)]
        self.owned: dict[int, Frozen] = {}
        self.followed: dict[int, Frozen] = {}  # Other processes' models, as last committed.
        self.not_ready: str | None = Routine("starting")
        self.note: str | None = None  # A line about the source, for the status page.
        self.broker_up: bool | None = None  # None where there is no broker.
        self.lag: dict[tuple[int, str, int], int] = {}  # By model, topic and partition.
        self.last_commit: dict[int, float] = {}  # Unix time, by model.
        self.checkpoints: dict[int, list[float]] = {}  # Their Unix times, by model, oldest first.
        self.partitions: int | None = None  # The input topic's, as last seen.
        self.label_partitions = 1  # Those of the topic that takes labels.
        self.inlet: Inlet | None = None  # None where there is no broker.
        self.answers = GivenAnswers()
        self.awaiting_registry: dict[int, str] = {}  # Why the schema registry holds a model up.

    def beat(self) -> None:
        """Record that the loop has turned."""
        self._last_turn, self._has_turned = self._clock(), True

    def seconds_since_turn(self) -> float:
        return self._clock() - self._last_turn

    def is_turning(self) -> bool:
        return self.seconds_since_turn() < (STUCK_SECONDS if self._has_turned else START_SECONDS)

    def publish(self, model: int, view: Frozen) -> None:
        self.owned = {**self.owned, model: view}

    def withdraw(self, model: int) -> None:
        self.owned = {number: view for number, view in self.owned.items() if number != model}

    def view(self, model: int) -> Frozen | None:
        """The freshest copy of a model that this process has."""
        return self.owned.get(model) or self.followed.get(model)

    def to_relearn(self, model: int) -> int:
        """The offsets that are left after an undo or a restore."""
        view = self.view(model)
        return view.place.to_relearn() if view and view.place else 0

    def partitions_of(self, model: int) -> list[int] | None:
        """The input's partitions that feed a model, or None if they are not known."""
        return None if self.partitions is None else list(range(model, self.partitions, len(self.counters)))
