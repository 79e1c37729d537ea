"""The learner: one model with its round, its promise, the watch on its fields, and its names."""

import threading
from collections.abc import Iterator, Set
from typing import Any, Self

import numpy as np

from mistakebound import kernels
from mistakebound.bounds import witnesses
from mistakebound.encoding.examples import Examples, Rows
from mistakebound.encoding.labels import ClassNames
from mistakebound.kernels import Kernel
from mistakebound.learner.again import Again
from mistakebound.learner.binary.round import BinaryRound
from mistakebound.learner.multiclass.round import MulticlassRound
from mistakebound.learner.names import Names
from mistakebound.learner.shared.forecasts import Forecasts
from mistakebound.learner.shared.loop import Batch
from mistakebound.learner.shared.report import Report
from mistakebound.learner.shared.round import Round
from mistakebound.learner.shared.state import NO_BUDGET, AnyModel, Rules
from mistakebound.learner.shared.tally import Counts
from mistakebound.learner.steps import at_once
from mistakebound.learner.weights import Weights
from mistakebound.monitoring.findings import Finding
from mistakebound.monitoring.reasons import Reasons
from mistakebound.monitoring.watch import Watch
from mistakebound.numerics.arrays import Arrays, Floats, Ints, Record, Records
from mistakebound.numerics.storage import require, stored
from mistakebound.promise import decision
from mistakebound.promise.windows import Windows
from mistakebound.settings import Settings
from mistakebound.theory.kernel import new_kernel

_NONE = np.zeros(0, np.uint64)


class Scorer:
    """It predicts and reports. One from `Learner.scorer` is a copy, for any thread, and cannot learn."""

    def __init__(self, settings: Settings, held: Round, watch: Watch, names: Names) -> None:
        self.settings, self._round, self._watch = settings, held, watch
        self._names = names
        self.prior = 0.0  # For questions, as in a step.
        self._scratch_space = threading.Lock()
        self.windows = Windows()

    @property
    def model(self) -> AnyModel:
        return self._round.model

    @property
    def classes(self) -> ClassNames | None:
        return self._round.classes

    @property
    def receipt(self) -> np.dtype[Any]:
        """The type of what is kept of a forecast, until its label comes."""
        return self._round.FORECAST

    @property
    def rounds(self) -> int:
        return int(self.model.memory.tally.rounds)

    def predict(self, examples: Examples, explain: int = 0, promise: Record = None) -> Forecasts:
        """Labels are not read. Each gets `explain` reasons.

        With a `promise` of the caller's own, they are records and no mere questions, and it keeps the score.
        """
        batch = self._ask(examples.with_labels(np.zeros(len(examples))).rows, self._fields(examples))
        batch.steps["serves"] = promise is not None
        self._decide(batch, promise)
        forecasts = self._round.forecasts(batch)
        if explain and len(examples):
            forecasts.reasons = self._watch.explain(examples, 0, len(examples), explain, self._log_odds)
        return forecasts

    def report(self, fields: bool = True) -> Report:
        """The fields' importance takes some milliseconds."""
        keys, common = self.model.memory.features.vocabulary.slots["key"], self._watch.common()
        found = self._round.report(self.settings, lambda slot: self._names.shown(slot, keys, common))
        found["promise"] = decision.report(self.model.memory.promise, self.windows)
        found["fields"] = self._watch.fields(self._log_odds) if fields else []
        for field in found["fields"]:
            field["warned"] &= not self.settings.is_history(field["name"])
        found["warnings"] = [finding.text() for finding in self.findings()]
        return found

    def findings(self) -> Iterator[Finding]:
        return self._watch.findings(self.settings.is_history)

    def known_fields(self) -> Set[str]:
        """Those that it has learned from."""
        return self._names.fields(self.common_fields())

    def common_fields(self) -> set[str]:
        return set(self._watch.common().values())

    def usual_fields(self) -> set[str]:
        return self._watch.usual()

    def _ask(self, rows: Rows, fields: Ints = _NONE) -> Batch:
        batch = self._round.new_batch(rows, fields, at_once(rows.labels, True), None)
        batch.steps["prior"] = self.prior
        with self._scratch_space:
            self._round.advance(batch, 0, len(rows.labels))
        return batch

    def _fields(self, examples: Examples) -> Ints:
        return examples.owners[examples.name_numbers] if self.settings.label_wait else _NONE

    def _log_odds(self, rows: Rows, towards: Ints) -> Floats:
        return self._round.forecasts(self._ask(rows)).log_odds(towards)

    def _decide(self, batch: Batch, promise: Record = None) -> None:
        if self.settings.promise:
            model, steps = self._round.model, batch.steps
            labels, earlier = (self._round.outcomes(batch, steps[name]) for name in ("label", "booked"))
            promise = model.memory.promise if promise is None else promise
            decision.run(promise, batch.forecasts, steps, labels, earlier, model.rules.window)


class Learner(Scorer):
    """One thread owns it. Results never depend on how the examples are cut into batches."""

    def __init__(
        self, settings: Settings | None = None, saved: Arrays | None = None, kernel: Kernel | None = None
    ) -> None:
        settings = settings or Settings()
        names = Names.load(saved, whole_witness=settings.scale == "none")
        kind = MulticlassRound if settings.multiclass else BinaryRound
        super().__init__(
            settings,
            kind(_rules(settings, kernel), settings, saved, len(names)),
            Watch.load(saved or {}),
            names,
        )
        self._last: Examples | None = None
        self._again: Again | None = None
        self._weights = Weights.load(saved, self.model.memory.status)
        if not decision.adopt(self.model.memory.promise, settings, self._round.pasts()):
            self.windows = Windows.load(saved or {})

    def run(
        self,
        examples: Examples,
        steps: Records | None = None,
        receipts: Records | None = None,
        explain: int = 0,
    ) -> Forecasts:
        """Take a step for each example. One has a label only if its step learns it.

        With no `steps`, each is predicted and then learned, and one that has no label is a question.
        """
        steps = at_once(examples.labels, True) if steps is None else steps
        examples = self._weights.limited(examples, steps)
        batch, done = self._round.new_batch(examples.rows, self._fields(examples), steps, receipts), 0
        reasons: dict[int, Reasons] = {}
        for i in steps["serves"].nonzero()[0].tolist() if explain else ():
            self._advance(examples, batch, done, done := i)
            reasons |= self._watch.explain(examples, i, i + 1, explain, self._log_odds)
        self._advance(examples, batch, done, len(steps))
        self._conclude(examples, batch)
        if receipts is not None:
            batch.forecasts[: len(steps)][steps["answered"]] = batch.forecasts[
                steps["served"][steps["answered"]]
            ]
        forecasts = self._round.forecasts(batch)
        forecasts.reasons, forecasts.weights = reasons if explain else None, examples.rows.weights
        return forecasts

    def run_again(self, examples: Examples) -> Forecasts:
        """As `run`, but quicker if the last call had these examples, with other values, labels and weights.

        It writes over their weights, and the next call over its forecasts.
        """
        if examples is not self._last:
            self._last, self._again = examples, None
            return self.run(examples)
        again, classes = self._again, self._round.classes
        if again is None or (classes and len(classes.names) != again.batch.beside.shape[1]):
            steps = at_once(examples.labels, True)
            batch = self._round.new_batch(examples.rows, self._fields(examples), steps, None)
            again = self._again = Again(batch, self._round.forecasts(batch))
        again.renew()
        batch = again.batch
        self._weights.limit(examples.rows.weights, batch.steps)
        self._advance(examples, batch, 0, len(batch.steps))
        self._conclude(examples, batch)
        return again.forecasts

    def _conclude(self, examples: Examples, batch: Batch) -> None:
        self._names.note(examples, batch.slots)
        if self.settings.promise:
            self.windows.prepare(self.model.memory.promise, batch.steps)
            self._decide(batch)
            self.windows.note(self.model.memory.promise, batch.steps)

    def _advance(self, examples: Examples, batch: Batch, first: int, end: int) -> None:
        self._round.advance(batch, first, end)
        self._watch.run(examples, batch.steps, first, end)

    def counts(self) -> Counts:
        memory = self.model.memory
        return Counts(*memory.tally.item(), int(memory.features.vocabulary.counts.recycled))  # type: ignore[call-arg]

    def scorer(self) -> Scorer:
        copy = Scorer(self.settings, self._round.for_scoring(), self._watch.copy(), self._names.copy())
        copy.windows = self.windows.copy()
        return copy

    def reconfigure(self, settings: Settings) -> None:
        """Take new values of the settings that are not fixed. The bounds stay valid."""
        self.settings = settings
        self._watch.forget({*settings.ignore, settings.id or "", settings.weight or ""} - {""})
        self._round.change_rules(_rules(settings, self.model.rules.kernel), settings)
        if decision.adopt(self.model.memory.promise, settings, self._round.pasts()):
            self.windows = Windows()

    def save(self) -> Arrays:
        """Everything that shapes a later result, as plain arrays. Equal states give equal arrays."""
        parts = self._round, self._watch, self._weights, self.windows, self._names
        return {name: array for part in parts for name, array in part.save().items()}

    @classmethod
    def load(cls, settings: Settings, saved: Arrays) -> Self:
        """The learner that `save` described, under the settings that it had. Raises ValueError for damage."""
        kernel = None
        require(saved, "names.owners", "is missing")
        if settings.kernel == "designed":
            coefficients = stored(saved, "kernel.coefficients", "f8")
            usable = (
                0 < (settings.gamma or 0) < 1 <= (settings.alpha or 0) and (abs(coefficients) < 1e100).all()
            )
            require(usable and abs(coefficients).sum() > 1e-100, "the designed kernel", "is out of range")
            kernel = kernels.polynomial_kernel(coefficients)
        return cls(settings, saved, kernel)


def _rules(settings: Settings, kernel: Kernel | None = None) -> Rules:
    """The settings as compiled code reads them. A saved kernel is passed in, not designed again."""
    kernel = kernel or new_kernel(settings.kernel, settings.gamma, settings.alpha)
    gammas = {"theorem10": witnesses.GAMMAS, "designed": [settings.gamma], "rbf": []}[settings.kernel]
    return Rules(
        kernel=kernel,
        standard=settings.scale == "standard",
        budget=int(settings.budget or NO_BUDGET),
        readout=bool(settings.readout) and settings.budget is not None,
        window=min(int(settings.window), 1 << 60),
        threshold=float(settings.threshold),
        gammas=np.array(gammas, dtype=float),
    )
