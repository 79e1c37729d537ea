"""The learner: it feeds batches to the compiled loop, and does between rounds what needs new memory."""

import threading
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from mistakebound import kernels, schema
from mistakebound.bounds import tight, witnesses
from mistakebound.config import FIRST_READING, FIXED, Config
from mistakebound.encoding.examples import Examples, keys_of
from mistakebound.features.vocabulary import new_index
from mistakebound.kernels import Kernel
from mistakebound.model import epochs, growth, loop, rebudget, report
from mistakebound.model.report import Report
from mistakebound.model.soundness import require
from mistakebound.model.state import NO_BUDGET, Model, Rules, for_scoring
from mistakebound.model.tally import Counts
from mistakebound.numerics.arrays import Arrays, Ints, Records, copied
from mistakebound.predictors import decision
from mistakebound.predictors.blend import FORECAST
from mistakebound.predictors.decision import Waits
from mistakebound.theory.kernel import new_kernel

# By example, what was served for one whose label is late: a receipt, or an earlier example of the batch.
Served = Mapping[int, bytes | int]

_NAME_LENGTH = 100  # Names are kept only to be shown.


@dataclass(frozen=True, slots=True)
class Forecasts:
    """What was predicted for each example, before it was learned."""

    records: Records

    @property
    def probability(self) -> Any:
        return self.records["probability"]

    @property
    def positive(self) -> Any:
        return self.records["positive"] != 0

    @property
    def score(self) -> Any:
        return self.records["score"]

    @property
    def decisions(self) -> list[bool | None]:
        """Under a promise, the label to act on, or None to abstain."""
        return [(None, True, False)[decided] for decided in self.records["decision"].tolist()]

    def __getitem__(self, examples: list[int] | slice) -> "Forecasts":
        return Forecasts(self.records[examples])

    def receipts(self) -> list[bytes]:
        """Opaque bytes, to hand back as `served` with each one's label."""
        return schema.write_receipts(self.records)

    def with_scores_of(self, other: "Forecasts") -> "Forecasts":
        records = self.records.copy()
        records["score"] = other.score
        return Forecasts(records)


class Learner:
    """One model. Results never depend on how the examples are cut into batches."""

    def __init__(self, config: Config | None = None) -> None:
        self.config = config or Config()
        rules = _rules(self.config)
        self._names = [""]  # By slot.
        self._adopt(growth.new_model(rules, growth.room_for(rules)))

    def _adopt(self, model: Model) -> None:
        self.model = model
        self._index = new_index(model.memory.features.vocabulary)
        decision.adopt(model.memory.promise, self.config)
        self._plan_pause()

    def run(
        self,
        examples: Examples,
        served: Served | None = None,
        shown: Forecasts | None = None,
        waits: Waits | None = None,
    ) -> Forecasts:
        """Predict each example, then learn it if it has a label.

        `shown` is what another learner has served for these examples, in this one's place. With `waits`, the
        examples are a stream's records. Without, one that has no label is a question.
        """
        rows = examples.rows
        batch, done = _batch(examples, served, shown), 0
        while done < len(examples):
            done, paused = loop.run(self.model, self._index, batch, done, self._pause_at)
            if paused:
                self._between_rounds()
            elif done < len(examples):
                self._adopt(growth.with_room_for(self.model, int(rows.starts[done + 1] - rows.starts[done])))
        self._note_names(examples, batch.slots)
        if self.config.promise:
            promise, window = self.model.memory.promise, self.model.rules.window
            decision.run(
                promise, batch.forecasts, batch.served, rows.labels, list(served or ()), waits, window
            )
        own = Forecasts(batch.forecasts[:done])
        return Forecasts(batch.forecasts[done : 2 * done]).with_scores_of(own) if shown else own

    def _between_rounds(self) -> None:
        memory, gammas, rounds = self.model.memory, self.model.rules.gammas, self._pause_at
        if rounds == witnesses.next_freeze(rounds - 1) and len(gammas):
            tight.restart(memory.sums, witnesses.freeze(memory.witnesses, gammas, rounds))
        if rounds == memory.epoch.end:
            epochs.close(self.model)
            self.model = epochs.begin(self.model)
        self._plan_pause()

    def _plan_pause(self) -> None:
        memory = self.model.memory
        self._pause_at = min(int(memory.epoch.end), witnesses.next_freeze(int(memory.tally.rounds)))

    def _note_names(self, examples: Examples, slots: Ints) -> None:
        new = (slots < 0).nonzero()[0]
        if not len(new):
            return
        for slot, number in zip((-slots[new]).tolist(), examples.name_numbers[new].tolist(), strict=True):
            self._names[slot : slot + 1] = [_shortened(examples.names[number])]

    def counts(self) -> Counts:
        memory = self.model.memory
        return Counts(*memory.tally.item(), int(memory.features.vocabulary.counts.recycled))  # type: ignore[call-arg]

    def report(self) -> Report:
        return report.report(self.model, self.config, self._names)

    def scorer(self) -> "Scorer":
        return Scorer(for_scoring(self.model), copied(self._index), self.config, self._names.copy())

    def reconfigure(self, config: Config) -> None:
        """Take a new budget, window, threshold, readout or promise. The bounds stay valid."""
        for name in (*FIXED, "reading"):
            if getattr(config, name) != getattr(self.config, name):
                raise ValueError(f"a model's {name} cannot change")
        self.config = config
        self._adopt(rebudget.under_rules(self.model, _rules(config, self.model.rules.kernel)))

    def save(self) -> Arrays:
        """Everything that shapes a later result, as plain arrays. Equal states give equal arrays."""
        return schema.save(self.model, self._names)

    @classmethod
    def load(cls, config: Config, saved: Arrays, version: int = schema.VERSION) -> Self:
        """The learner that `save` described, under the config that it had. Raises ValueError for damage."""
        saved, kernel = schema.migrated(saved, version), None
        if config.kernel == "designed":
            coefficients = schema.stored(saved, "kernel.coefficients", "f8")
            usable = 0 < (config.gamma or 0) < 1 <= (config.alpha or 0) and (abs(coefficients) < 1e100).all()
            require(usable and abs(coefficients).sum() > 1e-100, "the designed kernel", "is out of range")
            kernel = kernels.polynomial_kernel(coefficients)
        learner = cls.__new__(cls)
        learner.config = config
        model, learner._names = schema.load(_rules(config, kernel), saved)
        learner._adopt(model)
        return learner


class Scorer:
    """A copy of a model as it was. It predicts and reports from any thread, and cannot learn."""

    def __init__(self, model: Model, index: Any, config: Config, names: list[str]) -> None:
        self._model, self._index, self._config, self._names = model, index, config, names
        self._scratch_space = threading.Lock()

    def predict(self, examples: Examples, shown: Forecasts | None = None) -> Forecasts:
        """`shown` is as for `Learner.run`."""
        batch = _batch(examples.with_labels(np.zeros(len(examples))))
        with self._scratch_space:
            loop.run(self._model, self._index, batch, 0, 0)
        forecasts = shown.with_scores_of(Forecasts(batch.forecasts)) if shown else Forecasts(batch.forecasts)
        if self._config.promise:
            decision.run(
                self._model.memory.promise, forecasts.records, batch.served, batch.rows.labels, [], None, 1
            )
        return forecasts

    def report(self) -> Report:
        return report.report(self._model, self._config, self._names)


def _batch(examples: Examples, served: Served | None = None, shown: Forecasts | None = None) -> loop.Batch:
    """Its forecasts are the learner's own, then those shown in their place, then the receipts'."""
    count = len(examples)
    forecasts, judged = np.zeros(count, FORECAST), np.arange(count)
    if shown:
        forecasts, judged = np.concatenate([forecasts, shown.records], dtype=FORECAST), judged + count
    if served:
        receipts = {example: kept for example, kept in served.items() if isinstance(kept, bytes)}
        earlier = {example: kept for example, kept in served.items() if not isinstance(kept, bytes)}
        judged[list(earlier)] = judged[list(earlier.values())]
        judged[list(receipts)] = len(forecasts) + np.arange(len(receipts))
        forecasts = np.concatenate([forecasts, schema.read_receipts(list(receipts.values()))], dtype=FORECAST)
    return loop.Batch(examples.rows, np.zeros(len(examples.rows.keys), np.int32), forecasts, judged)


def _rules(config: Config, kernel: Kernel | None = None) -> Rules:
    """The settings as compiled code reads them. A saved kernel is passed in, not designed again."""
    kernel = kernel or new_kernel(config.kernel, config.gamma, config.alpha)
    gammas = {"theorem10": witnesses.GAMMAS, "designed": [config.gamma], "rbf": []}[config.kernel]
    return Rules(
        kernel=kernel,
        standard=config.scale == "standard",
        budget=int(config.budget or NO_BUDGET),
        readout=bool(config.readout) and config.budget is not None,
        window=min(int(config.window), 1 << 60),
        threshold=float(config.threshold),
        gammas=np.array(gammas, dtype=float),
    )


def _shortened(name: str) -> str:
    """Short, and still distinct from every other name."""
    return (
        name if len(name) <= _NAME_LENGTH else f"{name[: _NAME_LENGTH - 17]}…{int(keys_of([name])[0]):016x}"
    )


def _unpickle(config: dict[str, Any], saved: Arrays) -> Learner:
    """Named by the pickles of version 0.1.0."""
    return Learner.load(Config(**config, reading=FIRST_READING), saved, 1)
