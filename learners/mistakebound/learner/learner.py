"""The learner: one model with its round, its promise, the watch on its fields, and its names."""

import threading
from dataclasses import replace
from typing import Any, Self

import numpy as np

from mistakebound import kernels, schema
from mistakebound.bounds import witnesses
from mistakebound.encoding.examples import UNLABELLED, Examples, Rows, field_of, shortened
from mistakebound.encoding.labels import ClassNames
from mistakebound.kernels import Kernel
from mistakebound.learner.binary.round import BinaryRound
from mistakebound.learner.multiclass.round import MulticlassRound
from mistakebound.learner.shared.forecasts import Forecasts
from mistakebound.learner.shared.loop import Batch
from mistakebound.learner.shared.report import Report
from mistakebound.learner.shared.round import Round, Served
from mistakebound.learner.shared.state import NO_BUDGET, AnyModel, Rules
from mistakebound.learner.shared.tally import Counts
from mistakebound.monitoring.reasons import Reasons
from mistakebound.monitoring.watch import Watch
from mistakebound.numerics.arrays import Arrays, Floats, Ints
from mistakebound.numerics.storage import load_texts, require, save_texts, stored
from mistakebound.promise import decision
from mistakebound.promise.decision import Waits
from mistakebound.settings import FIRST_READING, Settings
from mistakebound.theory.kernel import new_kernel


class Scorer:
    """It predicts and reports. One from `Learner.scorer` is a copy, for any thread, and cannot learn."""

    def __init__(self, settings: Settings, held: Round, watch: Watch, names: list[str]) -> None:
        self.settings, self._round, self._watch = settings, held, watch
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
        if self.settings.promise:
            promise = self._round.model.memory.promise
            decision.run(promise, forecasts.records, np.arange(count), rows.labels, [], None, 1)
        return forecasts

    def report(self, fields: bool = True) -> Report:
        """The fields' importance takes some milliseconds."""
        found = self._round.report(self.settings, self._names)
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
        self, settings: Settings | None = None, saved: Arrays | None = None, kernel: Kernel | None = None
    ) -> None:
        settings, names = settings or Settings(), load_texts("names", saved) if saved else [""]
        kind = MulticlassRound if settings.multiclass else BinaryRound
        super().__init__(
            settings,
            kind(_rules(settings, kernel), settings, saved, len(names)),
            Watch.load(saved or {}),
            names,
        )
        decision.adopt(self.model.memory.promise, settings)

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
        if self.settings.promise:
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
        return Scorer(self.settings, self._round.for_scoring(), self._watch.copy(), self._names.copy())

    def reconfigure(self, settings: Settings) -> None:
        """Take new values of the settings that are not fixed. The bounds stay valid."""
        for name in ("scale", "kernel", "gamma", "alpha", "multiclass", "reading"):
            if getattr(settings, name) != getattr(self.settings, name):
                raise ValueError(f"a model's {name} cannot change")
        self.settings = settings
        self._round.change_rules(_rules(settings, self.model.rules.kernel), settings)
        decision.adopt(self.model.memory.promise, settings)

    def save(self) -> Arrays:
        """Everything that shapes a later result, as plain arrays. Equal states give equal arrays."""
        return self._round.save() | self._watch.save() | save_texts("names", self._names)

    @classmethod
    def load(cls, settings: Settings, saved: Arrays, version: int = schema.VERSION) -> Self:
        """The learner that `save` described, under the settings that it had. Raises ValueError for damage."""
        saved, kernel = schema.migrated(saved, version), None
        require(saved, "names.text", "is missing")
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
        robust=settings.reading > FIRST_READING,
        budget=int(settings.budget or NO_BUDGET),
        readout=bool(settings.readout) and settings.budget is not None,
        window=min(int(settings.window), 1 << 60),
        threshold=float(settings.threshold),
        gammas=np.array(gammas, dtype=float),
    )
