"""The round for more than two classes."""

from collections.abc import Callable, Iterable
from copy import copy
from functools import partial
from typing import Any, Self

import numpy as np

from mistakebound.encoding.labels import ClassNames
from mistakebound.forest.forest import VotingForest
from mistakebound.learner.multiclass import blend, loop, pairs, tally
from mistakebound.learner.multiclass.state import MOST_PAIRS, Model, coordinates, new_model
from mistakebound.learner.shared import budget, epochs, growth, report, stored
from mistakebound.learner.shared.forecasts import Forecasts, logit
from mistakebound.learner.shared.loop import Batch
from mistakebound.learner.shared.report import Report
from mistakebound.learner.shared.round import Round
from mistakebound.learner.shared.state import Rules
from mistakebound.monitoring.quality import CLOSED_EPOCH, LIFE, OPEN_EPOCH, RECENT
from mistakebound.numerics.arrays import Arrays, Floats, Ints
from mistakebound.numerics.pinning import Pin
from mistakebound.numerics.storage import load_texts, require, save_texts
from mistakebound.numerics.vectors import padded
from mistakebound.settings import MAX_CLASSES, Settings
from mistakebound.store.names import MULTICLASS, NO_ACCOUNTS


class ClassForecasts(Forecasts):
    @property
    def predictions(self) -> list[str | None]:
        return [
            self.class_names[label - 1] if label else None for label in self.records["labels"][:, 0].tolist()
        ]

    @property
    def decisions(self) -> list[str | None]:
        return [
            name if bold else None
            for name, bold in zip(self.predictions, self.records["bold"].tolist(), strict=True)
        ]

    def distributions(self) -> dict[Any, Floats]:
        return {
            name: column
            for name, column in zip(self.class_names, self.beside.T, strict=False)
            if column.any()
        }

    def log_odds(self, towards: Ints) -> Floats:
        if not self.beside.size:
            return np.zeros(len(towards))
        return logit(self.beside[np.arange(len(towards)), self.records["labels"][towards, 0] - 1])

    def answers(self, ids: Iterable[object], model: int) -> list[dict[str, Any]]:
        names, answers = self.class_names, []
        columns = (self.records[key].tolist() for key in ("labels", "chances", "score"))
        for identity, labels, chances, score in zip(ids, *columns, strict=True):
            listed = {
                names[label - 1]: chance for label, chance in zip(labels, chances, strict=False) if label
            }
            name, chance = next(iter(listed.items()), (None, None))
            served = {"prediction": name, "probability": chance, "probabilities": listed}
            answers.append({"id": identity, **served, "score": score, "model": model})
        return answers


class MulticlassRound(Round):
    FORECAST, LOOP, FOREST = blend.FORECAST, staticmethod(loop.run), VotingForest
    model: Model
    classes: ClassNames

    def __init__(self, rules: Rules, settings: Settings, saved: Arrays | None = None, names: int = 1) -> None:
        self.classes = ClassNames(settings.max_classes, load_texts("class_names", saved) if saved else None)
        self.forest = VotingForest.load(saved or {}) if settings.trees else None
        if saved is None:
            self.adopt(new_model(padded(1), None, rules, growth.room_for(rules)))
            if not self.forest:
                blend.do_without_forest(self.model.memory.blend)
            return
        known, named = len(saved.get("memory.classes.examples", ())), len(self.classes.names)
        require(
            known <= named == len(self.classes.numbers) <= MAX_CLASSES, "class_names.text", "is miscounted"
        )
        model = new_model(padded(max(known, 1)), None, rules, *stored.points_of(rules, saved, names))
        stored.fill(model, saved, names, *MULTICLASS)
        weights: dict[str, Any] = {
            name: pairs.load(saved, name, count, len(model.memory.classes))
            for name, count in coordinates(len(model.memory.features.moments)).items()
        }
        model = model._replace(memory=model.memory._replace(**weights))
        examples = model.memory.classes["examples"]
        counted = examples.sum(dtype=object) == model.memory.tally.rounds and not examples[named:].any()
        require(counted, "memory.classes", "disagrees with the rest of the model")
        if NO_ACCOUNTS in saved:
            epochs.take_stock(model)
        self.adopt(model)

    def for_scoring(self) -> Self:
        lean = copy(self)
        lean.model = self._with_pairs(lambda held, _: pairs.for_scoring(held))
        twin = super(MulticlassRound, lean).for_scoring()
        twin.model = twin.model._replace(by_class=self.model.by_class.copy())
        twin.classes = ClassNames(self.classes.most, self.classes.names.copy())
        return twin

    def forecasts(self, batch: Batch) -> ClassForecasts:
        return ClassForecasts(batch.forecasts[: len(batch.steps)], batch.beside, self.classes.names)

    def outcomes(self, batch: Batch, labels: Ints) -> Ints:
        said = batch.forecasts["labels"][batch.steps["served"], 0]
        return np.where(labels == said, 1, -1).astype(np.int32) * (labels > 0)

    def report(self, settings: Settings, name_of: Callable[[int], str]) -> Report:
        memory = self.model.memory
        scores = tally.scores(memory, LIFE), tally.scores(memory, *RECENT)
        found = report.common(self.model, settings, epochs.open_terms(self.model), *scores)
        found["classes"] = tally.by_class(memory, self.classes.names)
        return found

    def change_rules(self, rules: Rules, settings: Settings) -> None:
        self.classes.most = settings.max_classes
        super().change_rules(rules, settings)

    def save(self) -> Arrays:
        saved = stored.save(self.model, *MULTICLASS) | save_texts("class_names", self.classes.names)
        for name in MOST_PAIRS:
            saved |= pairs.save(getattr(self.model.memory, name), name)
        return saved | (self.forest.save() if self.forest else {})

    def _build(self, label: int = 0) -> growth.Build:
        return partial(new_model, max(padded(label), len(self.model.memory.classes)), self.model.memory)

    def _within_budget(self, model: Model, rules: Rules) -> Model:
        new = budget.moved(model, rules, model.rules.budget + 1, self._build())
        Pin(loop.fit_budget)(new, rules.readout and not model.rules.readout)
        return new

    def _close_epoch(self) -> None:
        epochs.close(self.model)
        for by_span in (self.model.memory.log_loss, self.model.memory.classes["scored"].T):
            by_span[CLOSED_EPOCH], by_span[OPEN_EPOCH] = by_span[OPEN_EPOCH], 0

    def _next_pause(self) -> int:
        return int(self.model.memory.epoch.end)

    def _between_rounds(self) -> None:
        self.model = self._with_pairs(pairs.swept)

    def _with_pairs(self, changed: Callable[[pairs.Pairs, int], pairs.Pairs]) -> Model:
        memory = self.model.memory
        new: dict[str, Any] = {
            name: changed(getattr(memory, name), most) for name, most in MOST_PAIRS.items()
        }
        return self.model._replace(memory=memory._replace(**new))
