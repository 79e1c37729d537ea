"""The learner: one model with its round, its promise, the watch on its fields, and its names."""

import threading
from dataclasses import replace
from typing import Any, Self

import numpy as np

from mistakebound import kernels, schema
from mistakebound.bounds import witnesses
from mistakebound.config import FIRST_READING, FIXED, Config
from mistakebound.encoding.examples import UNLABELLED, Examples, Rows, field_of, shortened
from mistakebound.encoding.labels import ClassNames
from mistakebound.kernels import Kernel
from mistakebound.model.loop import Batch
from mistakebound.model.report import Report
from mistakebound.model.state import NO_BUDGET, AnyModel, Rules
from mistakebound.model.tally import Counts
from mistakebound.monitoring.reasons import Reasons
from mistakebound.monitoring.watch import Watch
from mistakebound.numerics.arrays import Arrays, Floats, Ints
from mistakebound.numerics.storage import load_texts, require, save_texts, stored
from mistakebound.predictors import decision
from mistakebound.predictors.decision import Waits
from mistakebound.rounds.binary import BinaryRound
from mistakebound.rounds.contract import Round, Served
from mistakebound.rounds.forecasts import Forecasts
from mistakebound.rounds.multiclass import MulticlassRound
from mistakebound.theory.kernel import new_kernel


class Scorer:
    """It predicts and reports. One from `Learner.scorer` is a copy, for any thread, and cannot learn."""

    def __init__(self, config: Config, held: Round, watch: Watch, names: list[str]) -> None:
        self.config, self._round, self._watch = config, held, watch
        self._names = names  # By slot. They are kept only to be shown.
        self._scratch_space = threading.Lock()

    def predict(
        self, examples: Examples, shown: Forecasts | None = None, explain: int = 0, whole: bool = False
    ) -> Forecasts:
        """Labels are not read. `shown` and `explain` are as for `Learner.run`. `whole` lists every class."""
        count = len(examples)
        rows = examples.with_labels(np.zeros(count)).rows
        with self._scratch_space:
            forecasts = self._round.ask(rows, whole)
        if explain and count:
            forecasts.reasons = self._watch.explain(examples, 0, count, explain, self._log_odds)
        forecasts = shown.with_scores_of(forecasts) if shown else forecasts
        if self.config.promise:
            promise = self._round.model.memory.promise
            decision.run(promise, forecasts.records, np.arange(count), rows.labels, [], None, 1)
        return forecasts

    def report(self, fields: bool = True) -> Report:
        """The fields' importance takes some milliseconds."""
        found = self._round.report(self.config, self._names)
        found["fields"], found["warnings"] = self.fields() if fields else [], self.warnings()
        return found

    def fields(self) -> list[dict[str, Any]]:
        return self._watch.fields(self._log_odds)

    def warnings(self) -> list[str]:
        return list(self._watch.warnings())

    def known_fields(self) -> set[str]:
        """Those that it has learned from."""
        return {*self._names[1:], *map(field_of, self._names[1:])}

    def _log_odds(self, rows: Rows, towards: Ints) -> Floats:
        with self._scratch_space:
            return self._round.ask(rows, whole=True).log_odds(towards)


class Learner(Scorer):
    """One thread owns it. Results never depend on how the examples are cut into batches."""

    def __init__(
        self, config: Config | None = None, saved: Arrays | None = None, kernel: Kernel | None = None
    ) -> None:
        config, names = config or Config(), load_texts("names", saved) if saved else [""]
        kind = MulticlassRound if config.multiclass else BinaryRound
        super().__init__(
            config, kind(_rules(config, kernel), config, saved, len(names)), Watch.load(saved or {}), names
        )
        decision.adopt(self.model.memory.promise, config)

    @property
    def model(self) -> AnyModel:
        return self._round.model

    @property
    def classes(self) -> ClassNames | None:
        """For the encoder that reads its labels."""
        return self._round.classes

    def run(
        self,
        examples: Examples,
        served: Served | None = None,
        shown: Forecasts | None = None,
        waits: Waits | None = None,
        explain: int = 0,
        whole: bool = False,
    ) -> Forecasts:
        """Predict each example, then learn it if it has a label.

        `shown` is what another learner has served for these examples, in this one's place. With `waits`, the
        examples are a stream's records, but for those in `served`. Without, one that has no label is a
        question. Each record gets `explain` reasons.
        """
        count, batch = len(examples), self._round.new_batch(examples.rows, served, shown, whole)
        arrived = examples.labels != UNLABELLED if waits is None else np.ones(count, bool)
        if served:
            arrived[list(served)] = False
        reasons: dict[int, Reasons] = {}
        done = 0
        for i in arrived.nonzero()[0].tolist() if explain else ():
            self._advance(examples, batch, arrived, done, done := i)
            reasons |= self._watch.explain(examples, i, i + 1, explain, self._log_odds)
        self._advance(examples, batch, arrived, done, count)
        self._note_names(examples, batch.slots)
        if self.config.promise:
            promise, window, labels = (
                self.model.memory.promise,
                self.model.rules.window,
                self._round.outcomes(batch),
            )
            decision.run(promise, batch.forecasts, batch.served, labels, list(served or ()), waits, window)
        own = self._round.forecasts(batch)
        own.reasons = reasons if explain else None
        return (
            replace(shown, records=batch.forecasts[count : 2 * count]).with_scores_of(own) if shown else own
        )

    def _advance(self, examples: Examples, batch: Batch, arrived: Ints, first: int, end: int) -> None:
        self._round.advance(batch, first, end)
        self._watch.run(examples, arrived, first, end)

    def _note_names(self, examples: Examples, slots: Ints) -> None:
        new = (slots < 0).nonzero()[0]
        if not len(new):
            return
        for slot, number in zip((-slots[new]).tolist(), examples.name_numbers[new].tolist(), strict=True):
            self._names[slot : slot + 1] = [shortened(examples.names[number])]

    def is_receipt(self, data: bytes) -> bool:
        return self._round.is_receipt(data)

    def counts(self) -> Counts:
        memory = self.model.memory
        return Counts(*memory.tally.item(), int(memory.features.vocabulary.counts.recycled))  # type: ignore[call-arg]

    def scorer(self) -> Scorer:
        return Scorer(self.config, self._round.for_scoring(), self._watch.copy(), self._names.copy())

    def reconfigure(self, config: Config) -> None:
        """Take new values of the settings that are not fixed. The bounds stay valid."""
        for name in (*FIXED, "reading"):
            if getattr(config, name) != getattr(self.config, name):
                raise ValueError(f"a model's {name} cannot change")
        self.config = config
        self._round.change_rules(_rules(config, self.model.rules.kernel), config)
        decision.adopt(self.model.memory.promise, config)

    def save(self) -> Arrays:
        """Everything that shapes a later result, as plain arrays. Equal states give equal arrays."""
        return self._round.save() | self._watch.save() | save_texts("names", self._names)

    @classmethod
    def load(cls, config: Config, saved: Arrays, version: int = schema.VERSION) -> Self:
        """The learner that `save` described, under the config that it had. Raises ValueError for damage."""
        saved, kernel = schema.migrated(saved, version), None
        require(saved, "names.text", "is missing")
        if config.kernel == "designed":
            coefficients = stored(saved, "kernel.coefficients", "f8")
            usable = 0 < (config.gamma or 0) < 1 <= (config.alpha or 0) and (abs(coefficients) < 1e100).all()
            require(usable and abs(coefficients).sum() > 1e-100, "the designed kernel", "is out of range")
            kernel = kernels.polynomial_kernel(coefficients)
        return cls(config, saved, kernel)


def _rules(config: Config, kernel: Kernel | None = None) -> Rules:
    """The settings as compiled code reads them. A saved kernel is passed in, not designed again."""
    kernel = kernel or new_kernel(config.kernel, config.gamma, config.alpha)
    gammas = {"theorem10": witnesses.GAMMAS, "designed": [config.gamma], "rbf": []}[config.kernel]
    return Rules(
        kernel=kernel,
        standard=config.scale == "standard",
        robust=config.reading > FIRST_READING,
        budget=int(config.budget or NO_BUDGET),
        readout=bool(config.readout) and config.budget is not None,
        window=min(int(config.window), 1 << 60),
        threshold=float(config.threshold),
        gammas=np.array(gammas, dtype=float),
    )


def _unpickle(config: dict[str, Any], saved: Arrays) -> Learner:
    """Named by the pickles of version 0.1.0."""
    return Learner.load(Config(**config, reading=FIRST_READING), saved, 1)
